package state

import (
	"cmp"
	"encoding/binary"
	"strings"
	"time"

	"github.com/RaduBerinde/btreemap"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A SourceClock is the time of one source in a step whose keys go by their own sources' clocks.
// It is the value of a cell under the source's key, and all the source's keys are in its shard.
// It has a second index of their timers, so that one source's can fire ahead of the others'.
type SourceClock struct {
	Watermark record.Time
	// timers has every cell that has one, and holds every cell that keeps later steps from the watermark.
	timers, holds index
}

// sourceKind is the kind of a SourceClock's cell.
const sourceKind = 255

// An index is cells in order of some time of theirs. The zero index is empty.
type index struct {
	tree *btreemap.BTreeMap[indexed, struct{}]
}

type indexed struct {
	at  record.Time
	key string
	sub component.Sub
}

func (a indexed) compare(b indexed) int {
	if a.at != b.at {
		return cmp.Compare(a.at, b.at)
	}
	return cmp.Or(strings.Compare(a.key, b.key), cmp.Compare(a.sub.Kind, b.sub.Kind), cmp.Compare(a.sub.ID, b.sub.ID))
}

// spareNodes is shared, since most indexes have a cell or two.
var spareNodes = btreemap.NewFreeList[indexed, struct{}](32)

func (x *index) add(item indexed) {
	const degree = 16
	if x.tree == nil {
		x.tree = btreemap.NewWithFreeList(degree, indexed.compare, spareNodes)
	}
	x.tree.ReplaceOrInsert(item, struct{}{})
}

// move changes a cell's time. A cell whose time is absent is not in the index.
func (x *index) move(e *Entry, from, to, absent record.Time) {
	if from == to {
		return
	}
	key := string(e.Key())
	if from != absent && x.tree != nil {
		x.tree.Delete(indexed{from, key, e.Sub()})
	}
	if to != absent {
		x.add(indexed{to, key, e.Sub()})
	}
}

func (x *index) remove(matches func(key []byte) bool) (removed int) {
	for _, item := range x.all() {
		if matches([]byte(item.key)) {
			x.tree.Delete(item)
			removed++
		}
	}
	return removed
}

func (x *index) all() (items []indexed) {
	if x.tree == nil {
		return nil
	}
	for item := range x.tree.Ascend(btreemap.Min[indexed](), btreemap.Max[indexed]()) {
		items = append(items, item)
	}
	return items
}

func (x *index) len() int {
	if x.tree == nil {
		return 0
	}
	return x.tree.Len()
}

// first returns the earliest cell, or one at the end of time.
func (x *index) first() indexed {
	if x.len() == 0 {
		return indexed{at: record.EndOfTime}
	}
	item, _, _ := x.tree.Min()
	return item
}

func (x *index) append(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(x.len()))
	for _, item := range x.all() {
		dst = record.AppendBytes(binary.AppendVarint(dst, int64(item.at)), []byte(item.key))
		dst = binary.AppendVarint(binary.AppendUvarint(dst, uint64(item.sub.Kind)), item.sub.ID)
	}
	return dst
}

func (x *index) read(r *record.Reader) {
	for count := r.Uint(); count > 0 && r.Err() == nil; count-- {
		x.add(indexed{r.Time(), string(r.Bytes()), component.Sub{Kind: uint8(r.Uint()), ID: r.Int()}})
	}
}

// AppendState implements component.Value.
func (c *SourceClock) AppendState(dst []byte) []byte {
	return c.holds.append(c.timers.append(binary.AppendVarint(dst, int64(c.Watermark))))
}

func decodeSourceClock(r *record.Reader) *SourceClock {
	c := &SourceClock{Watermark: r.Time()}
	c.timers.read(r)
	c.holds.read(r)
	return c
}

// HeldAt is the earliest time at which one of the source's keys holds later steps, or the end of time.
func (c *SourceClock) HeldAt() record.Time { return c.holds.first().at }

// Reached is the time before which the step has no more to emit for the source.
func (c *SourceClock) Reached() record.Time { return min(c.Watermark, c.timers.first().at, c.HeldAt()) }

// sources is what a step needs to go by its sources' clocks.
type sources struct {
	parts   record.KeyParts
	delayer component.Delayer
	// grace is how far behind the watermark a cell may still hold its source.
	grace time.Duration
}

