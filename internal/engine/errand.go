package engine

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/state"
)

// An Errand resubmits or dismisses rejects. It is about Rows if there are any, else IDs, and else those that the filter picks.
type Errand struct {
	Dismiss bool
	// Rows are mended rows, each on one line and with its id.
	Rows [][]byte
	IDs  []string
	RejectFilter
}

// An Outcome is what an errand did.
type Outcome struct {
	Resubmitted   int64 `json:"resubmitted" doc:"Rejects that entered the pipeline again."`
	RejectedAgain int64 `json:"rejected_again" doc:"The rejects that those then gave, where they entered or at a later step. They are open."`
	Dismissed     int64 `json:"dismissed"`
	NotOpen       int64 `json:"not_open" doc:"Those that were passed over, as they had already been dealt with or are unknown."`
	Incomplete    int64 `json:"incomplete" doc:"Those that stay open because their rows lack part of the record, which must be edited."`
}

// A RowReader decodes rows of rejects, to one record each, as one of the pipeline's inputs would.
type RowReader func(input int, rows []byte, into *component.Decoded) error

// A Trip is an errand on its way through a run.
type Trip struct {
	Errand
	read RowReader
	// These go with the feed's turn.
	cursor uint64
	picked [][]byte
	seen   map[string]bool
	isLast bool

	mu      sync.Mutex
	outcome Outcome
	done    chan struct{}
	err     error
}

func (t *Trip) count(figure *int64, n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	*figure += int64(n)
}

// Wait returns once all that the errand did is committed. If the run ends first, with ErrNotOpen, some of it may be.
func (t *Trip) Wait(ctx context.Context) (Outcome, error) {
	select {
	case <-t.done:
		return t.outcome, t.err
	case <-ctx.Done():
		return Outcome{}, ctx.Err()
	}
}

// pick refills picked, which may stay empty.
func (t *Trip) pick(store *state.Store) error {
	const most = 1000
	switch {
	case len(t.Rows) > 0:
		n := min(len(t.Rows), most)
		t.picked, t.Rows = t.Rows[:n], t.Rows[n:]
		t.isLast = len(t.Rows) == 0
	case len(t.IDs) > 0:
		for size := 0; len(t.IDs) > 0 && size < maxPageBytes; t.IDs = t.IDs[1:] {
			row, err := findReject(store, t.IDs[0])
			if err != nil {
				return err
			}
			t.pickQueued(row)
			size += len(row)
		}
		t.isLast = len(t.IDs) == 0
	default:
		page, err := pageOfRejects(context.Background(), store, RejectQuery{RejectFilter: t.RejectFilter, OldestFirst: true, Cursor: t.cursor, Limit: most})
		for _, row := range page.Rows {
			t.pickQueued(row)
		}
		t.Through, t.cursor, t.isLast = page.Through, page.Next, page.Next == 0
		return err
	}
	return nil
}

func (t *Trip) pickQueued(row []byte) {
	switch {
	case row == nil:
		t.count(&t.outcome.NotOpen, 1)
	case !t.Dismiss && lacksRecord(record.JSON(row)):
		t.count(&t.outcome.Incomplete, 1)
	default:
		t.picked = append(t.picked, row)
	}
}

// lacksRecord reports whether a row's `record` is cut short, or has lost bytes that were not UTF-8.
func lacksRecord(row record.Value) bool {
	isCut := row.Member("reason").String() == string(record.TooLarge) && row.Member("record").Kind() == record.KindText
	return isCut || !row.Member("base64").IsNil()
}

// isNew is false if the errand has named a reject before.
func (t *Trip) isNew(id string) bool {
	if t.seen == nil {
		return true
	}
	was := t.seen[id]
	t.seen[id] = true
	return !was
}

func newTrip(errand Errand, read RowReader) *Trip {
	t := &Trip{Errand: errand, read: read, done: make(chan struct{})}
	if len(errand.Rows)+len(errand.IDs) > 0 {
		t.seen = map[string]bool{}
	}
	return t
}

// Dismiss does such an errand in a state that no run is using.
func (in *Inspector) Dismiss(errand Errand) (Outcome, error) {
	t := newTrip(errand, nil)
	t.Dismiss = true
	for !t.isLast {
		t.picked = nil
		if err := t.pick(in.store); err != nil || len(t.picked) == 0 {
			return t.outcome, err
		}
		err := in.editQueue(func(q *rejectQueue) (err error) {
			for _, row := range t.picked {
				if id := FirstID(idOf(row)); t.isNew(id) {
					err = errors.Join(err, q.remove(id))
					t.outcome.Dismissed++
				}
			}
			return err
		})
		if err != nil {
			return t.outcome, err
		}
	}
	return t.outcome, in.store.Tidy(true)
}

// errands is a run's line of them. One begins only when all that the one before did is committed.
type errands struct {
	mu      sync.Mutex
	waiting []*Trip
	// awaitsCommit says that the first has given all its batches.
	awaitsCommit, closed bool
}

// Submit gives an errand to a run that has a queue of rejects, and may not have begun. It returns ErrNotOpen if the run is ending.
func (e *Engine) Submit(errand Errand, read RowReader) (*Trip, error) {
	line := &e.feed.errands
	line.mu.Lock()
	defer line.mu.Unlock()
	if line.closed {
		return nil, ErrNotOpen
	}
	t := newTrip(errand, read)
	line.waiting = append(line.waiting, t)
	e.feed.wake()
	return t, nil
}

