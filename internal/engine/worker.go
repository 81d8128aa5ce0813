package engine

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/journal"
	"github.com/weir-stream/weir/internal/record"
)

// A worker carries one batch at a time from the inputs to the outputs.
type worker struct {
	engine *Engine
	batch  batch
	lines  *record.Scanner
	spare  []*chunk
	times  []timeReader // by input

	// What the sequencer gives this worker's batch.
	records, faulty []*record.Record
	borrowed        []*chunk
	marks           marks

	// ordered holds the records of a batch that needs no merging: an errand's, or one from a journal.
	ordered []*record.Record
	// These serve to write a journal, or to read one.
	journaled journal.Batch
	encoder   journal.Encoder
	item      journal.Item

	// others are the routes for errands and replays. Each is made when it is first needed.
	usual    *route
	others   map[way]*route
	accounts accounts
	auditor  *auditor
	rejected component.Emitter
	rows     []*record.Record
}

// A chunk is input and its records. Merging can spread it over several batches.
type chunk struct {
	component.Chunk
	component.Decoded
	lane *lane
	// merged counts the records that the sequencer has taken.
	merged int
	users  atomic.Int32
}

func newWorker(e *Engine) *worker {
	w := &worker{engine: e, lines: record.NewScanner(e.plan.Schema, true)}
	w.rejected.Arena = record.NewArena(e.plan.Schema)
	for i := range e.plan.Inputs {
		w.times = append(w.times, newTimeReader(&e.plan.Inputs[i].Timing))
	}
	w.auditor, w.accounts = newAuditor(e), newAccounts(e.plan)
	w.usual = wire(e, w.auditor, w.accounts, way{resumes: e.book.admitting != nil})
	w.others = map[way]*route{}
	return w
}

// route returns the batch's. Resubmitted records are in no file's statistics.
func (w *worker) route() *route {
	b := &w.batch
	other := way{resumes: b.leg != nil}
	if run := b.replayed; run != nil {
		other = way{w.journaled.Resubmitted || run.resumes(), run.standsIn && len(b.rests) > 1}
	}
	if other == (way{}) {
		w.auditor.begin(w.records, w.faulty)
		return w.usual
	}
	w.auditor.begin(nil, nil)
	if w.others[other] == nil {
		w.others[other] = wire(w.engine, nil, w.accounts, other)
	}
	return w.others[other]
}

func (w *worker) run(ctx context.Context) error {
	e, b := w.engine, &w.batch
	for {
		if more, err := e.feed.next(ctx, w); !more {
			return err
		}
		if b.chunk != nil {
			w.decode(b.chunk)
		}
		if b.leg != nil {
			if err := w.decodeLeg(b.leg); err != nil {
				return err
			}
		}
		if b.replayed != nil {
			if err := w.decodeReplayed(); err != nil {
				return err
			}
		}
		if err := e.book.admit(b); err != nil {
			return err
		}
		if b.chunk != nil {
			w.auditor.noteChunk(b.chunk)
		}
		if err := e.sequencer.sequence(w); err != nil {
			return err
		}
		e.options.Replay.prepare(w)
		route := w.route()
		if err := pushAll(route.consumers, b, part{records: w.records, marks: &w.marks, last: true}); err != nil {
			return err
		}
		if err := w.rejectFaulty(route.rejects); err != nil {
			return err
		}
		if err := e.journal.add(w); err != nil {
			return err
		}
		if err := w.enter(b); err != nil {
			return err
		}
		if err := w.auditor.end(b, &w.marks); err != nil {
			return err
		}
		if err := e.peers.endBatch(b); err != nil {
			return err
		}
		if b.commit != nil {
			e.committer.start(b.commit)
		}
		for _, c := range w.borrowed {
			w.release(c)
		}
		e.opening.giveWay()
	}
}

func (w *worker) decode(c *chunk) {
	c.Arena.Reset()
	c.Records, c.Lines, c.merged = c.Records[:0], w.lines, 0
	if c.Decode == nil {
		return
	}
	c.Decode(c.Data, &c.Decoded)
	for _, count := range c.Counted {
		w.accounts.inputs[c.lane.input].counted.Add(count.Name, count.N)
	}
	c.Counted = c.Counted[:0]
	w.place(c.Records, c.lane.input, w.engine.plan.Inputs[c.lane.input].Resumes)
}

// place gives an input's records their times.
func (w *worker) place(records []*record.Record, input int, resumes bool) {
	times, now := &w.times[input], w.batch.now
	if len(w.times) > 1 || w.batch.replayed != nil { // or else no record has ever had another
		for _, r := range records {
			r.Input = uint16(input)
		}
	}
	placeOne := func(r *record.Record) {
		switch {
		case r.Fault != nil:
		case resumes && r.Origin.Resume != "" && reenter(w.engine.plan, r, now):
		case times.Field != nil:
			r.Time, r.Fault = times.read(r, now)
		default:
			r.Time = now
		}
	}
	switch {
	case resumes:
		for _, r := range records {
			placeOne(r)
		}
	case times.Field != nil:
		times.Place(records, now, placeOne)
	default:
		for _, r := range records {
			r.Time = now
		}
	}
}

func (w *worker) rejectFaulty(rejects stage) error {
	e := w.engine
	w.rejected.Arena.Reset()
	w.rejected.Emitted, w.rows = w.rejected.Emitted[:0], w.rows[:0]
	for _, r := range w.faulty {
		name := e.plan.Inputs[r.Input].Name
		if r.Origin != nil {
			name = cmp.Or(r.Origin.Resume, name)
		}
		reject(&w.rejected, 0, r, r.Fault, name, nil)
	}
	for i, emission := range w.rejected.Emitted {
		w.rows = append(w.rows, emission.Record)
		w.accounts.inputs[w.faulty[i].Input].add(0, nil, w.rows[i:], nil)
	}
	return rejects.push(&w.batch, part{records: w.rows, marks: &w.marks, last: true})
}

// spareChunk returns an empty chunk, which stays spare until takeChunk.
func (w *worker) spareChunk() *chunk {
	if len(w.spare) == 0 {
		select {
		case c := <-w.engine.feed.spare:
			w.spare = append(w.spare, c)
		default:
			w.spare = append(w.spare, &chunk{Decoded: component.Decoded{Arena: record.NewArena(w.engine.plan.Schema)}})
		}
	}
	c := w.spare[len(w.spare)-1]
	c.Chunk = component.Chunk{Data: c.Data[:0]}
	return c
}

func (w *worker) takeChunk() *chunk {
	c := w.spare[len(w.spare)-1]
	w.spare = w.spare[:len(w.spare)-1]
	return c
}

func (w *worker) release(c *chunk) {
	const keptChunks, keptGrowth = 2, 8
	if c.users.Add(-1) > 0 {
		return
	}
	if c.Release != nil {
		c.Release()
	}
	switch {
	case cap(c.Data) > keptGrowth*max(w.engine.options.ChunkSize, defaultChunkSize):
	case len(w.spare) < keptChunks:
		w.spare = append(w.spare, c)
	default:
		select {
		case w.engine.feed.spare <- c:
		default:
		}
	}
}
