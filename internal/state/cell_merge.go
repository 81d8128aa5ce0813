package state

import (
	"errors"
	"maps"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

const (
	// fanIn is how many runs of one size are merged. Sizes count as leastRunSize at least.
	fanIn, leastRunSize = 8, 16 << 10
	// All runs are merged once they have mostVersions keys for each that has a value.
	mostVersions = 3
	// A commit waits for merges rather than add to mostRuns.
	mostRuns = 96
)

var errMergeEnded = errors.New("the merge was ended")

// isMostlyDead reports whether runs have so many keys for each that has a value.
func isMostlyDead(runs []*cellRun, versions int64) bool {
	const leastWorthwhile = 1024
	var keys, live int64
	for _, r := range runs {
		keys, live = keys+r.keys, live+r.growth
	}
	return keys > versions*live && (keys > leastWorthwhile || live == 0)
}

// firstToMerge returns the position from which the newest runs should be merged, or the number of runs.
func firstToMerge(runs []*cellRun) int {
	first, newer := len(runs), int64(0)
	for i, r := range slices.Backward(runs) {
		if r.merging {
			return first
		}
		size := max(r.size, leastRunSize)
		if newer >= (fanIn-1)*size*7/8 { // runs of one size differ a little
			first = i
		}
		newer += size
	}
	if isMostlyDead(runs, mostVersions) {
		return 0
	}
	return first
}

// publish puts a stored list into use, and starts any merge that it needs. Store.listMu is held.
func (rs *runSet) publish(runs []*cellRun) {
	rs.list.Store(&runs)
	rs.startMerge(firstToMerge(runs))
}

func (rs *runSet) isMerging() bool {
	return slices.ContainsFunc(rs.runs(), func(r *cellRun) bool { return r.merging })
}

// startMerge merges the runs from a position on, in the background. Store.listMu is held.
func (rs *runSet) startMerge(first int) {
	store, inputs := rs.store, rs.runs()[first:]
	if len(inputs) == 0 || rs.closed.Load() || store.Err() != nil {
		return
	}
	for _, r := range inputs {
		r.merging = true
	}
	rs.merges.Go(func() {
		if err := rs.merge(inputs, first == 0); err != nil && !errors.Is(err, errMergeEnded) {
			store.fail(err)
		}
		store.listMu.Lock()
		defer store.listMu.Unlock()
		for _, r := range inputs {
			r.merging = false
		}
		store.merged.Broadcast()
	})
}

// merge replaces runs with one. Tombstones hide nothing once the oldest run is among them.
func (rs *runSet) merge(inputs []*cellRun, withOldest bool) error {
	var size, cells, growth int64
	for _, r := range inputs {
		size, cells, growth = size+r.size, cells+r.cells, growth+r.growth
	}
	var output *cellRun
	c := &Commit{store: rs.store}
	err := rs.store.guard(func() (err error) {
		output, err = rs.write(c, size, cells, func(w *runWriter) error { return rs.copyNewest(w, inputs, withOldest) })
		if errors.Is(err, errMergeEnded) {
			return nil
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case rs.closed.Load():
		return errMergeEnded
	}
	output.growth = growth
	if withOldest {
		output.growth = output.keys
	}
	if err := rs.replace(c, inputs, output); err != nil {
		return err
	}
	if output.keys == 0 {
		inputs = append(slices.Clip(inputs), output)
	}
	return rs.drop(inputs)
}

func (rs *runSet) copyNewest(w *runWriter, inputs []*cellRun, dropTombstones bool) error {
	var m mergingIter
	m.addRuns(inputs, nil)
	for c := m.first(); c != nil && w.err == nil; c = m.next() {
		if rs.closed.Load() {
			return errMergeEnded
		}
		if c.value != nil || !dropTombstones {
			w.add(c.key, c.value)
		}
	}
	return m.err
}

// replace stores the list with a merge's output in place of its inputs.
func (rs *runSet) replace(c *Commit, inputs []*cellRun, output *cellRun) error {
	store := rs.store
	store.listMu.Lock()
	defer store.listMu.Unlock()
	runs := slices.Clone(rs.runs())
	first := slices.Index(runs, inputs[0])
	runs = slices.Delete(runs, first, first+len(inputs))
	if output.keys > 0 {
		runs = slices.Insert(runs, first, output)
	}
	rs.setList(c, runs)
	for _, r := range inputs {
		if r.inline {
			c.delete(rs.inlineKey(r.id), int(r.length))
		}
	}
	c.write(pebble.NoSync)
	if c.err == nil {
		rs.publish(runs)
	}
	return c.err
}

// drop removes runs that the list no longer has, once nobody reads them.
func (rs *runSet) drop(runs []*cellRun) error {
	store := rs.store
	if !store.temporary && slices.ContainsFunc(runs, func(r *cellRun) bool { return !r.inline }) {
		if err := store.guard(func() error { return store.db.LogData(nil, pebble.Sync) }); err != nil {
			return err
		}
	}
	store.readers.afterReaders(func() {
		for _, r := range runs {
			if _, open := rs.byID.LoadAndDelete(r.id); !open || r.inline {
				continue
			}
			if err := errors.Join(r.close(), store.options.FS.Remove(store.runPath(r.id))); err != nil {
				store.fail(err)
			}
		}
	})
	return nil
}

// awaitRoom holds a commit back while merges are far behind. Store.listMu is held.
func (rs *runSet) awaitRoom() {
	for len(rs.runs()) >= mostRuns && rs.isMerging() {
		rs.store.merged.Wait()
	}
}

// mergeWhole leaves one run at most, with nothing dead in it. No commit may be under way.
func (rs *runSet) mergeWhole() error {
	rs.merges.Wait()
	rs.store.listMu.Lock()
	rs.startMerge(0)
	rs.store.listMu.Unlock()
	rs.merges.Wait()
	return rs.store.Err()
}

// reclaimRuns waits for the merges of steps that have deleted most of their state. A failure is the store's.
func (s *Store) reclaimRuns() {
	s.runSetsMu.Lock()
	sets := slices.Collect(maps.Values(s.runSets))
	s.runSetsMu.Unlock()
	for _, rs := range sets {
		if isMostlyDead(rs.runs(), 2*mostVersions) {
			rs.merges.Wait()
		}
	}
}
