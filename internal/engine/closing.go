package engine

import (
	"context"
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
)

// A closing is a batch that ends a period. It raises every clock to the period's end, and gives each keyed
// step a floor under its watermark, which the lag of earlier steps cannot lower. No other batch runs alongside it.
type closing struct {
	through record.Time
	// like, if set, is a state whose watermarks and floors are to be reached.
	like *manifest
}

// floorNote is among the engine's notes.
const floorNote = "floor/" // a step's name

// ParseTime reads a time that the user gives for a pipeline: as its records have them, or in any unambiguous spelling.
func ParseTime(plan *pipeline.Pipeline, text string) (record.Time, error) {
	format := plan.Timing.Format()
	for i := 0; plan.Timing.Field == nil && i < len(plan.Steps); i++ {
		if retime := plan.Steps[i].Retime; retime != nil {
			format = retime.Format()
		}
	}
	t, err := record.TimeFormat{Zone: format.Zone}.Parse(record.Text(text))
	if err != nil {
		t, err = format.Parse(record.Text(text))
	}
	if err != nil || t == record.EndOfTime {
		return 0, component.Usagef("%q is not a time; write one such as 2026-04-01 or 2026-04-01T00:00:00Z", text)
	}
	return t, nil
}

// A closeRequest waits for the input at hand to be read.
type closeRequest struct {
	through record.Time
	done    chan struct{}
	err     error
}

type closeRequests struct {
	mu sync.Mutex
	// waiting holds them until they are committed. The first begun of them have had their batches.
	waiting []*closeRequest
	begun   int
	over    bool
}

// CloseThrough closes every window that ends by a time, once the input at hand is read, and returns when the
// rows are published. It may be called from any goroutine. If the run ends first, the result is ErrNotOpen.
func (e *Engine) CloseThrough(ctx context.Context, through record.Time) error {
	if !e.durable() || e.peers != nil {
		return component.Usagef("only a pipeline that has a state folder of its own can be closed through a time")
	}
	request := e.feed.closings.add(through)
	e.feed.wake()
	select {
	case <-request.done:
		return request.err
	case <-ctx.Done():
		e.feed.closings.withdraw(request)
		return ctx.Err()
	}
}

// Unclosed says why a run that has ended did not do what Options.CloseThrough asked: a refusal, or else ErrNotOpen. It is nil if it did.
func (e *Engine) Unclosed() error {
	if e.feed.asked == nil {
		return nil
	}
	return e.feed.asked.err
}

func (l *closeRequests) add(through record.Time) *closeRequest {
	l.mu.Lock()
	defer l.mu.Unlock()
	request := &closeRequest{through: through, done: make(chan struct{}), err: ErrNotOpen}
	if l.over {
		close(request.done)
	} else {
		l.waiting = append(l.waiting, request)
	}
	return request
}

// withdraw does nothing once the request has had its batch.
func (l *closeRequests) withdraw(request *closeRequest) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.Index(l.waiting, request); i >= l.begun {
		l.waiting = slices.Delete(l.waiting, i, i+1)
	}
}

func (l *closeRequests) hasNext() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.begun < len(l.waiting)
}

// next returns the first that has had no batch, or nil.
func (l *closeRequests) next() *closeRequest {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.begun == len(l.waiting) {
		return nil
	}
	l.begun++
	return l.waiting[l.begun-1]
}

// refuse ends the request that next has just returned.
func (l *closeRequests) refuse(why error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.begun--
	l.waiting[l.begun].err = why
	close(l.waiting[l.begun].done)
	l.waiting = slices.Delete(l.waiting, l.begun, l.begun+1)
}

func (l *closeRequests) completeFirst() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting[0].err = nil
	close(l.waiting[0].done)
	l.waiting, l.begun = l.waiting[1:], l.begun-1
	return nil
}

// abandon ends those that are left at the end of a run.
func (l *closeRequests) abandon() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, request := range l.waiting {
		close(request.done)
	}
	l.waiting, l.begun, l.over = nil, 0, true
}

// closeRequested makes the batch the closing that was asked for first, and has it carry a commit.
func (f *feed) closeRequested(b *batch) error {
	e, request := f.engine, f.closings.next()
	if request == nil {
		return nil
	}
	if err := e.awaitEarlier(b); err != nil {
		return err
	}
	if err := e.checkClosing(request.through); err != nil {
		f.closings.refuse(err)
		return nil
	}
	if err := f.close(b, &closing{through: request.through}); err != nil {
		return err
	}
	if err := e.committer.await(); err != nil {
		return err
	}
	commit := e.committer.pending()
	commit.acknowledgements = append(commit.acknowledgements, f.closings.completeFirst)
	e.committer.hurry()
	return nil
}

