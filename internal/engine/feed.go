package engine

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// The feed decides what each batch is: a chunk of input, a tick of the wall
// clock, a share of finishing, or the last commit.
type feed struct {
	engine  *Engine
	tickets atomic.Uint64
	turn    *turn
	awake   chan struct{}
	// spare has chunks for any worker. Where inputs are merged, one may free more than it reads.
	spare chan *chunk

	lanes    []*lane
	statuses []laneStatus
	// laneInputs only grows, so batches can share it.
	laneInputs []int
	// polling lists the lanes that have not ended, least recently read first.
	polling []*lane
	quiet   time.Duration
	// arrivals are lanes that inputs have added since the last poll.
	arrivals   []*lane
	arrivalsMu sync.Mutex

	errands errands
	// ranErrand says that the last batch was an errand's. They take turns with the inputs.
	ranErrand bool

	closings closeRequests
	// asked is the closing in the options, if any.
	asked *closeRequest
	// wasAlone says that the last batch must be done before another begins.
	wasAlone bool
	// playback is nil unless a journal takes the place of the lanes.
	playback *playback
	// isAlike says that a replay has had the closing that brings it as far on as another state.
	isAlike bool

	sealed    bool
	finishing bool
	undrained []*stepNode
	over      bool
	// deliverFirst says that the run must commit once more before its last commit.
	deliverFirst bool
}

// A lane is one source.
type lane struct {
	index, input int
	// ordinal is its place among its input's sources.
	ordinal int
	source  component.Source
	// backlog counts its chunks that have been read and not yet fully merged.
	backlog     atomic.Int32
	done, total int64
	// notesAfter is that of its last chunk, and is the sequencer's.
	notesAfter func(line int64) []component.Note
}

type laneStatus uint8

const (
	behind laneStatus = iota // may have unread records
	caughtUp
	ended
)

// tickEvery is how often time moves while nothing arrives.
const tickEvery = 100 * time.Millisecond

func inputNamespace(kind string) string { return "input/" + kind }

func (f *feed) open(ctx context.Context, e *Engine, m *manifest) error {
	f.engine, f.turn, f.sealed = e, e.turns.new(), m.sealed()
	f.spare = make(chan *chunk, 2*e.options.Workers)
	if f.sealed && e.plan.Live && !e.options.Finish {
		e.ledger.warn("the state in %s was sealed by --finish, so live inputs are not waited for; use a new state folder", e.options.StateDir)
	}
	f.unfinish()
	if f.playback != nil {
		return nil
	}
	for i, input := range e.plan.Inputs {
		env := e.env(inputNamespace(input.Kind), input.Name, e.ledger.inputs[i])
		env.AddSource = func(source component.Source) {
			f.arrivalsMu.Lock()
			defer f.arrivalsMu.Unlock()
			f.arrivals = append(f.arrivals, &lane{input: i, source: source})
			f.wake()
		}
		sources, err := input.Open(ctx, env)
		if err != nil {
			return err
		}
		for _, source := range sources {
			f.add(&lane{input: i, source: source})
		}
	}
	return nil
}

// unfinish leaves every keyed step to be drained.
func (f *feed) unfinish() {
	f.finishing, f.undrained = false, nil
	for _, step := range f.engine.steps {
		if step.state != nil {
			step.drained.Store(false)
			f.undrained = append(f.undrained, step)
		}
	}
}

func (f *feed) hasFinished() bool { return f.finishing && len(f.undrained) == 0 }

func (f *feed) add(l *lane) {
	for _, other := range slices.Backward(f.lanes) {
		if other.input == l.input {
			l.ordinal = other.ordinal + 1
			break
		}
	}
	l.index = len(f.lanes)
	f.laneInputs = append(f.laneInputs, l.input)
	f.lanes, f.statuses, f.polling = append(f.lanes, l), append(f.statuses, behind), append(f.polling, l)
}

func (f *feed) admitArrivals() {
	f.arrivalsMu.Lock()
	defer f.arrivalsMu.Unlock()
	for _, l := range f.arrivals {
		f.add(l)
	}
	f.arrivals = nil
}

func (f *feed) wake() {
	select {
	case f.awake <- struct{}{}:
	default:
	}
}

// next fills in the worker's next batch, or reports that there is none.
func (f *feed) next(ctx context.Context, w *worker) (more bool, err error) {
	b, e := &w.batch, f.engine
	*b = batch{number: f.tickets.Add(1) - 1, statuses: b.statuses, rests: b.rests}
	if err := f.turn.take(b.number); err != nil {
		return false, err
	}
	if f.over {
		f.turn.pass()
		return false, nil
	}
	if err := e.committer.holdBack(); err != nil {
		return false, err
	}
	if f.wasAlone {
		f.wasAlone = false
		if err := e.awaitEarlier(b); err != nil {
			return false, err
		}
	}
	if err := f.choose(ctx, w); err != nil {
		return false, err
	}
	// An output may refuse records of the commit before the last, which then has their rejects.
	if f.over && f.deliverFirst {
		f.over, f.deliverFirst = false, false
		if err := e.committer.await(); err != nil {
			return false, err
		}
		e.committer.hurry()
	}
	b.now, b.finishing = record.TimeOf(e.options.Now()), f.finishing || f.sealed
	b.tables = f.playback.pastTables()
	b.statuses, b.quiet, b.laneInputs = append(b.statuses[:0], f.statuses...), f.quiet, f.laneInputs
	if err := e.committer.attach(b, f.over); err != nil {
		return false, err
	}
	f.turn.pass()
	return true, nil
}

