package state

import (
	"unsafe"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/cpu"
)

// leastPacked is how many changes to a shard in one commit make a step start packing its cells.
const leastPacked = 4096

// A larger value gains nothing from a run, and stays loose unless it was in one when it was small.
const largestPacked = 2048

// packs reports whether a flush should put cells into a run. A changelog is compacted by key, so a cache never does.
func (s *Shard) packs(spill bool) bool {
	return !s.step.store.isCache() && (spill || len(s.dirty) >= leastPacked || len(s.step.runs.runs()) > 0)
}

func (s *Shard) flushCells(c *Commit, spill bool) {
	s.flushEntries(c, s.packs(spill))
	if s.counted != [256]int64{} {
		for kind, n := range s.counted {
			s.step.counts[kind] += n
		}
		s.counted = [256]int64{}
		s.step.saveCounts(c)
	}
	if s.cells.count == 0 && len(s.cells.pages) > 64 {
		s.cells, s.queue, s.ranked, s.dirty, s.vacated = table{}, nil, rankedTimers{}, nil, nil
	}
}

func (s *Shard) flushEntries(c *Commit, pack bool) {
	// The previous commit is complete, so the store has its deletions.
	for _, e := range s.tombstoned {
		e.flags &^= tombstoned
		if e.flags&live == 0 {
			s.cells.remove(e)
		}
	}
	s.tombstoned = s.tombstoned[:0]

	for i, e := range s.dirty {
		if i+4*stride < len(s.dirty) {
			value := s.dirty[i+2*stride].valueAddress()
			cpu.Prefetch(value, value+64, uintptr(unsafe.Pointer(s.dirty[i+4*stride])))
		}
		s.flushEntry(c, e, pack)
	}
	s.dirty = s.dirty[:0]
	if s.step.store.temporary {
		for _, page := range s.cells.pages {
			for i := range page {
				s.flushEntry(c, &page[i], pack)
			}
		}
	}
}

func (s *Shard) flushEntry(c *Commit, e *Entry, pack bool) {
	if e.flags&dirty == 0 {
		return
	}
	was, is := absent, absent
	switch {
	case e.flags&packed != 0:
		was = inRun
	case e.flags&stored != 0:
		was = loose
	}
	if e.Value != nil {
		s.value = appendStored(s.value[:0], &e.Cell)
		// A list's full pages are deleted without being read, so it must be known where they are.
		is = loose
		if was == inRun || pack && e.page < firstFullPage && len(s.value) <= largestPacked {
			is = inRun
		}
	}
	s.flushTimer(c, e, was, is)
	c.move(s.step, s.cellKey(e.Key(), e.subkey()), s.value, was, is)

	e.flags &^= dirty | stored | packed
	if len(s.value) > mostKeptSize {
		e.flags &^= hot
	}
	switch {
	case is == inRun:
		e.flags |= stored | packed
	case is == loose:
		e.flags |= stored
		if e.page < firstFullPage && !s.step.hasLoose.Load() {
			s.step.hasLoose.Store(true)
		}
	case s.partial:
		e.flags |= tombstoned
		s.tombstoned = append(s.tombstoned, e)
	default:
		s.cells.remove(e)
	}
}

// flushTimer keeps the timer table in line with an entry whose cell is being moved.
func (s *Shard) flushTimer(c *Commit, e *Entry, was, is location) {
	rank := s.RankOf(e)
	if e.Due == e.storedDue && rank == e.storedRank && was == is {
		return
	}
	if e.storedDue != component.NoTimer {
		c.move(s.step, s.timerKey(e.storedDue, e.storedRank, e), nil, was, absent)
	}
	e.storedDue, e.storedRank = e.Due, rank
	if e.Due != component.NoTimer {
		c.move(s.step, s.timerKey(e.Due, rank, e), []byte{}, absent, is)
	}
}

// An eviction keeps hot cells, which are those used again since they were loaded or last kept,
// while they are a small share of all and each is small when stored.
const mostKeptShare, mostKeptSize = 3, 256

// evictCells frees entries, all of which the store has.
func (s *Shard) evictCells() {
	if s.cells.count == 0 {
		return
	}
	s.unloadTimers()
	old := s.cells
	s.cells, s.partial, s.loader = table{}, true, loader{}
	s.dirty, s.vacated, s.tombstoned, s.missing, s.touched = nil, nil, nil, nil, nil
	for _, page := range old.pages {
		for i := range page {
			if e := &page[i]; e.flags&(hot|live) == hot|live && s.cells.count < old.count/mostKeptShare {
				s.keep(e)
			}
		}
	}
}

func (s *Shard) keep(old *Entry) {
	e := s.cells.insert(old.Key(), old.hash, old.subkey())
	e.Cell, e.storedDue, e.storedRank = old.Cell, old.storedDue, old.storedRank
	e.flags |= old.flags & (live | stored | packed)
	s.scheduleRanked(e, component.NoTimer, 0)
}
