package state

import (
	"encoding/binary"
	"errors"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A Shard is the working state of some of a step's keys. One goroutine uses it
// at a time, a batch at a time: Resolve, then Begin and Settle around each
// event, then Sweep.
type Shard struct {
	// NextDue is no later than the earliest timer.
	NextDue record.Time

	step  *Step
	index int
	cells table
	timers
	set    set
	loader loader
	// partial says that the store may have cells that memory does not.
	partial bool
	err     error
	// sequence counts the step's records, and numbered says that it has since the last flush.
	sequence uint64
	numbered bool

	// The current batch, and how many of its items have their entries.
	items    []Item
	resolved int
	// The current event.
	item      *Item
	watermark record.Time
	touched   []touch
	// before is its own cell, if the shard watches values.
	before touch
	// source is the open clock, if any, which is the value of sourceEntry.
	source      *SourceClock
	sourceEntry *Entry

	dirty, vacated, tombstoned []*Entry
	counted                    [256]int64 // changes to Step.counts

	missing                  []*Entry
	keyBuf, value, sourceKey []byte
}

// A touch is an entry that the current event may have changed, and its timer before.
type touch struct {
	entry  *Entry
	due    record.Time
	rank   uint64
	heldAt record.Time
}

func (s *Shard) create(key []byte, hash uint32, sk subkey) *Entry {
	e := s.cells.insert(key, hash, sk)
	s.vacate(e)
	if s.partial {
		s.missing = append(s.missing, e)
	}
	return e
}

// entry finds, loads or makes the entry at one address.
func (s *Shard) entry(key []byte, sk subkey) *Entry {
	hash := entryHash(Hash(key), sk)
	e := s.cells.find(key, hash, sk)
	if e == nil {
		e = s.create(key, hash, sk)
		s.loadMissing()
	}
	return e
}

func (s *Shard) cellKey(key []byte, sk subkey) []byte {
	s.keyBuf = appendAddress(s.step.appendKey(s.keyBuf[:0], cellTable), key, sk)
	return s.keyBuf
}

// decode reads a stored value: whether it has a timer, the timer, and the step's own bytes.
func (st *Step) decode(sk subkey, data []byte) (value component.Value, due record.Time, err error) {
	r := record.NewReader(data)
	due = component.NoTimer
	if r.Bool() {
		due = r.Time()
	}
	switch {
	case sk.page != cellPage:
		value = decodeListPage(r)
	case sk.kind == sourceKind:
		value = decodeSourceClock(r)
	default:
		value, err = st.codec.Decode(sk.sub(), r)
	}
	return value, due, errors.Join(err, r.Err())
}

func appendStored(dst []byte, cell *component.Cell) []byte {
	dst = record.AppendBool(dst, cell.Due != component.NoTimer)
	if cell.Due != component.NoTimer {
		dst = binary.AppendVarint(dst, int64(cell.Due))
	}
	return cell.Value.AppendState(dst)
}

// Settle ends an event that was given e, whose timer was due before. New timers
// are raised to earliest.
func (s *Shard) Settle(e *Entry, before, earliest record.Time) {
	const settled = live | dirty
	if e != nil && (e.flags&settled != settled || e.Value == nil || e.Due != before || s.item == nil || s.watchesValues()) {
		s.settle(touch{e, before, s.before.rank, s.before.heldAt}, earliest)
	}
	if len(s.touched) > 0 {
		for _, t := range s.touched {
			s.settle(t, earliest)
		}
		s.touched = s.touched[:0]
	}
	if s.source != nil {
		s.LeaveSource()
	}
}

func (s *Shard) settle(t touch, earliest record.Time) {
	e := t.entry
	if hasValue := e.Value != nil; hasValue != (e.flags&live != 0) {
		e.flags ^= live
		if e.page == cellPage && hasValue {
			s.counted[e.kind]++
		} else if e.page == cellPage {
			s.counted[e.kind]--
		}
	}
	if e.Value == nil {
		e.Due = component.NoTimer
		s.vacate(e)
	} else if e.Due != t.due && e.Due != component.NoTimer {
		e.Due = max(e.Due, earliest)
	}
	s.scheduleRanked(e, t.due, t.rank)
	if s.source != nil {
		s.reindex(t)
	}
	if e.flags&dirty == 0 && e.flags&(live|stored) != 0 {
		// A temporary store is flushed only to evict, which visits every entry anyway.
		e.flags |= dirty
		if !s.step.store.temporary {
			s.dirty = append(s.dirty, e)
		}
	}
}

// Cell implements component.State.
func (s *Shard) Cell(key []byte, sub component.Sub) *component.Cell {
	return &s.touch(s.entry(key, subkeyOf(sub, cellPage))).Cell
}

func (s *Shard) touch(e *Entry) *Entry {
	s.touched = append(s.touched, s.touchOf(e))
	return e
}

func (s *Shard) touchOf(e *Entry) touch {
	return touch{e, e.Due, s.RankOf(e), s.heldAt(e.Value, e.subkey())}
}

// watchesValues reports whether a change to a value may matter even if its timer's time stays the same.
func (s *Shard) watchesValues() bool { return s.step.ranker != nil || s.source != nil }

// Peek implements component.State.
func (s *Shard) Peek(key []byte, sub component.Sub) component.Value {
	return s.entry(key, subkeyOf(sub, cellPage)).Value
}

func (s *Shard) vacate(e *Entry) {
	if e.flags&vacated == 0 {
		e.flags |= vacated
		s.vacated = append(s.vacated, e)
	}
}

// Sweep ends a batch. It frees the entries that have no value and hide none in the store.
func (s *Shard) Sweep(watermark record.Time) {
	s.freeVacated()
	s.Release()
	s.set.expire(s.step.horizonAt(watermark))
}

func (s *Shard) freeVacated() {
	for i, e := range s.vacated {
		s.cells.prefetchRemoval(s.vacated[i:])
		e.flags &^= vacated
		if e.flags&(live|stored|tombstoned) == 0 {
			s.cells.remove(e)
		}
	}
	s.vacated = s.vacated[:0]
}

// Shed is Sweep for the middle of a batch, between events, with next the first item that is yet to begin.
// A temporary store that has spilled does so again, since nothing there has to be committed together.
func (s *Shard) Shed(next int) {
	const mostLoaded = 64 << 10
	s.freeVacated()
	if s.step.store.temporary && s.partial && s.cells.count > mostLoaded {
		c := s.step.store.NewCommit()
		s.flushEntries(c, true)
		s.fail(c.Apply())
		s.evictCells()
	}
	for i := next; i < len(s.items); i++ {
		s.items[i].Entry = nil
	}
	s.resolved = next
	s.resolveTo(len(s.items))
	s.loadMissing()
}
