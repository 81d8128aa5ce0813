package state

import (
	"bytes"
	"errors"
	"iter"

	"github.com/cockroachdb/pebble/v2"

	"github.com/weir-stream/weir/internal/record"
)

// Changes are stored keys and their values, in order. A nil value is a deletion.
type Changes = iter.Seq2[[]byte, []byte]

// A Changelog makes a commit final somewhere else, and returns a bookmark for
// that point. A store that has one is only a cache: it syncs nothing, and after a
// crash it holds some earlier commit, with that commit's bookmark.
type Changelog func(changes Changes) (bookmark []byte, err error)

func (s *Store) isCache() bool { return s.options.Changelog != nil }

// log hands the commit to the changelog, which knows only single keys.
func (c *Commit) log() error {
	var inRanges [][]byte
	for _, prefix := range c.ranges {
		err := c.store.scan(prefix, nil, func(key, _ []byte) (bool, error) {
			inRanges = append(inRanges, bytes.Clone(key))
			return true, nil
		})
		if err != nil {
			return err
		}
	}
	sortChanges(c.data, c.changes)
	bookmark, err := c.store.options.Changelog(func(yield func(key, value []byte) bool) {
		for _, key := range inRanges {
			if !yield(key, nil) {
				return
			}
		}
		for i, ch := range c.changes {
			key, value := ch.key(c.data), c.data[ch.keyEnd:ch.end]
			if ch.deletes {
				value = nil
			}
			superseded := i+1 < len(c.changes) && bytes.Equal(key, c.changes[i+1].key(c.data))
			if !superseded && !yield(key, value) {
				return
			}
		}
	})
	if err == nil {
		c.set([]byte{bookmarkSpace}, bookmark)
	}
	return err
}

// Bookmark says how much of its changelog a cache has. It is nil for an empty one.
func (s *Store) Bookmark() ([]byte, error) { return s.get([]byte{bookmarkSpace}) }

// A Replay brings a cache up to date with its changelog. No step may be open.
type Replay struct{ commit Commit }

// Replay begins one.
func (s *Store) Replay() *Replay { return &Replay{Commit{store: s}} }

// Add copies a change.
func (r *Replay) Add(key, value []byte) {
	if value == nil {
		r.commit.delete(key, 0)
	} else {
		r.commit.set(key, value)
	}
}

// Size returns the bytes added since the last Store.
func (r *Replay) Size() int { return len(r.commit.data) }

// Store writes what was added, which is the changelog up to bookmark.
func (r *Replay) Store(bookmark []byte) error {
	c := &r.commit
	c.set([]byte{bookmarkSpace}, bookmark)
	c.write(pebble.NoSync)
	return errors.Join(c.err, c.store.loadSerial())
}

func (s *Store) loadSerial() error {
	stored, err := s.get([]byte{serialSpace})
	s.serial.Store(record.NewReader(stored).Uint())
	return err
}
