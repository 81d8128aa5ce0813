package engine

import (
	"errors"
	"io"
	"slices"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/journal"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/state"
)

// A Replay makes a one-shot run go over input that has been read before.
type Replay struct {
	// Journal, if set, takes the place of the inputs and the wall clock.
	Journal *journal.Journal
	// PastTables has the steps use the journal's tables.
	PastTables bool
	// Revised says that the pipeline is not meant to be the one that ran.
	Revised bool
	// Amender may be nil.
	Amender Amender
	// Number, if set, is given each batch's records before any step is. In the order of all input, from 0, they and
	// the faulty ones go from first up to end, and that of Tick t is first+t-1. Workers call it at the same time.
	Number func(first, end int64, records []*record.Record)

	// Like, if set, has the run end as far on as that state is, in place of finishing. Done is then lent the result.
	Like *Inspector
	Done func(*Replayed) error
}

// An Amender fits a journal's mended rejects to a revised pipeline. Workers call it at the same time.
type Amender interface {
	// Amend may change a batch's records, of which the first has a number, or replace them with others from an arena.
	// Once awaitEarlier returns, the rejects of all earlier batches have been noted.
	Amend(first int64, records []*record.Record, arena *record.Arena, awaitEarlier func() error) error
	NoteRejects(rows []*record.Record)
}

func (r *Replay) noteRejects(rows []*record.Record) {
	if r != nil && r.Amender != nil {
		r.Amender.NoteRejects(rows)
	}
}

func (r *Replay) hasJournal() bool { return r != nil && r.Journal != nil }
func (r *Replay) keepsState() bool { return r != nil && r.Like != nil }

// mustBeAsItWas is false where a field that no record has may be a slip.
func (r *Replay) mustBeAsItWas() bool { return r.hasJournal() && !r.Revised }

// A playback is the feed's side of a replay of a journal.
type playback struct {
	*Replay
	engine *Engine
	reader *journal.Reader
	run    *replayedRun
	// rows has each of the journal's tables as it is at this point, and tables what the steps make of them.
	rows   map[journal.TableName][]byte
	tables tableVersions
	// draining says that the steps are being finished before the journal goes on.
	draining, ended bool
	// fromSnapshot has the steps that began with state from before the journal.
	fromSnapshot []string
}

// A replayedRun is a run in the journal, in the terms of the pipeline that replays it.
type replayedRun struct {
	*journal.Run
	// inputs has the pipeline's input for each of the run's.
	inputs []int
	// standsIn says that files took the place of all the inputs.
	standsIn bool
	// plan is the pipeline with inputs that are as live as the run's were.
	plan *pipeline.Pipeline
}

func (r *replayedRun) resumes() bool {
	return slices.ContainsFunc(r.Inputs, func(input journal.Input) bool { return input.Resumes })
}

func (p *playback) pastTables() tableVersions {
	if p == nil {
		return nil
	}
	return p.tables
}

// standsStill reports whether the wall clock does nothing in a batch. In a replay it does only what the journal says.
func (b *batch) standsStill(e *Engine) bool {
	return b.finishing || b.replayed == nil && e.feed.playback != nil
}

// prepare readies a batch that has been sequenced for the steps.
func (r *Replay) prepare(w *worker) {
	if r == nil {
		return
	}
	end := w.batch.first + int64(len(w.records)+len(w.faulty))
	if w.batch.hasForgotten {
		w.records, w.faulty = slices.DeleteFunc(w.records, isForgotten), slices.DeleteFunc(w.faulty, isForgotten)
	}
	if r.Like != nil {
		limit, _, _ := r.Like.Reached("") // a damaged one is unset
		holdAt(limit, w.records, &w.marks)
	}
	if r.Number != nil {
		r.Number(w.batch.first, end, w.records)
	}
}

// holdAt keeps a batch's watermark from passing a limit, and so from closing windows whose rows have not been sent.
func holdAt(limit record.Time, records []*record.Record, m *marks) {
	if m.final() <= limit {
		return
	}
	for _, r := range records {
		r.Watermark = min(r.Watermark, limit)
	}
	first := slices.IndexFunc(m.changes, func(change mark) bool { return change.watermark >= limit })
	m.changes[first].watermark, m.changes = limit, m.changes[:first+1]
}

