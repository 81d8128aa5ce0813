package state

import (
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// A location says how a cell or a timer is stored.
type location uint8

const (
	absent location = iota
	loose
	inRun
)

// move stores, replaces or deletes a step's cell or timer, given its key as it is when loose.
func (c *Commit) move(step *Step, key, value []byte, was, is location) {
	const typicalValue = 32
	switch {
	case is == loose:
		c.set(key, value)
	case was == loose:
		c.delete(key, typicalValue)
	}
	if was != inRun && is != inRun {
		return
	}
	b := c.bufferOf(step.runs)
	switch {
	case is != inRun:
		value = nil
		b.growth--
	case was != inRun:
		b.growth++
	}
	b.add(key[len(step.prefix):], value)
	if c.piecemeal && int64(len(b.data)) >= max(c.store.options.Memory/16, pieceSize) {
		c.write(pebble.NoSync)
	}
}

func (c *Commit) bufferOf(runs *runSet) *runBuffer {
	for _, b := range c.buffers {
		if b.runs == runs {
			return b
		}
	}
	b := runBuffers.Get().(*runBuffer)
	b.runs, c.buffers = runs, append(c.buffers, b)
	return b
}

// writeWithRuns makes a run of each buffer, and writes the commit with the lists that add them.
func (c *Commit) writeWithRuns(options *pebble.WriteOptions) error {
	store := c.store
	added := make([]*cellRun, len(c.buffers))
	err := store.guard(func() (err error) {
		for i, b := range c.buffers {
			added[i], err = b.runs.write(c, int64(len(b.data)/2), int64(len(b.cells)), b.writeTo)
			if err != nil {
				return err
			}
			added[i].growth = b.growth
		}
		return nil
	})
	if err != nil {
		return err
	}

	store.listMu.Lock()
	defer store.listMu.Unlock()
	for _, b := range c.buffers {
		b.runs.awaitRoom()
	}
	lists := make([][]*cellRun, len(c.buffers))
	for i, b := range c.buffers {
		lists[i] = append(slices.Clip(b.runs.runs()), added[i])
		b.runs.setList(c, lists[i])
	}
	if err := c.writeChanges(options); err != nil {
		return err
	}
	for i, b := range c.buffers {
		b.runs.publish(lists[i])
		b.release()
	}
	return nil
}