// current returns the errand that has batches to give, if there is one.
func (l *errands) current() *Trip {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.waiting) == 0 || l.awaitsCommit {
		return nil
	}
	return l.waiting[0]
}

// closeIfEmpty reports whether there are none, and there will then be no more.
func (l *errands) closeIfEmpty() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = l.closed || len(l.waiting) == 0
	return l.closed
}

// abandon ends those that are left at the end of a run.
func (l *errands) abandon() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, t := range l.waiting {
		t.err = ErrNotOpen
		close(t.done)
	}
	l.waiting, l.closed = nil, true
}

// completeAt has the first errand end with a commit.
func (l *errands) completeAt(c *commit) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.awaitsCommit = true
	c.replies = append(c.replies, func() error {
		l.mu.Lock()
		defer l.mu.Unlock()
		close(l.waiting[0].done)
		l.waiting, l.awaitsCommit = l.waiting[1:], false
		return nil
	})
}

// A leg is one batch's share of an errand.
type leg struct {
	*Trip
	// rows all enter by one input. ids has the first id of each.
	rows  [][]byte
	ids   []string
	input int
}

// runErrand gives the batch a leg, unless there is no errand or it is the inputs' turn.
func (f *feed) runErrand(b *batch) (bool, error) {
	e, t := f.engine, f.errands.current()
	if t == nil || f.ranErrand && len(f.polling) > 0 {
		f.ranErrand = false
		return false, nil
	}
	f.ranErrand = true
	if e.book.queue == nil || f.sealed && !t.Dismiss {
		t.err, t.picked, t.isLast = component.Usagef("the state is sealed, or keeps no queue of rejects"), nil, true
	}
	if len(t.picked) == 0 && !t.isLast {
		if err := t.pick(e.store); err != nil {
			return false, err
		}
	}
	b.leg = &leg{Trip: t}
	for ; len(t.picked) > 0; t.picked = t.picked[1:] {
		row := t.picked[0]
		input := inputOfReject(e.plan, row)
		if len(b.leg.rows) > 0 && input != b.leg.input {
			break
		}
		id := FirstID(idOf(row))
		isOpen, err := t.isNew(id), error(nil)
		if isOpen && !t.Dismiss {
			isOpen, err = e.book.claim(id)
		}
		if err != nil {
			return false, err
		}
		if !isOpen {
			t.count(&t.outcome.NotOpen, 1)
			continue
		}
		b.leg.rows, b.leg.ids, b.leg.input = append(b.leg.rows, row), append(b.leg.ids, id), input
	}
	e.committer.noteChange()
	if len(t.picked) == 0 && t.isLast {
		f.errands.completeAt(e.committer.pending())
		e.committer.hurry()
	}
	return true, nil
}

// inputOfReject returns the input that refused a row. Any will do for one that enters at a step.
func inputOfReject(plan *pipeline.Pipeline, row []byte) int {
	step := record.JSON(row).Member("step").String()
	return max(slices.IndexFunc(plan.Inputs, func(input pipeline.Input) bool { return input.Name == step }), 0)
}

// decodeLeg gives the worker the records of a leg, each as from where it first came.
func (w *worker) decodeLeg(l *leg) error {
	c := w.spareChunk()
	c.Arena.Reset()
	c.Records, c.Lines, w.ordered = c.Records[:0], w.lines, nil
	if l.Dismiss || len(l.rows) == 0 {
		return nil
	}
	for _, row := range l.rows {
		c.Data = append(append(c.Data, row...), '\n')
	}
	if err := l.read(l.input, c.Data, &c.Decoded); err != nil {
		return err
	}
	if len(c.Records) != len(l.rows) {
		return errors.New("internal error: resubmitted rows did not give one record each")
	}
	for i, r := range c.Records {
		row, origin := record.JSON(l.rows[i]), *r.Origin
		origin.Mends, origin.Source, r.Line = l.ids[i], "", 0
		if source := row.Member("source"); source.Kind() == record.KindText {
			origin.Source = source.String()
			r.Line, _ = strconv.ParseInt(row.Member("line").String(), 10, 64) // without one, 0 will do
		}
		r.Origin = &origin
	}
	w.place(c.Records, l.input, true)
	w.ordered = c.Records
	return nil
}

// resubmittedFigure is among an input's counts. Such records were read only once.
const resubmittedFigure = "rejects resubmitted"

// Resubmitted counts the rejects that entered again, which Read does not.
func (s Summary) Resubmitted() (n int64) {
	for _, input := range s.Inputs {
		n += input.Counts[resubmittedFigure]
	}
	return n
}

// stampResubmitted is stamp for records that are out of the stream's order, and so leave its watermark alone.
func (s *sequencer) stampResubmitted(w *worker) {
	if n := len(w.ordered); n > 0 {
		w.accounts.inputs[w.ordered[0].Input].counted.Add(resubmittedFigure, int64(n))
	}
	for i, r := range w.ordered {
		r.Tick = int32(i + 1)
		if r.Fault != nil {
			w.faulty = append(w.faulty, r)
			continue
		}
		if s.engine.plan.Inputs[r.Input].Timing.Field == nil && r.Origin.Resume == "" {
			r.Time = max(r.Time, s.clock.watermark)
		}
		r.Watermark, s.clock.latest = s.clock.watermark, max(s.clock.latest, r.Time)
		w.records = append(w.records, r)
	}
}
