package state

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/weir-stream/weir/internal/component"
)

// A Commit gathers changes that are stored together or not at all. Ranges are
// deleted first; of two changes to one key the later wins.
type Commit struct {
	store   *Store
	data    []byte
	changes []change
	ranges  [][]byte // prefixes to delete
	// buffers has the changes that go into runs, for each step that has any.
	buffers []*runBuffer
	err     error
	// piecemeal lets changes be written as they come, to bound memory.
	piecemeal bool
	// purged has the runs that must keep no old version of anything once the commit is stored.
	purged []*runSet
}

// A change is a key in data, followed by its value unless it is a deletion.
type change struct {
	start, keyEnd, end int
	deletes            bool
}

func (ch change) key(data []byte) []byte { return data[ch.start:ch.keyEnd] }

const pieceSize = 4 << 20

// NewCommit begins a commit. Nothing outlives a temporary store, so there it need not be atomic.
func (s *Store) NewCommit() *Commit { return &Commit{store: s, piecemeal: s.temporary} }

func (c *Commit) set(key, value []byte) {
	c.append(key, value)
	c.writePiece()
}

// append is set, but never writes.
func (c *Commit) append(key, value []byte) {
	start := len(c.data)
	c.reserve(len(key) + len(value))
	c.data = append(append(c.data, key...), value...)
	c.changes = append(c.changes, change{start, start + len(key), len(c.data), false})
}

// The memory of a commit within these bounds is kept for the next.
const leastSpare, mostSpare = 256 << 10, 32 << 20

func (c *Commit) reserve(size int) {
	if size > cap(c.data)-len(c.data) {
		c.grow(size)
	}
}

// grow takes over the last large commit's memory if it can, since fresh pages cost more than filling them.
func (c *Commit) grow(size int) {
	if len(c.data)+size >= leastSpare {
		if spare := c.store.spare.Swap(nil); spare != nil && cap(*spare) >= len(c.data)+size {
			c.data = append((*spare)[:0], c.data...)
			return
		}
	}
	// Left to append, a large commit would be copied many times over, and its unused room would be touched.
	room := max(size+size/4, len(c.data)/2)
	c.data = append(make([]byte, 0, len(c.data)+room), c.data...)
}

// delete removes a key whose value has about size bytes.
func (c *Commit) delete(key []byte, size int) {
	start := len(c.data)
	c.data = append(c.data, key...)
	c.store.deleted.Add(int64(len(key) + size))
	c.changes = append(c.changes, change{start, len(c.data), len(c.data), true})
	c.writePiece()
}

func (c *Commit) deletePrefix(prefix []byte, size int64) {
	c.ranges = append(c.ranges, bytes.Clone(prefix))
	c.store.deleted.Add(size)
}

func (c *Commit) writePiece() {
	if c.piecemeal && len(c.data) >= pieceSize {
		c.write(pebble.NoSync)
	}
}

// SetNotes stores or deletes notes in a namespace.
func (c *Commit) SetNotes(namespace string, notes ...component.Note) {
	for _, note := range notes {
		if key := noteKey(namespace, note.Key); note.Value == nil {
			c.delete(key, 0)
		} else {
			c.set(key, note.Value)
		}
	}
}

// DeleteStep deletes all of a step's state. The step must not be open.
func (c *Commit) DeleteStep(name string) {
	step := stepPrefix(name)
	c.err = errors.Join(c.err, c.store.closeRuns(func(prefix string) bool { return prefix == string(step) }))
	c.deletePrefix(step, 1<<50)
}

// Apply stores the commit and, in a state folder, waits until it would survive a power cut.
func (c *Commit) Apply() error {
	serial := c.store.serial.Add(1)
	c.setSerial(serial)
	if c.store.isCache() {
		c.err = c.log()
	}
	synced := !c.store.temporary && !c.store.isCache()
	c.write(&pebble.WriteOptions{Sync: synced})
	if c.err == nil && synced {
		c.err = c.store.writeCommitMarker(serial)
	}
	for _, runs := range c.purged {
		if c.err == nil {
			c.err = runs.mergeWhole()
		}
	}
	return c.err
}

func (c *Commit) setSerial(serial uint64) {
	c.set([]byte{serialSpace}, binary.AppendUvarint(nil, serial))
}

func (c *Commit) write(options *pebble.WriteOptions) {
	if c.err == nil {
		c.err = c.store.ensureDatabase()
	}
	if c.err == nil {
		c.err = c.store.upgrade()
	}
	if c.err == nil && len(c.buffers) > 0 {
		c.err = c.writeWithRuns(options)
	} else if c.err == nil {
		c.err = c.writeChanges(options)
	}
	c.buffers = nil
	c.data, c.changes, c.ranges = c.data[:0], c.changes[:0], nil
	if c.err != nil {
		c.data, c.changes = nil, nil // the failed call may still be reading them
	} else if size := int64(cap(c.data)); options.Sync && size >= leastSpare && size <= min(mostSpare, c.store.options.Memory/32) {
		c.store.spare.Store(new(c.data))
		c.data = nil
	}
}

func (c *Commit) writeChanges(options *pebble.WriteOptions) error {
	data, changes, ranges := c.data, c.changes, c.ranges
	return c.store.guard(func() error {
		if options.Sync && len(ranges) == 0 && c.store.isBulky(data, changes) {
			return c.store.ingest(data, changes)
		}
		return c.store.write(data, changes, ranges, options)
	})
}

func sortChanges(data []byte, changes []change) {
	slices.SortFunc(changes, func(a, b change) int {
		if order := bytes.Compare(a.key(data), b.key(data)); order != 0 {
			return order
		}
		return cmp.Compare(a.start, b.start)
	})
}

func (s *Store) write(data []byte, changes []change, ranges [][]byte, options *pebble.WriteOptions) error {
	// Pebble takes sorted keys about three times as fast.
	sortChanges(data, changes)
	batch := s.db.NewBatchWithSize(len(data) + 8*len(changes) + 64)
	// Adding to a batch that is not indexed cannot fail.
	for _, prefix := range ranges {
		_ = batch.DeleteRange(prefix, after(prefix), nil)
	}
	for _, ch := range changes {
		if key := ch.key(data); ch.deletes {
			_ = batch.Delete(key, nil)
		} else {
			_ = batch.Set(key, data[ch.keyEnd:ch.end], nil)
		}
	}
	if err := batch.Commit(options); err != nil {
		return err
	}
	return batch.Close()
}

func noteKey(namespace, key string) []byte {
	return append(append(append([]byte{noteSpace}, namespace...), 0), key...)
}

// Notes returns the reader of a namespace's committed notes.
func (s *Store) Notes(namespace string) component.Notes { return notes{s, namespace} }

type notes struct {
	store     *Store
	namespace string
}

func (n notes) Get(key string) ([]byte, error) {
	if !n.store.hasNotes {
		return nil, nil
	}
	return n.store.get(noteKey(n.namespace, key))
}

func (n notes) List(prefix string) ([]component.Note, error) {
	if !n.store.hasNotes {
		return nil, nil
	}
	var found []component.Note
	skip := len(noteKey(n.namespace, ""))
	err := n.store.scan(noteKey(n.namespace, prefix), nil, func(key, value []byte) (bool, error) {
		found = append(found, component.Note{Key: string(key[skip:]), Value: append([]byte{}, value...)})
		return true, nil
	})
	return found, err
}
