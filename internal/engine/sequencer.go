package engine

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/weir-stream/weir/internal/record"
)

// The sequencer merges the lanes by time, and stamps each record with its tick
// and the watermark.
type sequencer struct {
	engine *Engine
	turn   *turn
	clock  *clock
	// clocks has that and every `time` step's, once they are open.
	clocks atomic.Pointer[[]*clock]
	// queues holds each lane's chunks that have records left to merge.
	queues [][]*chunk
	// passings has an entry for each input.
	passings []*passings
	// setBack lists the lanes whose stored positions are behind what they have read.
	setBack []*lane
	// rests has an entry for each input, as of the batch that began at lastBatch.
	rests     []inputRest
	lastBatch record.Time
	tables    tableVersions
	// count is that of the records so far.
	count int64
	// replaying is the run that the last batch from a journal was of.
	replaying *replayedRun
}

func (s *sequencer) open(e *Engine, m *manifest) (err error) {
	s.engine, s.turn, s.queues = e, e.turns.new(), make([][]*chunk, len(e.feed.lanes))
	s.rests, s.lastBatch = make([]inputRest, len(e.plan.Inputs)), record.TimeOf(e.options.Now())
	if s.clock, err = e.newClock("", &e.plan.Timing, e.timedInputs(), m); err != nil {
		return err
	}
	for i := range e.plan.Inputs {
		input := &e.plan.Inputs[i]
		source := input.Timing.Source
		if len(source) == 0 {
			source = e.plan.Timing.Source
		}
		s.passings = append(s.passings, e.newPassings("input "+input.Name, &input.Timing, source))
	}
	clocks := []*clock{s.clock}
	for _, step := range e.steps {
		if step.clock != nil {
			clocks = append(clocks, step.clock)
		}
	}
	s.clocks.Store(&clocks)
	return s.restoreUnmerged(m.notes[unmergedNote])
}

func (s *sequencer) sequence(w *worker) error {
	b, e := &w.batch, s.engine
	if err := s.turn.take(b.number); err != nil {
		return err
	}
	w.records, w.faulty, w.borrowed = w.records[:0], w.faulty[:0], w.borrowed[:0]
	for len(s.queues) < len(b.statuses) {
		s.queues = append(s.queues, nil)
	}
	share := math.MaxInt
	if c := b.chunk; c != nil {
		share = len(c.Records)
		c.users.Store(1)
		c.lane.notesAfter = c.NotesAfter
		s.queues[c.lane.index] = append(s.queues[c.lane.index], c)
		s.dropMerged(w, c.lane.index)
	}
	if b.replayed == nil {
		s.noteRests(b)
		s.noteEnds(b, 0)
		b.rests = append(b.rests[:0], s.rests...)
	} else if err := s.beginReplayed(b); err != nil {
		return err
	}
	s.pinTables(b)

	w.marks.start(s.clock.watermark)
	switch {
	case b.standsStill(e):
	case e.plan.Timing.Field == nil:
		s.clock.followWallClock(b.now)
	default:
		s.clock.passTime(b)
	}
	w.marks.advance(0, s.clock.watermark)
	switch {
	case b.closing != nil:
		b.closing.raise(s.clock)
		w.marks.advance(0, s.clock.watermark)
	case b.replayed != nil:
		s.stampReplayed(w)
	case b.leg != nil:
		s.stampResubmitted(w)
	default:
		for s.mergeNext(w, s.roomIn(w, share)) {
			s.noteEnds(b, int32(len(w.records)+len(w.faulty)))
		}
		copy(b.rests, s.rests)
		// Records that waited for another lane may go on long after the commit that their chunk called for.
		if b.chunk == nil && b.commit == nil && len(w.records)+len(w.faulty) > 0 {
			e.committer.noteChange()
		}
	}
	b.first, b.reached = s.count, s.clock.reached(b.now)
	s.count += int64(len(w.records) + len(w.faulty))
	s.clock.publishHolder()
	e.peers.sequence(w, s.clock)
	w.marks.latest = s.clock.latest
	e.watermark.Store(int64(s.clock.watermark))
	for _, p := range s.passings {
		if err := p.save(b.commit); err != nil {
			return err
		}
	}
	if b.commit != nil {
		b.commit.SetNotes(engineNotes, s.clock.note())
		s.saveUnmerged(b.commit)
	}
	s.turn.pass()
	return nil
}

