package state

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Delete adds to a commit the deletion of everything under one key, and counts
// the pieces. The step must not be running.
func (v *View) Delete(c *Commit, key []byte) (deleted int, err error) {
	return v.purge(c, append(slices.Clip(key), 0), func(other []byte) bool { return bytes.Equal(other, key) }, nil)
}

// Purge is Delete for every key that matches, and leaves no older version of anything in the step's runs.
// edit may be nil, or else change the value of any other cell and count its changes.
func (v *View) Purge(c *Commit, matches func(key []byte) bool, edit func(component.Value) int) (deleted int, err error) {
	if deleted, err = v.purge(c, nil, matches, edit); err == nil {
		c.purged = append(c.purged, v.step.runs)
	}
	return deleted, err
}

func (v *View) purge(c *Commit, prefix []byte, matches func(key []byte) bool, edit func(component.Value) int) (deleted int, err error) {
	st := v.step
	if err := st.loadCounts(); err != nil {
		return 0, err
	}
	if st.runs, err = st.store.openRuns(st.prefix); err != nil {
		return 0, err
	}
	if st.counts[sourceKind] > 0 {
		prefix = nil // a source's clock is under a key of its own
	}
	err = st.store.scanTable(st.prefix, cellTable, prefix, nil, func(cell tableRow) (bool, error) {
		stored, sk, err := st.stored(cell.key, cell.value)
		if err != nil {
			return false, err
		}
		goes, changes := matches(stored.Key), 0
		switch clock, isClock := stored.Value.(*SourceClock); {
		case isClock:
			changes = clock.remove(matches)
			goes = clock.isEmpty() && (goes || changes > 0)
		case !goes && edit != nil && stored.Value != nil:
			changes = edit(stored.Value)
			deleted += changes
		}
		if !goes {
			if changes > 0 {
				c.move(st, append(st.key(cellTable), cell.key...), appendStored(nil, &stored.Cell), cell.location, cell.location)
			}
			return true, nil
		}
		c.move(st, append(st.key(cellTable), cell.key...), nil, cell.location, absent)
		if stored.Due != component.NoTimer {
			c.move(st, st.appendTimerKey(nil, stored.Due, st.rankOf(stored.Value, sk), stored.Key, sk), nil, cell.location, absent)
		}
		if sk.page == cellPage {
			st.counts[sk.kind]--
		}
		deleted++
		return true, nil
	})
	st.saveCounts(c)
	return deleted, errors.Join(err, v.eachMemberPage(func(pageKey, page []byte, _ record.Time) (bool, error) {
		if !bytes.Contains(page, bytes.TrimSuffix(prefix, []byte{0})) {
			return true, nil
		}
		kept, before := binary.AppendVarint(nil, 0), deleted
		err := eachMember(page, func(member []byte, at record.Time) bool {
			if matches(member) {
				deleted++
			} else {
				kept = appendMember(kept, member, at)
			}
			return true
		})
		if deleted > before {
			c.set(pageKey, kept)
		}
		return true, err
	}))
}

// Search names the steps, and the namespaces of notes, that have a key or a value for which found is true.
func (s *Store) Search(found func(stored []byte) bool) (steps, namespaces []string, _ error) {
	look := func(owners *[]string, owner, key, value []byte) {
		if !slices.Contains(*owners, string(owner)) && (found(key) || found(value)) {
			*owners = append(*owners, string(owner))
		}
	}
	defer s.readers.release(s.readers.hold())
	err := s.scan(nil, nil, func(key, value []byte) (bool, error) {
		owner, rest, _ := bytes.Cut(key[1:], []byte{0})
		switch {
		case key[0] != stepSpace:
			look(&namespaces, owner, rest, value)
		case isRunList(key):
			return true, s.eachVersion(stepPrefix(string(owner)), value, func(key, value []byte) { look(&steps, owner, key[1:], value) })
		case rest[0] != inlineRunTable:
			look(&steps, owner, rest[1:], value)
		}
		return true, nil
	})
	return steps, namespaces, err
}

// eachVersion visits all that a step's listed runs hold, dead or alive.
func (s *Store) eachVersion(step, list []byte, visit func(key, value []byte)) error {
	rs, err := s.openRuns(step)
	if err != nil {
		return err
	}
	runs, err := rs.named(list)
	for _, r := range runs {
		c := &cursor{pages: pageScanner{run: r}}
		for c.advance() {
			visit(c.key, c.value)
		}
		err = errors.Join(err, c.err())
	}
	return err
}
