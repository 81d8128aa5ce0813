package engine

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/weir-stream/weir/internal/component"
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
	var actions []func() error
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
	actions := c.replies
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

// The committer decides which batches carry a commit, and has at most one in
// flight. But for start, noteChange, hurry and plead, it is used only with the feed's turn.
type committer struct {
	engine *Engine
	memory memoryWatch
	// next gathers the notes of the chunks read since the last commit.
	next     *commit
	inFlight *commit
	urgent   atomic.Bool
	changed  atomic.Bool
	batches  int
	// pleas counts those since the last commit began. Each batch then under way may add one.
	pleas atomic.Int32
	// notBefore is when the next commit is due, in Unix nanoseconds.
	notBefore atomic.Int64
	// completing is the commit that was started last.
	completing atomic.Pointer[commit]
}

const (
	// Files can be read again, so they commit seldom; a live output is waited for.
	fileInterval = 5 * time.Second
	liveInterval = 50 * time.Millisecond
	// maxChanged bounds a commit's size, and so how long stopping takes.
	maxChanged = 250_000
)

func (c *committer) pending() *commit {
	if c.next == nil {
		c.next = &commit{Commit: c.engine.store.NewCommit(), done: make(chan struct{})}
	}
	return c.next
}

// commitStart records the pipeline, and where its outputs begin, before anything is written.
func (c *committer) commitStart() error {
	first := &commit{Commit: c.engine.store.NewCommit(), storesState: true, started: time.Now()}
	first.SetNotes(engineNotes, manifestNotes(c.engine.plan, c.engine.peers != nil)...)
	for _, sink := range c.engine.sinks() {
		if err := first.addCheckpoint(sink); err != nil {
			return err
		}
	}
	return c.complete(first)
}

func (c *committer) consumed(namespace string, chunk *component.Chunk) {
	if c.engine.durable() {
		c.pending().SetNotes(namespace, chunk.Notes...)
	}
	switch {
	case chunk.Committed == nil:
	case chunk.Urgent && c.engine.durable():
		c.pending().replies = append(c.pending().replies, chunk.Committed)
	default:
		c.pending().acknowledgements = append(c.pending().acknowledgements, chunk.Committed)
	}
	if chunk.Urgent {
		c.urgent.Store(true)
	}
	c.noteChange()
}

func (c *committer) hurry() {
	c.urgent.Store(true)
	c.noteChange()
	c.engine.feed.wake()
}

// plead is hurry for a sink that holds too much.
func (c *committer) plead() {
	c.pleas.Add(1)
	c.hurry()
}

func (c *committer) noteChange() {
	if !c.changed.Load() {
		c.changed.Store(true)
	}
}

func (c *committer) busy() bool {
	if c.inFlight != nil {
		select {
		case <-c.inFlight.done:
			c.inFlight = nil
		default:
		}
	}
	return c.inFlight != nil
}

// owesReplies reports whether a sender waits for a commit that has not begun. Until
// it is answered it may hold back its records, so its silence is not idleness.
func (c *committer) owesReplies() bool { return c.next != nil && len(c.next.replies) > 0 }

// due reports whether the next batch should carry a commit.
func (c *committer) due() bool {
	return c.engine.durable() && c.changed.Load() && !c.busy() && (c.urgent.Load() || time.Now().UnixNano() >= c.notBefore.Load())
}

// patience is how long the feed may wait for input. Ticks fall on multiples
// of tickEvery, so that one wake-up of the process serves all its idle pipelines.
func (c *committer) patience() time.Duration {
	now := time.Now().UnixNano()
	untilTick := tickEvery - time.Duration(now)%tickEvery
	if c.engine.durable() && c.changed.Load() && !c.busy() {
		return min(untilTick, time.Duration(c.notBefore.Load()-now))
	}
	return untilTick
}

func (c *committer) await() error {
	if c.inFlight == nil {
		return nil
	}
	select {
	case <-c.inFlight.done:
		c.inFlight = nil
	case <-c.engine.running.Done():
	}
	return context.Cause(c.engine.running)
}

// holdBack completes a spill. No batch starts meanwhile, so the shards are at rest.
func (c *committer) holdBack() error {
	if c.inFlight == nil || !c.inFlight.spill {
		return nil
	}
	if err := c.await(); err != nil {
		return err
	}
	for _, step := range c.engine.steps {
		if step.state != nil {
			step.state.Evict()
		}
		for i := range step.loads {
			step.loads[i].held.Store(0)
		}
	}
	c.memory.spilled(c.engine.options.SpillEvery == 0)
	c.engine.ledger.spills.Add(1)
	return nil
}

// attach gives a batch a commit, if it is time for one.
func (c *committer) attach(b *batch, last bool) error {
	e := c.engine
	var mostHeld, changed int64
	for _, step := range e.steps {
		for i := range step.loads {
			mostHeld, changed = max(mostHeld, step.loads[i].held.Load()), changed+step.loads[i].changed.Load()
		}
	}
	c.batches++
	every := func(n int) bool { return n > 0 && c.batches%n == 0 }
	spill := !last && mostHeld > 0 && (every(e.options.SpillEvery) || mostHeld > state.MaxMembers || c.memory.isOver(e.options.Memory))
	// Until a commit is done, the shards' figures may be from before it.
	tooLarge := changed > 2*maxChanged || changed > maxChanged && !c.busy() || int(c.pleas.Load()) > 2*e.options.Workers
	if !last && !spill && !c.due() && (!e.durable() || !tooLarge && !every(e.options.CommitEvery)) {
		return nil
	}
	if err := c.await(); err != nil {
		return err
	}
	b.commit, c.next = c.pending(), nil
	b.commit.spill, b.commit.last, b.commit.started = spill, last, time.Now()
	b.commit.storesState, b.commit.coversSinks = e.durable() || spill, e.durable() || last
	if b.finishing {
		b.commit.SetNotes(engineNotes, component.Note{Key: sealedNote, Value: []byte{1}})
	}
	c.inFlight = b.commit
	c.urgent.Store(false)
	c.pleas.Store(0)
	c.changed.Store(false)
	return nil
}

// start completes, in the background, a commit whose batch is done.
func (c *committer) start(commit *commit) {
	c.completing.Store(commit)
	go func() {
		defer c.engine.feed.wake()
		defer close(commit.done)
		c.engine.attempt(func() error { return c.complete(commit) })
	}()
}

func (c *committer) complete(commit *commit) error {
	e := c.engine
	if err := context.Cause(e.running); err != nil {
		return err
	}
	if err := commit.store(); err != nil {
		return err
	}
	storing := time.Since(commit.started)
	if err := commit.announce(); err != nil {
		return err
	}
	if err := commit.deleteSpent(e.store); err != nil {
		return err
	}
	// Under load, storing takes no more than about a fifth of the time. Waiting for a server is not load.
	took, interval := time.Since(commit.started), fileInterval
	if e.plan.Live {
		interval = min(max(liveInterval, 5*storing)-took, fileInterval)
	}
	c.notBefore.Store(time.Now().Add(interval).UnixNano())
	if e.durable() {
		e.ledger.committed(e.steps, took, commit.last && e.feed.finishing && len(e.feed.undrained) == 0)
	}
	return nil
}

// wait returns once no commit is being completed. The workers have ended.
func (c *committer) wait() {
	if commit := c.completing.Load(); commit != nil {
		<-commit.done
	}
}