// roomIn returns how many more records a batch should take. One chunk may free many of another lane's records
// and the next few, and a worker with a small batch would mostly wait for the one before it. So while a file is
// sure to be read next, a batch takes only its share, which is as many as were read for it.
func (s *sequencer) roomIn(w *worker, share int) int {
	if len(s.queues) != 2 || s.engine.plan.Live {
		return math.MaxInt
	}
	for lane, queue := range s.queues {
		if len(queue) == 1 && w.batch.statuses[lane] == behind {
			return share - len(w.records) - len(w.faulty)
		}
	}
	return math.MaxInt
}

// mergeNext stamps records of the lane with the earliest one, up to the next
// lane's. It reports false if there are none, or an empty lane might yet have earlier ones.
func (s *sequencer) mergeNext(w *worker, room int) bool {
	if room <= 0 {
		return false
	}
	first, second, waiting := -1, -1, 0
	firstTime, secondTime := record.EndOfTime, record.EndOfTime
	for lane, queue := range s.queues {
		if len(queue) == 0 {
			if w.batch.statuses[lane] == behind {
				return false
			}
			continue
		}
		waiting++
		switch t := s.mergeTime(queue[0].Records[queue[0].merged]); {
		case t < firstTime:
			first, firstTime, second, secondTime = lane, t, first, firstTime
		case t < secondTime:
			second, secondTime = lane, t
		}
	}
	if first < 0 {
		return false
	}
	if before := len(w.records); waiting == 2 && second >= 0 {
		s.interleave(w, [2]int{first, second}, room)
		if len(w.records) > before {
			return true
		}
	}
	c := s.queues[first][0]
	end := len(c.Records)
	if second >= 0 {
		for end = c.merged + 1; end < len(c.Records); end++ {
			if t := s.mergeTime(c.Records[end]); t > secondTime || t == secondTime && second < first {
				break
			}
		}
	}
	end = c.merged + s.passings[c.lane.input].settleRun(c.Records[c.merged:end], c.Arena, second < 0)
	w.borrow(c)
	s.stamp(w, c.Records[c.merged:end], c.lane.input)
	c.merged = end
	s.dropMerged(w, first)
	return true
}

// borrow keeps a chunk until the worker's batch is done.
func (w *worker) borrow(c *chunk) {
	if !slices.Contains(w.borrowed, c) {
		c.users.Add(1)
		w.borrowed = append(w.borrowed, c)
	}
}

// mergeTime puts first what has no time of its own, so that files without times
// are read one input after another.
func (s *sequencer) mergeTime(r *record.Record) record.Time {
	if plan := s.engine.plan; r.Fault != nil || plan.Inputs[r.Input].Timing.Field == nil && !plan.Live {
		return record.BeginningOfTime
	}
	if p := s.passings[r.Input]; p != nil {
		return p.timeOf(r)
	}
	return r.Time
}

func (s *sequencer) dropMerged(w *worker, lane int) {
	queue := s.queues[lane]
	if i := slices.IndexFunc(queue, func(c *chunk) bool { return c.merged == len(c.Records) }); i >= 0 {
		c := queue[i]
		s.queues[lane] = slices.Delete(queue, i, i+1)
		if c.lane.backlog.Add(-1) == int32(s.engine.options.Workers) {
			s.engine.feed.wake()
		}
		w.release(c)
	}
}

func (s *sequencer) stamp(w *worker, records []*record.Record, input int) {
	clock, now := s.clock, w.batch.now
	timed := s.engine.plan.Inputs[input].Timing.Field != nil
	w.accounts.inputs[input].in.Add(int64(len(records)))
	for len(records) > 0 {
		tick := int32(len(w.records) + len(w.faulty))
		if timed {
			steady := clock.observeSteady(records, tick, now, &w.marks)
			w.records, records, tick = append(w.records, records[:steady]...), records[steady:], tick+int32(steady)
			if len(records) == 0 {
				return
			}
		}
		r := records[0]
		records = records[1:]
		tick++
		r.Tick = tick
		switch {
		case r.Fault != nil:
			w.faulty = append(w.faulty, r)
			continue
		case timed:
			// Every partition of a cluster has a first record, and none should hold back the rest.
			if clock.trusted == unset && s.engine.peers != nil && len(records) > 0 && records[0].Fault == nil {
				clock.trust(min(r.Time, records[0].Time), now)
			}
			clock.observe(r, now)
			w.marks.advance(tick, clock.watermark)
		default:
			r.Time = max(r.Time, clock.watermark)
		}
		r.Watermark = clock.watermark
		w.records = append(w.records, r)
	}
}
