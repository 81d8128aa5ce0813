package state

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/record"
)

// Pebble spends a microsecond or more on each key that it stores, again in each compaction, and several to read one
// back. So once a step changes cells in bulk they are packed, with their timers, into sorted runs. Every commit
// then adds a run, and merges keep the runs few. Pebble has only the step's list of them, and the small ones.
//
// A cell and its timer are either in runs or loose, with a Pebble key each. Of the runs that have
// a key the newest counts, and a key is loose only if that has a tombstone or there is none.
//
// A run never changes, and counts only while the list names it. Its file is synced before the list that adds
// it is stored, and removed after the list that drops it is synced. Files that a crash leaves are swept away.

// A runSet is a step's runs.
type runSet struct {
	store  *Store
	prefix []byte
	// list has the oldest first. It is replaced, never changed, and only under Store.listMu.
	list atomic.Pointer[[]*cellRun]
	// byID has a *cellRun for each that any stored list which is still being read could name.
	byID sync.Map
	// closed ends its merges.
	closed atomic.Bool
	merges sync.WaitGroup
}

// runs returns the list. Its runs can be read only by one who held the store's runs before this call.
func (rs *runSet) runs() []*cellRun { return *rs.list.Load() }

func runListKey(step []byte) []byte { return append(slices.Clip(step), runListTable) }

func (rs *runSet) inlineKey(id uint64) []byte {
	return binary.BigEndian.AppendUint64(append(slices.Clip(rs.prefix), inlineRunTable), id)
}

// setList adds the storing of a list to a commit.
func (rs *runSet) setList(c *Commit, runs []*cellRun) {
	stored := []byte{}
	for _, r := range runs {
		stored = r.append(stored)
	}
	c.append(runListKey(rs.prefix), stored)
}

// openRuns returns the runs of the step with a prefix.
func (s *Store) openRuns(prefix []byte) (*runSet, error) {
	s.runSetsMu.Lock()
	defer s.runSetsMu.Unlock()
	if rs := s.runSets[string(prefix)]; rs != nil {
		return rs, nil
	}
	rs := &runSet{store: s, prefix: prefix}
	if err := rs.load(); err != nil {
		return nil, errors.Join(err, rs.closeFiles())
	}
	if s.runSets == nil {
		s.runSets, s.merged.L = map[string]*runSet{}, &s.listMu
	}
	s.runSets[string(prefix)] = rs
	return rs, nil
}

func (rs *runSet) load() error {
	store := rs.store
	stored, err := store.get(runListKey(rs.prefix))
	if err != nil {
		return err
	}
	headers, err := parseRunList(stored)
	if err != nil {
		return store.damaged(err)
	}
	var runs []*cellRun
	for _, header := range headers {
		r := &cellRun{runHeader: header}
		if r.inline {
			if stored, err = store.get(rs.inlineKey(r.id)); err != nil {
				return err
			}
			r.content = bytes.NewReader(stored)
		} else if r.content, err = store.options.FS.Open(store.runPath(r.id)); err != nil {
			return store.explain(err)
		}
		rs.byID.Store(r.id, r)
		if err := r.readTrailer(); err != nil {
			return store.explain(err)
		}
		runs = append(runs, r)
	}
	rs.list.Store(&runs)
	return nil
}

// named returns the runs of a stored list.
func (rs *runSet) named(list []byte) (runs []*cellRun, _ error) {
	headers, err := parseRunList(list)
	for _, header := range headers {
		r, ok := rs.byID.Load(header.id)
		if !ok {
			return nil, record.ErrDamaged
		}
		runs = append(runs, r.(*cellRun))
	}
	return runs, err
}

// write makes a run of about so many bytes and no more cells, which fill gives it: with a commit if it is small, and else as a file.
func (rs *runSet) write(c *Commit, size, cells int64, fill func(*runWriter) error) (*cellRun, error) {
	const leastFilter, pagesPerBudget = 1 << 16, 1024
	memory := max(rs.store.options.Memory, 1)
	largestInline := min(memory/256, 128<<10)
	// The id is random so that a run can go from one store to another.
	r := &cellRun{runHeader: runHeader{id: rand.Uint64(), inline: size <= largestInline}}
	r.filter = newFilter(int(min(cells, max(memory/16, leastFilter))))
	// Pages grow with the run, so that its index takes little of the memory budget.
	w := &runWriter{run: r, pageSize: int(min(max(size*pagesPerBudget/memory, cellPageSize), 64<<10))}
	var err error
	if r.inline {
		content := new(bytes.Buffer)
		w.out = content
		if err = errors.Join(fill(w), w.finish()); err == nil && r.keys > 0 {
			c.append(rs.inlineKey(r.id), content.Bytes())
		}
		r.content = bytes.NewReader(content.Bytes())
	} else {
		r.content, err = rs.writeFile(w, fill)
	}
	if err == nil {
		rs.byID.Store(r.id, r)
	}
	return r, err
}

func (rs *runSet) writeFile(w *runWriter, fill func(*runWriter) error) (disk.File, error) {
	store := rs.store
	file, err := store.createRunFile(w.run.id)
	if err != nil {
		return nil, err
	}
	buffer := bufio.NewWriterSize(file, 256<<10)
	w.out = buffer
	if err := fill(w); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	if err := errors.Join(w.finish(), buffer.Flush(), store.closeRunFile(file)); err != nil {
		return nil, err
	}
	return store.options.FS.Open(store.runPath(w.run.id))
}

func (r *cellRun) close() error {
	if file, ok := r.content.(disk.File); ok {
		return file.Close()
	}
	return nil
}

func (rs *runSet) closeFiles() (err error) {
	for _, r := range rs.byID.Range {
		err = errors.Join(err, r.(*cellRun).close())
	}
	rs.byID.Clear()
	return err
}

// closeRuns ends the merges of the steps whose prefixes are picked, and forgets their runs. None of them may be in use.
func (s *Store) closeRuns(picks func(prefix string) bool) (err error) {
	s.runSetsMu.Lock()
	defer s.runSetsMu.Unlock()
	for prefix, rs := range s.runSets {
		if picks(prefix) {
			rs.closed.Store(true)
			rs.merges.Wait()
			err = errors.Join(err, rs.closeFiles())
			delete(s.runSets, prefix)
		}
	}
	return err
}

func everyStep(string) bool { return true }