func (f *feed) choose(ctx context.Context, w *worker) error {
	b, e := &w.batch, f.engine
	switch {
	case e.running.Err() != nil:
		return errAborted
	case ctx.Err() != nil && !e.durable():
		return ErrInterrupted
	case ctx.Err() != nil:
		f.over = true
		return nil
	case f.playback != nil:
		if more, err := f.playback.next(w); more || err != nil {
			return err
		}
	}
	switch replay := e.options.Replay; {
	case len(f.polling) > 0 || e.peers != nil || !f.errands.closeIfEmpty():
		return f.read(ctx, w)
	case !f.finishing && f.closings.hasNext():
		return f.closeRequested(b)
	case replay.keepsState() && !f.isAlike:
		f.isAlike = true
		return f.close(b, &closing{through: unset, like: replay.Like.manifest})
	case replay.keepsState(), e.durable() && !e.options.Finish && !f.sealed:
		f.over = true
	default:
		f.over = !f.drain(b)
	}
	return nil
}

// drain empties the keyed steps one after another, a batch's worth at a time, and reports whether any was left.
func (f *feed) drain(b *batch) bool {
	f.finishing = true
	for len(f.undrained) > 0 && f.undrained[0].drained.Load() {
		f.undrained = f.undrained[1:]
	}
	if len(f.undrained) > 0 {
		b.draining = f.undrained[0]
	}
	return b.draining != nil
}

// read gives the batch a chunk. Failing that it waits until a lane's status
// changes, a commit is due or it is time for a tick.
func (f *feed) read(ctx context.Context, w *worker) error {
	var tick <-chan time.Time
	for {
		if ran, err := f.runErrand(&w.batch); ran || err != nil {
			return err
		}
		// What came before a closing was asked for must be found by a poll that begins after.
		mustClose := f.closings.hasNext()
		if news, err := f.poll(w); news || err != nil {
			f.quiet = 0
			return err
		}
		if mustClose && !slices.Contains(f.statuses, behind) {
			return f.closeRequested(&w.batch)
		}
		if f.engine.committer.due() || f.errands.current() != nil || f.engine.peers.ready() {
			return nil
		}
		if wait := f.engine.options.Wait; wait != nil {
			f.quiet += wait()
			return nil
		}
		if tick == nil {
			tick = time.After(f.engine.committer.patience())
		}
		// Only time spent here is quiet: back-pressure and downtime are not.
		start, woken := f.engine.options.Now(), false
		f.turn.resting.Store(true)
		select {
		case <-f.awake:
			woken = true
		case <-tick:
		case <-ctx.Done():
		}
		f.turn.resting.Store(false)
		if !slices.Contains(f.statuses, behind) && !f.engine.committer.owesReplies() {
			f.quiet += f.engine.options.Now().Sub(start)
		}
		if !woken {
			return nil
		}
	}
}

// poll reads from the lane that the merge needs most.
func (f *feed) poll(w *worker) (news bool, err error) {
	e := f.engine
	f.admitArrivals()
	if !e.peers.mayRead() {
		return false, nil
	}
	if len(f.polling) > 1 {
		backlogs := make([]int32, len(f.lanes))
		for _, l := range f.polling {
			backlogs[l.index] = l.backlog.Load()
		}
		slices.SortStableFunc(f.polling, func(a, b *lane) int { return int(backlogs[a.index] - backlogs[b.index]) })
	}
	for i := 0; i < len(f.polling); i++ {
		l := f.polling[i]
		if int(l.backlog.Load()) > e.options.Workers {
			continue
		}
		c, status := w.spareChunk(), behind
		switch err := l.source.Read(&c.Chunk); {
		case err == nil:
			f.polling = append(slices.Delete(f.polling, i, i+1), l)
			return true, f.accept(w, l)
		case errors.Is(err, io.EOF), errors.Is(err, component.ErrCaughtUp) && (e.options.Once || f.sealed):
			status, f.polling = ended, slices.Delete(f.polling, i, i+1)
			i--
		case errors.Is(err, component.ErrCaughtUp):
			status = caughtUp
		case !errors.Is(err, component.ErrNotYet):
			return false, err
		}
		news = news || status != f.statuses[l.index]
		f.statuses[l.index] = status
	}
	return news, nil
}

func (f *feed) accept(w *worker, l *lane) error {
	e, c := f.engine, w.takeChunk()
	if f.sealed && c.Decode != nil {
		return component.Usagef("the state in %s was sealed by --finish and takes no new input; use a new state folder", e.options.StateDir)
	}
	c.lane, w.batch.chunk, f.statuses[l.index] = l, c, behind
	if c.File.Facts != nil && len(f.lanes) == 1 {
		w.batch.endedFile = c.File.Source
	}
	l.backlog.Add(1)
	e.ledger.bytesDone.Add(c.Done - l.done)
	e.ledger.bytesTotal.Add(c.Total - l.total)
	l.done, l.total = c.Done, c.Total
	e.committer.consumed(inputNamespace(e.plan.Inputs[l.input].Kind), &c.Chunk)
	return nil
}
