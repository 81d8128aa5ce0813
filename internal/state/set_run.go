package state

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"unsafe"

	"github.com/cockroachdb/pebble/v2"

	"github.com/weir-stream/weir/internal/cpu"
	"github.com/weir-stream/weir/internal/record"
)

// A memberRun is what one shard spilled of its set at one time: pages of members in
// order of fingerprint, each stored under its last fingerprint. Its filter says which keys
// cannot be there; only the pages say which are.
type memberRun struct {
	serial uint64
	// It holds the keys of shard number shard out of shards.
	shard, shards int
	newest        record.Time
	filtered
}

const (
	runPageSize     = 3500 // one to a Pebble block
	filterPieceSize = 256 << 10
)

func (r *memberRun) appendHeader(dst []byte) []byte {
	for _, n := range []int64{int64(r.shard), int64(r.shards), int64(r.newest), r.size} {
		dst = binary.AppendVarint(dst, n)
	}
	return dst
}

// spillSet turns the members in memory into a run. Its pages are written ahead
// of the commit, and count only once the commit has stored its header.
func (s *Shard) spillSet(c *Commit) {
	t, step := &s.set, s.step
	if t.members == 0 {
		return
	}
	r := &memberRun{serial: step.store.serial.Add(1), shard: s.index, shards: len(step.Shards), newest: record.BeginningOfTime}
	r.filter = newFilter(t.members)
	ahead := &Commit{store: step.store, piecemeal: true}
	if step.store.isCache() {
		ahead = c // a cache holds nothing that its changelog lacks
	}
	prefix := step.serialKey(pageTable, r.serial)

	slots := slices.DeleteFunc(t.slots, func(slot uint64) bool { return slot == 0 || t.pageOf(slot).data == nil })
	slices.Sort(slots)
	var page []byte
	var base record.Time
	for i, slot := range slots {
		if i+3*stride < len(slots) {
			coming := uintptr(unsafe.Pointer(&t.pageOf(slots[i+3*stride]).data[uint16(slots[i+3*stride])]))
			cpu.Prefetch(coming, coming, coming)
		}
		if key, at := t.member(slot); at >= t.horizon {
			if len(page) == 0 {
				base, page = at, binary.AppendVarint(page, int64(at))
			}
			page, r.newest = appendMember(page, key, at-base), max(r.newest, at)
			r.filter.add(Hash(key))
		}
		fingerprint := slot >> refBits
		if len(page) > 0 && (i+1 == len(slots) || len(page) >= runPageSize && slots[i+1]>>refBits != fingerprint) {
			ahead.set(binary.BigEndian.AppendUint32(prefix, uint32(fingerprint)), page)
			page, r.size = page[:0], r.size+int64(len(page))
		}
	}
	piece := uint32(0)
	for blocks := range slices.Chunk(r.filter, filterPieceSize/filterBlockSize) {
		page = blocks.appendBinary(page[:0])
		ahead.set(binary.BigEndian.AppendUint32(step.serialKey(filterTable, r.serial), piece), page)
		piece++
	}
	if ahead != c {
		ahead.write(pebble.NoSync)
		s.fail(ahead.err)
	}
	c.set(step.serialKey(runTable, r.serial), r.appendHeader(nil))
	*t = set{horizon: t.horizon, savedHorizon: t.savedHorizon, runs: append(t.runs, r)}
}

func (s *Shard) expireRuns(c *Commit) {
	s.set.runs = slices.DeleteFunc(s.set.runs, func(r *memberRun) bool {
		gone := r.newest < s.set.horizon
		if gone {
			c.delete(s.step.serialKey(runTable, r.serial), 0)
			c.deletePrefix(s.step.serialKey(pageTable, r.serial), r.size)
			c.deletePrefix(s.step.serialKey(filterTable, r.serial), 0)
		}
		return gone
	})
}

func (st *Step) loadRuns() error {
	return st.store.scan(st.key(runTable), nil, func(key, value []byte) (bool, error) {
		header := record.NewReader(value)
		r := &memberRun{serial: binary.BigEndian.Uint64(key[len(key)-8:])}
		r.shard, r.shards, r.newest, r.size = int(header.Int()), int(header.Int()), header.Time(), header.Int()
		err := st.store.scan(st.serialKey(filterTable, r.serial), nil, func(_, piece []byte) (bool, error) {
			r.filter = r.filter.appendStored(piece)
			return true, nil
		})
		if len(r.filter) == 0 {
			err = errors.Join(err, record.ErrDamaged)
		}
		r.filter = slices.Clone(r.filter)
		n := len(st.Shards)
		for i, shard := range st.Shards {
			if i*r.shards <= (r.shard+1)*n && r.shard*n <= (i+1)*r.shards {
				shard.set.runs = append(shard.set.runs, r)
			}
		}
		return true, errors.Join(err, header.Err())
	})
}

// dropUnfinishedRuns deletes pages that a spill wrote ahead of a commit that never came.
func (st *Step) dropUnfinishedRuns() error {
	from := st.store.serial.Load() + 1
	return st.store.guard(func() error {
		for _, table := range []byte{pageTable, filterTable} {
			first := st.serialKey(table, from)
			found := false
			err := st.store.scan(st.key(table), first, func(_, _ []byte) (bool, error) {
				found = true
				return false, nil
			})
			if found {
				err = st.store.db.DeleteRange(first, after(st.key(table)), pebble.Sync)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Shard) inRuns(key []byte, hash uint64) bool {
	t, store, probe := &s.set, s.step.store, probeOf(hash)
	for _, r := range t.runs {
		if !r.filter.mayHave(hash, probe) || r.newest < t.horizon || ShardOf(hash, r.shards) != r.shard {
			continue
		}
		var err error
		if t.iter == nil {
			if t.iter, err = store.db.NewIter(nil); err != nil {
				s.fail(store.explain(err))
				return false
			}
		}
		prefix := binary.BigEndian.AppendUint64(s.step.appendKey(s.keyBuf[:0], pageTable), r.serial)
		s.keyBuf = binary.BigEndian.AppendUint32(prefix, uint32(fingerprintOf(hash)))
		found := false
		if t.iter.SeekGE(s.keyBuf) && bytes.HasPrefix(t.iter.Key(), prefix) {
			err = eachMember(t.iter.Value(), func(member []byte, at record.Time) bool {
				found = string(member) == string(key) && at >= t.horizon
				return !found
			})
		}
		if err = errors.Join(err, t.iter.Error()); err != nil {
			s.fail(store.explain(err))
		}
		if found {
			return true
		}
	}
	return false
}

// Release lets go of what the shard holds in Pebble. Sweep does so too.
func (s *Shard) Release() {
	if s.set.iter != nil {
		_ = s.set.iter.Close() // it repeats the error that inRuns has seen
		s.set.iter = nil
	}
}