// GoBySources gives each source a clock. Call it before the step runs.
func (st *Step) GoBySources(parts record.KeyParts, grace time.Duration) {
	st.sources = &sources{parts: parts, grace: grace}
	st.sources.delayer, _ = st.codec.(component.Delayer)
}

// ShardingHash returns the hash that picks a key's shard, given the key's own. It may use *scratch.
func (st *Step) ShardingHash(key []byte, hash uint64, scratch *[]byte) uint64 {
	if st.sources == nil {
		return hash
	}
	*scratch = st.sources.parts.Select((*scratch)[:0], key)
	return Hash(*scratch)
}

// IndexSources enters in their sources' clocks the cells that were stored before the step had any.
func (st *Step) IndexSources() error {
	var scratch []byte
	return st.store.scanTable(st.prefix, cellTable, nil, nil, func(cell tableRow) (bool, error) {
		stored, sk, err := st.stored(cell.key, cell.value)
		if err != nil || sk.page != cellPage {
			return err == nil, err
		}
		s := st.Shards[ShardOf(st.ShardingHash(stored.Key, 0, &scratch), len(st.Shards))]
		clock := s.OpenSource(stored.Key, record.BeginningOfTime)
		if stored.Due != component.NoTimer {
			clock.timers.add(indexed{stored.Due, string(stored.Key), stored.Sub})
		}
		if at := s.heldAt(stored.Value, sk); at != record.EndOfTime {
			clock.holds.add(indexed{at, string(stored.Key), stored.Sub})
		}
		s.LeaveSource()
		return s.err == nil, s.err
	})
}

// OpenSource returns the clock of a key's source, which then follows the event's changes until Settle.
func (s *Shard) OpenSource(key []byte, watermark record.Time) *SourceClock {
	s.sourceKey = s.step.sources.parts.Select(s.sourceKey[:0], key)
	e := s.entry(s.sourceKey, subkey{kind: sourceKind})
	if e.Value == nil {
		e.Value = &SourceClock{Watermark: record.BeginningOfTime}
	}
	s.sourceEntry, s.source = e, e.Value.(*SourceClock)
	for s.source.HeldAt() < watermark.Add(-s.step.sources.grace) {
		s.source.holds.tree.DeleteMin()
	}
	return s.source
}

// LeaveSource ends an OpenSource, as Settle does. It gives a clock with no timers one of its own, for when the watermark has made it pointless.
func (s *Shard) LeaveSource() {
	e, clock := s.sourceEntry, s.source
	s.sourceEntry, s.source = nil, nil
	before := touch{entry: e, due: e.Due}
	e.Due = component.NoTimer
	if clock.timers.len() == 0 {
		e.Due = max(clock.Watermark, record.BeginningOfTime+1)
	}
	if clock.timers.len() == 0 && clock.holds.len() > 0 {
		last, _, _ := clock.holds.tree.Max()
		e.Due = max(e.Due, last.at.Add(s.step.sources.grace))
	}
	s.settle(before, record.BeginningOfTime)
}

func (s *Shard) forgetSource(e *Entry) {
	e.Value = nil
	s.settle(touch{entry: e, due: e.Due}, record.BeginningOfTime)
}

// NextOfSource returns the entry with the open source's first timer, if its clock has passed that.
func (s *Shard) NextOfSource() *Entry {
	for timers := &s.source.timers; timers.first().at < s.source.Watermark; timers.tree.DeleteMin() {
		first := timers.first()
		if e := s.entry([]byte(first.key), subkeyOf(first.sub, cellPage)); e.Due == first.at {
			return e
		}
	}
	return nil
}

func (s *Shard) heldAt(v component.Value, sk subkey) record.Time {
	if s.source == nil || s.step.sources.delayer == nil || v == nil || sk.page != cellPage {
		return record.EndOfTime
	}
	return s.step.sources.delayer.HeldAt(v)
}

// remove takes the keys that match out of the clock, and counts their entries.
func (c *SourceClock) remove(matches func(key []byte) bool) int {
	return c.timers.remove(matches) + c.holds.remove(matches)
}

func (c *SourceClock) isEmpty() bool { return c.timers.len()+c.holds.len() == 0 }

// reindex follows a change to one of the open source's cells.
func (s *Shard) reindex(t touch) {
	e := t.entry
	s.source.timers.move(e, t.due, e.Due, component.NoTimer)
	s.source.holds.move(e, t.heldAt, s.heldAt(e.Value, e.subkey()), record.EndOfTime)
}
