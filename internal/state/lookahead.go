package state

import (
	"unsafe"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/cpu"
	"github.com/weir-stream/weir/internal/record"
)

// An Item is a record with its route.
type Item struct {
	Record *record.Record
	// Entry is certain by the time that the item before has begun, and until then a guess.
	Entry *Entry
	Key   []byte
	Sub   component.Sub
	Hash  uint64
	Index int32
	// entryHash finds its cell.
	entryHash uint32
}

// Set fills in an item for the record at an index of its batch.
func (it *Item) Set(r *record.Record, index int32, key []byte, hash uint64, sub component.Sub) {
	it.Record, it.Entry, it.Index, it.Key, it.Hash, it.Sub = r, nil, index, key, hash, sub
	it.entryHash = entryHash(hash, subkey{id: sub.ID, kind: sub.Kind})
}

// Reaching a record's state takes three reads that each depend on the last and
// each miss the cache: slot, entry, value. They are started for later records,
// a stride apart, while the present one is being processed.
const stride = 4

// cachedEntries is how many entries stay in the cache, so that only their values need fetching.
const cachedEntries = 2048

// Resolve begins a batch. If its state may be on disk, all of it is loaded now, together.
func (s *Shard) Resolve(items []Item) {
	s.items, s.resolved = items, 0
	switch {
	case s.step.codec == nil:
		s.set.reserve(len(items))
	case s.partial || s.cells.count <= cachedEntries:
		s.resolveTo(len(items))
		s.markHot()
		s.loadMissing()
	default:
		s.resolveTo(min(stride, len(items)))
	}
}

// markHot notes which of the batch's cells were in memory already.
func (s *Shard) markHot() {
	if !s.partial {
		return
	}
	for i := range s.items {
		if e := s.items[i].Entry; e.flags&live != 0 {
			e.flags |= hot
		}
	}
}

func (s *Shard) resolveTo(end int) {
	items := s.items[s.resolved:end]
	s.resolved = end
	for i := range items {
		it := &items[i]
		sk := subkeyOf(it.Sub, cellPage)
		if it.Entry = s.cells.likely(it.entryHash); it.Entry != nil && it.Entry.isAt(it.Key, sk) {
			continue
		}
		if it.Entry = s.cells.find(it.Key, it.entryHash, sk); it.Entry == nil {
			it.Entry = s.create(it.Key, it.entryHash, sk)
		}
	}
}

// Begin starts the event for the batch's item number i, after those before it.
func (s *Shard) Begin(i int, watermark record.Time) {
	items := s.items
	s.item, s.watermark = &items[i], watermark
	if s.watchesValues() {
		s.before = s.touchOf(s.item.Entry)
	}
	switch {
	case i+stride >= len(items):
		return
	case s.resolved == len(items):
		// The value is wanted for writing, and another core may have changed it last.
		value := items[i+stride].Entry.valueAddress()
		cpu.Prefetch(value, value, value)
	case s.step.codec == nil:
		if i%membersAtOnce == 0 {
			s.fetchMembers(items[min(i+membersAtOnce, len(items)):min(i+2*membersAtOnce, len(items))])
		}
		return
	default:
		s.resolveAhead(items[i+stride:])
	}
	if s.step.locator != nil {
		s.fetchParts(items[i+1 : i+stride])
	}
}

// A fetch waits for its address to be translated, but those that start together wait together.
const membersAtOnce = 16

// fetchMembers starts on what the set will read for some keys.
func (s *Shard) fetchMembers(items []Item) {
	t := &s.set
	const typicalProbes = 3
	var lines [2 * membersAtOnce]uintptr
	for i := range items {
		home := int(items[i].Hash << refBits >> t.shift)
		lines[2*i], lines[2*i+1] = cpu.Address(t.slots, home), cpu.Address(t.slots, home+typicalProbes)
	}
	cpu.PrefetchEach(lines[:2*len(items)])
	for _, r := range t.runs {
		for i := range items {
			lines[i] = uintptr(unsafe.Pointer(r.filter.block(items[i].Hash)))
		}
		cpu.PrefetchEach(lines[:len(items)])
	}
}

// resolveAhead resolves the first of the items that are left, and starts on its value, a later one's entry and a still later one's slot.
func (s *Shard) resolveAhead(left []Item) {
	if it := &left[0]; it.Entry != nil && it.Entry.isAt(it.Key, subkeyOf(it.Sub, cellPage)) {
		s.resolved++
	} else {
		s.resolveTo(s.resolved + 1)
	}
	value := left[0].Entry.valueAddress()
	slot, entry := value, value
	if t := &s.cells; 2*stride < len(left) {
		slot = uintptr(unsafe.Pointer(&t.slots[left[2*stride].entryHash&uint32(len(t.slots)-1)]))
		left[stride].Entry = t.likely(left[stride].entryHash)
		entry = uintptr(unsafe.Pointer(left[stride].Entry))
	}
	cpu.Prefetch(slot, entry, value)
}

// fetchParts reaches deeper into a value the sooner its record comes.
func (s *Shard) fetchParts(coming []Item) {
	for i := range coming {
		if v := coming[i].Entry.Value; v != nil {
			cpu.Prefetch(s.step.locator.Locate(v, len(coming)-1-i))
		}
	}
}

// BeginTimer clears an entry's timer, and starts its event.
func (s *Shard) BeginTimer(e *Entry, watermark record.Time) {
	s.item, s.watermark = nil, watermark
	if s.source != nil {
		s.source.timers.move(e, e.Due, component.NoTimer, component.NoTimer)
	}
	e.Due = component.NoTimer
	if s.watchesValues() {
		s.before = s.touchOf(e)
	}
}
