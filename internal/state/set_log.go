package state

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/weir-stream/weir/internal/record"
)

// A logEntry is a stored piece of a member page: its base, then members.
type logEntry struct {
	serial uint64
	newest record.Time
	size   int
}

func (st *Step) serialKey(table byte, serial uint64) []byte {
	return binary.BigEndian.AppendUint64(st.key(table), serial)
}

func (s *Shard) flushSet(c *Commit, watermark record.Time, spill bool) {
	t, step := &s.set, s.step
	if step.codec != nil && t.slots == nil && len(t.runs) == 0 {
		return
	}
	// Every shard has the same horizon after a batch.
	t.expire(step.horizonAt(watermark))
	if s.index == 0 && t.horizon != t.savedHorizon {
		t.savedHorizon = t.horizon
		c.set(step.key(horizonTable), binary.AppendVarint(nil, int64(t.horizon)))
	}
	t.log = slices.DeleteFunc(t.log, func(entry logEntry) bool {
		gone := spill || entry.newest < t.horizon
		if gone {
			c.delete(step.serialKey(logTable, entry.serial), entry.size)
		}
		return gone
	})
	s.expireRuns(c)
	if spill {
		s.spillSet(c)
		return
	}
	if pages := len(t.written) * (len(step.Shards) - s.index); len(t.written) > 2 {
		c.reserve(pages << offsetBits) // for the later shards too
	}
	for _, number := range t.written {
		page := &t.pages[number]
		s.value = append(binary.AppendVarint(s.value[:0], int64(page.base)), page.data[page.logged:]...)
		entry := logEntry{step.store.serial.Add(1), page.newest, len(s.value)}
		c.set(step.serialKey(logTable, entry.serial), s.value)
		t.log, page.logged = append(t.log, entry), len(page.data)
	}
	t.written, t.unlogged = t.written[:0], 0
}

// eachMember visits the members of a log entry or a run's page, until visit returns false.
func eachMember(stored []byte, visit func(key []byte, at record.Time) bool) error {
	base, n := binary.Varint(stored)
	for n > 0 {
		stored = stored[n:]
		if len(stored) == 0 {
			return nil
		}
		var key []byte
		var sinceBase record.Time
		key, sinceBase, n = readMember(stored)
		if n > 0 && !visit(key, record.Time(base)+sinceBase) {
			return nil
		}
	}
	return record.ErrDamaged
}

// loadSet deals the log's members to the shards. The first shard looks after the old entries.
func (st *Step) loadSet() error {
	horizon := record.BeginningOfTime
	saved, err := st.store.get(st.key(horizonTable))
	if saved != nil {
		horizon = record.NewReader(saved).Time()
	}
	first := &st.Shards[0].set
	err = errors.Join(err, st.store.scan(st.key(logTable), nil, func(key, value []byte) (bool, error) {
		entry := logEntry{binary.BigEndian.Uint64(key[len(key)-8:]), record.BeginningOfTime, len(value)}
		err := eachMember(value, func(member []byte, at record.Time) bool {
			entry.newest = max(entry.newest, at)
			if at >= horizon {
				hash := Hash(member)
				t := &st.Shards[ShardOf(hash, len(st.Shards))].set
				t.reserve(1)
				position, _, _ := t.find(member, hash)
				t.add(position, member, hash, at)
			}
			return true
		})
		first.log = append(first.log, entry)
		return true, err
	}))
	for _, shard := range st.Shards {
		t := &shard.set
		for _, number := range t.written {
			t.pages[number].logged = len(t.pages[number].data)
		}
		t.horizon, t.savedHorizon, t.written, t.unlogged = horizon, horizon, nil, 0
	}
	return errors.Join(err, st.dropUnfinishedRuns(), st.loadRuns())
}