// openScratch gives a replay a state of its own, as it was at the journal's start.
func (e *Engine) openScratch(options state.Options) (err error) {
	if e.store, err = state.Scratch(options); err != nil || !e.options.Replay.hasJournal() {
		return err
	}
	j := e.options.Replay.Journal
	p := &playback{Replay: e.options.Replay, engine: e, reader: j.NewReader(), rows: map[journal.TableName][]byte{}}
	e.feed.playback = p
	e.ledger.bytesTotal.Store(j.Size())
	if err := e.store.Load(j.Snapshot()); err != nil {
		return err
	}
	m, err := readManifest(e.store)
	if err != nil {
		return err
	}
	commit := e.store.NewCommit()
	for _, name := range m.stepNames() {
		if len(m.differences(e.plan, name)) == 0 {
			p.fromSnapshot = append(p.fromSnapshot, name)
			continue
		}
		commit.DeleteStep(name)
		commit.SetNotes(engineNotes, component.Note{Key: stepNote + name})
	}
	for _, step := range e.plan.Steps {
		if step.Keyed != nil && j.Before() != unset && !slices.Contains(p.fromSnapshot, step.Name) {
			e.ledger.warn("%s has nothing from before the journal's start, at %s, since it was not there then as it is now", step.Name, j.Before())
		}
	}
	return commit.Apply()
}

// next makes the batch the journal's next, or reports that there is none.
func (p *playback) next(w *worker) (more bool, err error) {
	b, e, it := &w.batch, p.engine, &w.item
	f := &e.feed
	for !p.ended {
		if p.draining {
			p.draining = f.drain(b)
			if p.draining {
				return true, nil
			}
			if err := e.awaitEarlier(b); err != nil {
				return false, err
			}
			f.unfinish()
		}
		err := p.reader.Next(it)
		e.ledger.bytesDone.Store(p.reader.Done)
		switch {
		case errors.Is(err, io.EOF):
			p.ended, err = true, nil
		case err != nil:
		case it.Kind == journal.OfRun:
			err = p.beginRun(it)
		case it.Kind == journal.OfTable:
			err = p.takeTable(it)
		case it.Kind == journal.OfFinish:
			p.draining = true
		case p.run == nil:
			err = record.ErrDamaged
		case it.Kind == journal.OfClosing:
			b.replayed = p.run
			return true, f.close(b, new(closing))
		default:
			b.replayed = p.run
			return true, nil
		}
		if err != nil {
			return false, err
		}
	}
	return false, nil
}

func (p *playback) beginRun(it *journal.Item) error {
	stored, err := it.Run()
	if err != nil || stored.Continues && p.run != nil {
		return err
	}
	e, plan := p.engine, *p.engine.plan
	if !p.Revised && stored.Steps != e.plan.Digest() {
		e.ledger.warn("some of the journal was first run through other steps than these, so its rows may differ from those that were sent")
	}
	run := &replayedRun{Run: stored, plan: &plan}
	plan.Inputs, plan.Live = slices.Clone(plan.Inputs), false
	for i, input := range stored.Inputs {
		own := -1
		for j := range plan.Inputs {
			if e.inputLabel(j) == input.Name {
				own = j
			}
		}
		switch {
		case own >= 0:
		case len(stored.Inputs) == 1 || len(plan.Inputs) == 1:
			own, run.standsIn = 0, true
		case len(stored.Inputs) == len(plan.Inputs):
			own = i
		default:
			return component.Usagef("the journal has records of the input %q, and the pipeline has none of that name; give one of its inputs that `name`", input.Name)
		}
		run.inputs = append(run.inputs, own)
		plan.Inputs[own].Live, plan.Inputs[own].Broker, plan.Live = input.Live, input.Broker, plan.Live || input.Live
	}
	p.run = run
	return nil
}

func (p *playback) takeTable(it *journal.Item) error {
	if !p.PastTables {
		return nil
	}
	t, err := it.Table()
	if err != nil {
		return err
	}
	e, rows := p.engine, t.After(p.rows[t.TableName])
	p.rows[t.TableName] = rows
	for i, step := range e.plan.Steps {
		if step.Table == nil || !p.isTableOf(&step, t.TableName) {
			continue
		}
		version, err := step.Table.Restore(rows)
		if err != nil {
			return component.Usagef("step %s cannot use %s as the journal has it: %v; to use a table as it is now, give its file a new name", step.Name, t.Source, err)
		}
		p.tables = p.tables.with(e, i, version)
	}
	return nil
}

// isTableOf reports whether one of the journal's tables is an earlier version of a step's. Steps may
// have been renamed since, or have moved on to other files. One that the journal has not seen has no past.
func (p *playback) isTableOf(step *pipeline.Step, past journal.TableName) bool {
	reads := func(other pipeline.Step) bool { return other.Table != nil && other.Table.Source == past.Source }
	steps := p.engine.plan.Steps
	if step.Table.Source == past.Source {
		return step.Name == past.Step || !slices.ContainsFunc(steps, func(other pipeline.Step) bool { return other.Name == past.Step && reads(other) })
	}
	isKnown := slices.ContainsFunc(p.Journal.Tables, func(t journal.TableExtent) bool { return t.Source == step.Table.Source })
	return isKnown && step.Name == past.Step && !slices.ContainsFunc(steps, reads)
}

