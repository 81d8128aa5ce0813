package state

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/cpu"
	"github.com/weir-stream/weir/internal/record"
)

// A set is a shard's exact, expiring set of keys.
//
// Recent members lie in pages, in arrival order, under an open-addressed index.
// A commit appends their bytes to a log, from which a restart rebuilds
// both. A spill writes them out as a run, sorted by hash, and keeps only the
// run's filter. Pages, log entries and runs are dropped whole once the
// horizon passes their newest member.
type set struct {
	// A slot is a member's fingerprint, its page's number plus one, and its offset.
	slots []uint64
	shift uint // takes a slot to its home position
	// taken counts slots in use, some of which may point into dropped pages.
	taken, members int

	pages []memberPage
	last  int // the page being filled, plus one
	// reusable lists dropped pages that no slot points into any more.
	reusable []int
	// oldest is no later than the newest member of any full page.
	oldest record.Time

	// horizon is the time before which members are forgotten. It never moves
	// back, even if the pipeline's retention grows.
	horizon      record.Time
	savedHorizon record.Time

	unlogged int
	written  []int // pages with bytes that the log lacks
	log      []logEntry
	runs     []*memberRun
	// iter serves one batch's lookups in runs.
	iter *pebble.Iterator
}

// A memberPage holds members as: length, key, time less base.
type memberPage struct {
	data         []byte
	base, newest record.Time
	members      int
	logged       int
}

const (
	fingerprintBits = 28
	offsetBits      = 16
	refBits         = 64 - fingerprintBits
	// MaxMembers is how many members a shard's memory can index; past it, it must spill.
	MaxMembers = 1 << (fingerprintBits - 1)
)

// fingerprintOf is the part of a hash that orders members, in the index and in runs.
// Shards are chosen by other bits.
func fingerprintOf(hash uint64) uint64 { return hash & (1<<fingerprintBits - 1) }

func appendMember(dst, key []byte, sinceBase record.Time) []byte {
	return binary.AppendVarint(record.AppendBytes(dst, key), int64(sinceBase))
}

// readMember returns the member at the start of data, and its size, or 0 if it is cut short.
func readMember(data []byte) (key []byte, sinceBase record.Time, size int) {
	length, n := binary.Uvarint(data)
	if n <= 0 || length >= uint64(len(data)-n) {
		return nil, 0, 0
	}
	end := n + int(length)
	delta, m := binary.Varint(data[end:])
	if m <= 0 {
		return nil, 0, 0
	}
	return data[n:end], record.Time(delta), end + m
}

// member returns what a slot points to. The key is nil if its page was dropped.
func (t *set) member(slot uint64) ([]byte, record.Time) {
	page := t.pageOf(slot)
	if page.data == nil {
		return nil, 0
	}
	key, sinceBase, _ := readMember(page.data[uint16(slot):])
	return key, page.base + sinceBase
}

func (t *set) pageOf(slot uint64) *memberPage {
	return &t.pages[slot&(1<<refBits-1)>>offsetBits-1]
}

// find returns the position of a key's slot, or of the empty one where it belongs.
func (t *set) find(key []byte, hash uint64) (position uint64, at record.Time, found bool) {
	mask, fingerprint := uint64(len(t.slots)-1), fingerprintOf(hash)
	i := hash << refBits >> t.shift
	for ; t.slots[i] != 0; i = (i + 1) & mask {
		if t.slots[i]>>refBits == fingerprint {
			if member, at := t.member(t.slots[i]); member != nil && string(member) == string(key) {
				return i, at, true
			}
		}
	}
	return i, 0, false
}

// Remember implements component.State.
func (s *Shard) Remember() component.Membership {
	t, it := &s.set, s.item
	t.horizon = max(t.horizon, s.step.horizonAt(s.watermark))
	t.reserve(1)
	position, at, found := t.find(it.Key, it.Hash)
	switch {
	case found && at >= t.horizon, len(t.runs) > 0 && s.inRuns(it.Key, it.Hash):
		return component.Known
	case it.Record.Time < t.horizon:
		return component.TooOld
	}
	t.add(position, it.Key, it.Hash, it.Record.Time)
	return component.New
}

func (st *Step) horizonAt(watermark record.Time) record.Time {
	if st.retain == 0 {
		return record.BeginningOfTime
	}
	return watermark.Add(-st.retain)
}

func (t *set) add(position uint64, key []byte, hash uint64, at record.Time) {
	size := len(key) + 2*binary.MaxVarintLen64
	if t.last == 0 || len(t.pages[t.last-1].data)+size > 1<<offsetBits {
		t.startPage(size, at)
	}
	page := &t.pages[t.last-1]
	if page.logged == len(page.data) {
		t.written = append(t.written, t.last-1)
	}
	if t.slots[position] == 0 {
		t.taken++
	}
	t.slots[position] = hash<<refBits | uint64(t.last)<<offsetBits | uint64(len(page.data))
	page.data = appendMember(page.data, key, at-page.base)
	page.newest = max(page.newest, at)
	page.members++
	t.members++
	t.unlogged++
}

func (t *set) startPage(size int, base record.Time) {
	capacity := size // a small set stays small
	if t.last != 0 {
		t.oldest = min(t.oldest, t.pages[t.last-1].newest)
		capacity = max(size, 1<<offsetBits)
	}
	if n := len(t.reusable) - 1; n >= 0 {
		t.last, t.reusable = t.reusable[n]+1, t.reusable[:n]
	} else {
		t.pages = append(t.pages, memberPage{})
		t.last = len(t.pages)
	}
	t.pages[t.last-1] = memberPage{data: make([]byte, 0, capacity), base: base, newest: base}
}

// reserve makes room in the index for n more members.
func (t *set) reserve(n int) {
	if 4*(t.taken+n) >= 3*len(t.slots) {
		t.reindex(n)
	}
}

// reindex sizes the index for the members that remain and n more. Slots are in
// order of fingerprint, so this reads and writes memory in order.
func (t *set) reindex(n int) {
	old := t.slots
	size := min(max(bits.Len(uint(t.members+n)*3/2), 6), fingerprintBits)
	t.slots, t.shift, t.taken = cpu.MakeLarge[uint64](1<<size), uint(64-size), 0
	t.reusable = t.reusable[:0]
	for number := range t.pages {
		if t.pages[number].data == nil {
			t.reusable = append(t.reusable, number)
		}
	}
	mask := uint64(len(t.slots) - 1)
	for _, slot := range old {
		if slot == 0 || len(t.reusable) > 0 && t.pageOf(slot).data == nil {
			continue
		}
		i := slot >> t.shift
		for t.slots[i] != 0 {
			i = (i + 1) & mask
		}
		t.slots[i] = slot
		t.taken++
	}
}

// expire moves the horizon and drops the full pages that lie wholly before it.
func (t *set) expire(horizon record.Time) {
	t.horizon = max(t.horizon, horizon)
	if t.horizon <= t.oldest || t.members == 0 {
		return
	}
	t.oldest = record.EndOfTime
	for number := range t.pages {
		switch page := &t.pages[number]; {
		case page.data == nil || number == t.last-1:
		case page.newest < t.horizon:
			t.members -= page.members
			*page = memberPage{}
		default:
			t.oldest = min(t.oldest, page.newest)
		}
	}
	t.written = slices.DeleteFunc(t.written, func(number int) bool { return t.pages[number].data == nil })
	if t.members < len(t.slots)/16 && len(t.slots) > 1<<12 {
		t.reindex(0)
	}
}