// furthestClosing lets the present month be closed early.
const furthestClosing = 32 * 24 * time.Hour

// checkClosing refuses a time that must be a slip, since a closing cannot be undone. No batch may be in progress.
func (e *Engine) checkClosing(through record.Time) error {
	now := record.TimeOf(e.options.Now())
	reached := now
	for _, c := range *e.sequencer.clocks.Load() {
		reached = max(reached, c.trusted)
	}
	if through > reached.Add(furthestClosing) {
		return component.Usagef("%s is over 32 days past both the clock and the stream's time, and all records until then would be late; "+
			"nothing was closed. Check the time or, if there will be no more input, finish the run instead", through)
	}
	if through > now {
		e.ledger.warn("the state is closed through %s, which is still to come; records from before then will be late", through)
	}
	return nil
}

func (f *feed) close(b *batch, c *closing) error {
	b.closing, f.wasAlone = c, true
	return f.engine.awaitEarlier(b)
}

// awaitEarlier returns once every batch before b has been through all steps.
func (e *Engine) awaitEarlier(b *batch) error { return e.entering.take(b.number) }

// raise is a clock's part in a closing.
func (c *closing) raise(k *clock) {
	k.watermark = max(k.watermark, c.through)
	if c.like != nil {
		stored, _, _ := c.like.stoppedAt(k.name[len(clockNote):]) // a damaged one is unset
		k.watermark = max(k.watermark, stored)
	}
}

// floorOf returns a step's floor. latest is the greatest time of its stream.
//
// A step that waits beyond a record's time, as for a session's gap, must go that much further, or its results would come too late. So must
// one that holds records for the rows of a span, though only as far as those that it has, since what is before its floor is late for it.
func (c *closing) floorOf(plan *pipeline.Pipeline, index int, latest record.Time) record.Time {
	step := &plan.Steps[index]
	if c.like != nil {
		return c.like.floorOf(step.Name)
	}
	least := c.through.Add(step.Lag)
	if step.ContinuesSpans {
		least = c.through
	}
	return max(least, min(c.through.Add(lagFrom(plan, index)), latest.Add(1)))
}

// lagFrom is how far a step's watermark must pass a time, for all that is before that time to reach later steps.
func lagFrom(plan *pipeline.Pipeline, index int) time.Duration {
	step, later := &plan.Steps[index], time.Duration(0)
	if step.Merges || step.Retime != nil {
		return step.Lag
	}
	for i := index + 1; i < len(plan.Steps); i++ {
		if slices.ContainsFunc(plan.Steps[i].From.Streams, func(s pipeline.Stream) bool { return s.Step == index }) {
			later = max(later, lagFrom(plan, i))
		}
	}
	return time.Duration(record.Time(step.Lag).Add(later))
}

func (m *manifest) floorOf(step string) record.Time {
	stored := m.notes[floorNote+step]
	if stored == nil || m.steps[step] == nil {
		return unset
	}
	return record.NewReader(stored).Time()
}

// closingTick is that at which a step is closed, after all that earlier steps emit.
func closingTick(step int) int32 { return int32(step + 1) }

// A floorStage keeps the watermark of a keyed step from being under its floor.
type floorStage struct {
	plan  *pipeline.Pipeline
	index int
	node  *stepNode
	next  stage

	arena   *record.Arena
	records []*record.Record
	marks   marks
}

func (s *floorStage) push(b *batch, p part) error {
	floor := s.node.floor
	if b.closing == nil && (floor == unset || floor <= p.marks.changes[0].watermark) {
		return s.next.push(b, p)
	}
	s.arena.Reset()
	s.records, s.marks.latest, s.marks.order = s.records[:0], p.marks.latest, p.marks.order
	for _, r := range p.records {
		if r.Watermark < floor {
			r = s.arena.Copy(r)
			r.Watermark = floor
		}
		s.records = append(s.records, r)
	}
	s.marks.start(max(floor, p.marks.changes[0].watermark))
	for _, m := range p.marks.changes {
		s.marks.advance(m.tick, m.watermark)
	}
	if b.closing != nil && p.last {
		s.raise(b)
	}
	p.records, p.marks = s.records, &s.marks
	return s.next.push(b, p)
}

func (s *floorStage) raise(b *batch) {
	node := s.node
	node.floor = max(node.floor, b.closing.floorOf(s.plan, s.index, s.marks.latest))
	s.marks.advance(closingTick(s.index), node.floor)
	if b.commit != nil {
		b.commit.SetNotes(engineNotes, node.floorNote())
	}
}

func (n *stepNode) floorNote() component.Note {
	return component.Note{Key: floorNote + n.Name, Value: binary.AppendVarint(nil, int64(n.floor))}
}
