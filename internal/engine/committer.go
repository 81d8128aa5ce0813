package engine

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/state"
)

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
	// The next commit is due at dueAtRest if the inputs are caught up, and else at dueUnderLoad. Both are in Unix nanoseconds.
	dueAtRest, dueUnderLoad atomic.Int64
	// completing is the commit that was started last.
	completing atomic.Pointer[commit]
}

const (
	// Files can be read again, so they commit seldom; a live output is waited for.
	fileInterval = 5 * time.Second
	liveInterval = 50 * time.Millisecond
	// maxChanged bounds a commit's size, and so how long stopping takes.
	maxChanged = 250_000
	// A small budget lowers that bound as far as minChanged, since a commit is in memory whole.
	memoryPerChange, minChanged = 5000, 50_000
)

func (c *committer) pending() *commit {
	if c.next == nil {
		c.next = &commit{Commit: c.engine.store.NewCommit(), done: make(chan struct{})}
	}
	return c.next
}

// commitStart records the pipeline, and where its outputs begin, before anything is written.
func (c *committer) commitStart(m *manifest) error {
	first := &commit{Commit: c.engine.store.NewCommit(), storesState: true, started: time.Now()}
	first.SetNotes(engineNotes, manifestNotes(c.engine.steps, c.engine.peers != nil)...)
	if c.engine.peers == nil {
		first.SetNotes(engineNotes, m.digestNotes(c.engine.plan)...)
	}
	c.engine.book.handOver(first)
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
	return c.engine.durable() && c.changed.Load() && !c.busy() && (c.urgent.Load() || time.Now().UnixNano() >= c.dueAt())
}

func (c *committer) dueAt() int64 {
	if slices.Contains(c.engine.feed.statuses, behind) {
		return c.dueUnderLoad.Load()
	}
	return c.dueAtRest.Load()
}

// patience is how long the feed may wait for input. Ticks fall on multiples
// of their interval, as the ends of windows do, and so that one wake-up serves all of a process's idle runs.
func (c *committer) patience() time.Duration {
	const dozeAfter, dozingTick = 3 * time.Second, 500 * time.Millisecond
	now, every := time.Now().UnixNano(), tickEvery
	if c.engine.options.Dozes && c.engine.feed.quiet >= dozeAfter {
		every = dozingTick
	}
	untilTick := every - time.Duration(now)%every
	if c.engine.durable() && c.changed.Load() && !c.busy() {
		return min(untilTick, time.Duration(c.dueAt()-now))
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
	spill := !last && mostHeld > 0 && (every(e.options.SpillEvery) || mostHeld > state.MaxMembers || c.memory.isOver(e.options.Allowance()))
	// Until a commit is done, the shards' figures may be from before it.
	mostChanged := min(max(e.options.Memory/memoryPerChange, minChanged), maxChanged)
	tooLarge := changed > 2*mostChanged || changed > mostChanged && !c.busy() || int(c.pleas.Load()) > 2*e.options.Workers
	if !last && !spill && !c.due() && (!e.durable() || !tooLarge && !every(e.options.CommitEvery)) {
		return nil
	}
	if err := c.await(); err != nil {
		return err
	}
	b.commit, c.next = c.pending(), nil
	b.commit.spill, b.commit.last, b.commit.started = spill, last, time.Now()
	b.commit.storesState, b.commit.coversSinks = e.durable() || spill || last && e.options.Replay.keepsState(), e.durable() || last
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
	if commit.last && !e.durable() && !e.options.Replay.mustBeAsItWas() {
		if err := e.plan.FieldMistakes(); err != nil {
			return err
		}
	}
	if err := commit.store(); err != nil {
		return err
	}
	e.ledger.stored(commit)
	storing := time.Since(commit.started)
	if err := commit.announce(); err != nil {
		return err
	}
	if err := commit.deleteSpent(e.store); err != nil {
		return err
	}
	took := time.Since(commit.started)
	atRest, underLoad := took+fileInterval, took+fileInterval
	if e.plan.Live {
		// With input waiting, storing takes about a fifth of the time at most. With none,
		// putting off a commit would only turn one slow write into a longer delay.
		atRest, underLoad = liveInterval, min(max(liveInterval, 5*storing), underLoad)
	}
	c.dueAtRest.Store(commit.started.Add(atRest).UnixNano())
	c.dueUnderLoad.Store(commit.started.Add(underLoad).UnixNano())
	if e.durable() {
		e.ledger.committed(e.steps, took, commit.last && e.feed.hasFinished())
	}
	return nil
}

// wait returns once no commit is being completed. The workers have ended.
func (c *committer) wait() {
	if commit := c.completing.Load(); commit != nil {
		<-commit.done
	}
}