// decodeReplayed gives the batch what the journal has of it.
func (w *worker) decodeReplayed() error {
	b, e, c := &w.batch, w.engine, w.spareChunk()
	run, stored := b.replayed, &w.journaled
	c.Arena.Reset()
	c.Records, c.Lines = c.Records[:0], w.lines
	if err := w.item.Batch(stored, &c.Decoded); err != nil {
		return err
	}
	if len(stored.Rests) != len(run.inputs) {
		return record.ErrDamaged
	}
	b.now, b.quiet, w.ordered = stored.Now, stored.Quiet, c.Records
	b.rests = append(b.rests[:0], make([]inputRest, len(e.plan.Inputs))...)
	for i, rest := range stored.Rests {
		b.rests[run.inputs[i]] = inputRest{over: rest.Over, endedAt: rest.EndedAt, quiet: rest.Quiet}
	}
	if b.closing != nil {
		b.closing.through = stored.Through
	}
	w.placeReplayed(c.Records, run)
	if amender := e.options.Replay.Amender; amender != nil {
		if err := amender.Amend(w.item.First, c.Records, c.Arena, func() error { return e.awaitEarlier(b) }); err != nil {
			return err
		}
	}
	b.hasForgotten = slices.ContainsFunc(c.Records, isForgotten)
	return nil
}

// placeReplayed gives records the pipeline's numbers for their inputs, and the times that the journal did not keep.
func (w *worker) placeReplayed(records []*record.Record, run *replayedRun) {
	// From first on, the records are of one input, and have yet to be read for their times.
	first := 0
	readUpTo := func(end int) {
		if unread := records[first:end]; len(unread) > 0 {
			times, now := &w.times[unread[0].Input], w.batch.now
			times.Place(unread, now, func(r *record.Record) { r.Time, r.Fault = times.read(r, now) })
		}
		first = end
	}
	for i, r := range records {
		input := &run.Inputs[r.Input]
		r.Input = uint16(run.inputs[r.Input])
		if r.Input != records[first].Input {
			readUpTo(i)
		}
		switch field := w.times[r.Input].Field; {
		case r.Fault != nil || journal.Reenters(r):
		case journal.KeepsTime(r, input) && (field == nil || field.Name() == input.Time):
		case field == nil:
			r.Time = w.batch.now
		default:
			continue
		}
		readUpTo(i)
		first++
	}
	readUpTo(len(records))
}

func isForgotten(r *record.Record) bool { return r.Origin == journal.Forgotten }

// restart is what the end of one run and the start of another do to a clock. inputs are those that it would wait for.
func (c *clock) restart(e *Engine, run *replayedRun, inputs []int) error {
	inputs = slices.DeleteFunc(inputs, func(i int) bool { return run.standsIn || !slices.Contains(run.inputs, i) })
	stored := c.note().Value
	c.plan, c.idleFrom = run.plan, unset
	c.waitFor(e, inputs)
	if c.latest == unset {
		return nil
	}
	return c.restore(stored, run.Inputs[0].Resumes)
}

// beginReplayed does for a journal's batch what the lanes do for any other.
func (s *sequencer) beginReplayed(b *batch) error {
	if b.replayed != s.replaying {
		s.replaying = b.replayed
		clear(s.rests)
		if err := s.clock.restart(s.engine, b.replayed, s.engine.timedInputs()); err != nil {
			return err
		}
		b.restarts = true
	}
	s.releaseEnded(b, 0)
	return nil
}

func (s *sequencer) releaseEnded(b *batch, tick int32) (nextEnd int32) {
	nextEnd = 1<<31 - 1
	for i, rest := range b.rests {
		switch {
		case !rest.over || s.rests[i].over:
		case rest.endedAt <= tick:
			s.rests[i].over = true
			s.clock.release(i)
		default:
			nextEnd = min(nextEnd, rest.endedAt)
		}
	}
	return nextEnd
}

// stampReplayed takes records that are already merged.
func (s *sequencer) stampReplayed(w *worker) {
	b, records := &w.batch, w.ordered
	if w.journaled.Resubmitted {
		s.stampResubmitted(w)
		return
	}
	for start := 0; ; {
		limit := min(int(s.releaseEnded(b, int32(start))), len(records))
		if start == len(records) {
			return
		}
		input, end := records[start].Input, limit
		if len(b.rests) > 1 {
			for end = start + 1; end < limit && records[end].Input == input; {
				end++
			}
		}
		s.stamp(w, records[start:end], int(input))
		start = end
	}
}
