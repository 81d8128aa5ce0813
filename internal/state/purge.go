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
	return v.purge(c, append(bytes.Clone(key), 0), func(other []byte) bool { return bytes.Equal(other, key) }, nil)
}

// Purge is Delete for every key that matches. edit may be nil, or else change the value of any other cell and count its changes.
func (v *View) Purge(c *Commit, matches func(key []byte) bool, edit func(component.Value) int) (deleted int, err error) {
	return v.purge(c, nil, matches, edit)
}

func (v *View) purge(c *Commit, prefix []byte, matches func(key []byte) bool, edit func(component.Value) int) (deleted int, err error) {
	st := v.step
	if err := st.loadCounts(); err != nil {
		return 0, err
	}
	table := st.key(valueTable)
	if st.counts[sourceKind] > 0 {
		prefix = nil // a source's clock is under a key of its own
	}
	err = st.store.scan(append(st.key(valueTable), prefix...), nil, func(address, data []byte) (bool, error) {
		stored, p, err := st.stored(address[len(table):], data)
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
				c.set(address, appendStored(nil, &stored.Cell))
			}
			return true, nil
		}
		if c.delete(address, len(data)); stored.Due != component.NoTimer {
			c.delete(st.appendTimerKey(nil, stored.Due, st.rankOf(stored.Value, p), stored.Key, p), 0)
		}
		if p.page == cellPage {
			st.counts[p.kind]--
		}
		deleted++
		return true, nil
	})
	st.saveCounts(c)
	return deleted, errors.Join(err, v.eachMemberPage(func(pageKey, page []byte, _ record.Time) (bool, error) {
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
	err := s.scan(nil, nil, func(key, value []byte) (bool, error) {
		owner, rest, _ := bytes.Cut(key[1:], []byte{0})
		places := &namespaces
		if key[0] == stepSpace {
			places, rest = &steps, rest[1:]
		}
		if !slices.Contains(*places, string(owner)) && (found(rest) || found(value)) {
			*places = append(*places, string(owner))
		}
		return true, nil
	})
	return steps, namespaces, err
}
