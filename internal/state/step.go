package state

import (
	"encoding/binary"
	"errors"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A Step is one keyed step's state. What is stored does not depend on the
// number of shards, which may differ from run to run.
type Step struct {
	Shards []*Shard

	store  *Store
	prefix []byte
	codec  component.Codec
	// locator is the codec again, if it is one.
	locator component.Locator
	// ranker is the codec again, if it is one.
	ranker component.Ranker
	// sources is nil unless each has a clock.
	sources *sources
	retain  time.Duration
	// counts is the number of cells of each kind at the last flush.
	counts [256]int64
	// runs is nil in a view that only reads.
	runs *runSet
	// hasLoose says that some cells, or tails of lists, may be in no run.
	hasLoose atomic.Bool
}

// Hash is the hash of an encoded key. It is part of the stored format.
func Hash(key []byte) uint64 { return xxh3.Hash(key) }

// ShardOf maps a key's hash to one of n shards.
func ShardOf(hash uint64, n int) int { return int(hash >> 32 * uint64(n) >> 32) }

// OpenStep returns a step's state, split into shards.
func (s *Store) OpenStep(name string, keyed *component.Keyed, shards int) (*Step, error) {
	step := s.newStep(name, keyed)
	sequence, err := s.get(step.key(sequenceTable))
	if err != nil {
		return nil, err
	}
	if step.runs, err = s.openRuns(step.prefix); err != nil {
		return nil, err
	}
	err = s.scan(step.key(cellTable), nil, func(_, _ []byte) (bool, error) {
		step.hasLoose.Store(true)
		return false, nil
	})
	stored := step.hasLoose.Load() || len(step.runs.runs()) > 0
	for i := range shards {
		shard := &Shard{step: step, index: i, partial: stored, NextDue: record.EndOfTime}
		shard.sequence = record.NewReader(sequence).Uint()
		shard.set.horizon = record.BeginningOfTime
		if stored {
			shard.unloaded, shard.unloadedDue = step.key(timerTable), record.BeginningOfTime
			shard.refreshNextDue()
		}
		step.Shards = append(step.Shards, shard)
	}
	return step, errors.Join(err, step.loadCounts(), step.loadSet())
}

func (s *Store) newStep(name string, keyed *component.Keyed) *Step {
	step := &Step{store: s, prefix: stepPrefix(name), codec: keyed.Codec, retain: keyed.Retain}
	step.locator, _ = keyed.Codec.(component.Locator)
	step.ranker, _ = keyed.Codec.(component.Ranker)
	return step
}

// Expect sizes the set's index for a number of members, in about so many bytes at most.
func (st *Step) Expect(members, bytes int64) {
	const bytesEach, most = 24, 1 << 24
	if each := min(members, bytes/bytesEach, most) / int64(len(st.Shards)); each > 0 {
		for _, shard := range st.Shards {
			shard.set.reserve(max(int(each)-shard.set.members, 0))
		}
	}
}

func (st *Step) key(table byte) []byte { return st.appendKey(nil, table) }

func (st *Step) appendKey(dst []byte, table byte) []byte {
	return append(append(dst, st.prefix...), table)
}

func (st *Step) loadCounts() error {
	stored, err := st.store.get(st.key(countsTable))
	for r := record.NewReader(stored); r.More(); {
		kind := uint8(r.Uint())
		st.counts[kind] = r.Int()
	}
	return err
}

func (st *Step) saveCounts(c *Commit) {
	stored := []byte{}
	for kind, n := range st.counts {
		if n != 0 {
			stored = binary.AppendVarint(binary.AppendUvarint(stored, uint64(kind)), n)
		}
	}
	c.set(st.key(countsTable), stored)
}

// Count returns the number of cells of a kind at the last commit.
func (st *Step) Count(kind uint8) int64 { return st.counts[kind] }

// Evict empties memory of all but hot cells. No shard may be in use,
// and the last commit must have been a spill and be complete.
func (st *Step) Evict() {
	var filters []*filtered
	for _, r := range st.runs.runs() {
		filters = append(filters, &r.filtered)
	}
	for _, shard := range st.Shards {
		shard.evictCells()
		for _, r := range shard.set.runs {
			filters = append(filters, &r.filtered)
		}
	}
	shrinkFilters(filters, st.store.options.Memory/4)
}

// Flush adds the shard's changes to a commit. With spill set, Evict will follow.
func (s *Shard) Flush(c *Commit, watermark record.Time, spill bool) {
	s.flushCells(c, spill)
	s.flushSet(c, watermark, spill)
	if s.index == 0 && s.step.ranker != nil && s.numbered {
		c.set(s.step.key(sequenceTable), binary.AppendUvarint(nil, s.sequence))
	}
	s.numbered = false
}

// Number takes sequence numbers for some records, of any shard, that have reached the step. Every shard is told of them all.
func (s *Shard) Number(records int) (first uint64) {
	first = s.sequence
	s.sequence += uint64(records)
	s.numbered = s.numbered || records > 0
	return first
}

// Held returns how many cells and set members are in memory.
func (s *Shard) Held() int { return s.cells.count + s.set.members }

// Changed returns how much the next Flush has to write, in cells.
func (s *Shard) Changed() int { return len(s.dirty) + s.set.unlogged/2 }

// Err returns the storage failure, if any, after which the shard's answers are wrong.
func (s *Shard) Err() error { return s.err }

func (s *Shard) fail(err error) {
	if s.err == nil && err != nil {
		s.err = err
	}
}
