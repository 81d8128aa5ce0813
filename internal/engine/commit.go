package engine

import (
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/journal"
	"github.com/weir-stream/weir/internal/state"
)

// A commit is what one batch gathers on its way through. Once the batch is
// done: outputs are synced; state, timers, the watermark and all positions are
// stored in one synced write; outputs are published; inputs are acknowledged.
// A crash before that write leaves the previous commit; after it, the next run
// publishes again. So the engine never rolls back.
type commit struct {
	*state.Commit
	// In a one-shot run, a spill stores only state and the last commit covers only sinks.
	storesState, coversSinks bool
	spill, last              bool
	// counts are the run's, up to this commit's batch, if it stores totals.
	counts *counts
	// backlogs are those of the queue of rejects, if there is one.
	backlogs map[string]Backlog

	journal     journal.Checkpoint
	checkpoints []component.Checkpoint
	// namespaces holds that of each checkpoint's notes.
	namespaces []string
	// replies are the acknowledgements for which a sender waits.
	replies, acknowledgements []func() error
	started                   time.Time
	done                      chan struct{}
}

func (c *commit) addCheckpoint(node *sinkNode) error {
	checkpoint, err := node.sink.Checkpoint(c.last)
	c.add(node.namespace(), checkpoint)
	return err
}

func (c *commit) add(namespace string, checkpoint component.Checkpoint) {
	c.SetNotes(namespace, checkpoint.Notes...)
	c.checkpoints, c.namespaces = append(c.checkpoints, checkpoint), append(c.namespaces, namespace)
}

// store makes the commit survive a crash.
func (c *commit) store() error {
	actions := []func() error{c.journal.Sync}
	for _, checkpoint := range c.checkpoints {
		actions = append(actions, checkpoint.Sync)
	}
	if c.storesState {
		actions = append(actions, c.Apply)
	}
	return callAll(actions)
}

// announce tells outputs and inputs of a stored commit.
func (c *commit) announce() error {
	actions := append([]func() error{c.journal.Publish}, c.replies...)
	for _, checkpoint := range c.checkpoints {
		actions = append(actions, checkpoint.Publish)
	}
	return callAll(append(actions, c.acknowledgements...))
}

// deleteSpent deletes the notes that were kept only in case publishing had to be repeated.
func (c *commit) deleteSpent(store *state.Store) error {
	deletions, found := store.NewCommit(), false
	for i, checkpoint := range c.checkpoints {
		if checkpoint.Spent == nil {
			continue
		}
		for _, key := range checkpoint.Spent() {
			deletions.SetNotes(c.namespaces[i], component.Note{Key: key})
			found = true
		}
	}
	if !found {
		return nil
	}
	return deletions.Apply()
}

func callAll(actions []func() error) error {
	for _, action := range actions {
		if action != nil {
			if err := action(); err != nil {
				return err
			}
		}
	}
	return nil
}
