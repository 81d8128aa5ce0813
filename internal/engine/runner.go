package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/state"
)

// A runner takes one worker's part through one shard, as a series of events:
// before each record, the timers that its watermark has passed.
type runner struct {
	stage     *keyedStage
	committer *committer
	shard     *state.Shard
	turn      *turn
	operator  component.Operator
	load      *shardLoad
	context   component.Context

	batch *batch
	part  part
	items []state.Item
	next  int
	// firstSequence is the sequence number of the part's first record.
	firstSequence uint64
	// changedBefore counts the cells that awaited a commit when the part began.
	changedBefore int
	// inShortcut counts the records that the step holds outside its shards.
	inShortcut int
	// end is the watermark after the part's records.
	end record.Time
	// draining fires timers whatever the watermark: up to bound or, with none, a batch's worth.
	draining bool
	bound    *timer

	hasTurn, done bool
	piece         *piece
	spare         pieceMemory
	// ahead is set while a piece is being made on another goroutine, which then has the fields around it.
	ahead chan error

	timers    []timer
	timerKeys []byte
	passed    passing
	err       error

	// bySources says that each source has a clock, and promiseIsOwed that the last record's is yet to reach its promise.
	bySources, promiseIsOwed bool

	// The event in progress.
	source        *state.SourceClock
	active        bool
	entry         *state.Entry
	dueBefore     record.Time
	earliest      record.Time
	emittedBefore int
	timerRecord   record.Record
}

// A passing is where in a part the watermark went beyond a time, which many timers may share.
type passing struct {
	due record.Time
	// change and before are the indexes of the mark and of the first record that are past it.
	change, before int
}

const (
	// timersPerPiece keeps what a crowd of them emits in the cache.
	timersPerPiece = 2048
	// crowdOfTimers is enough of them to repay waking another core.
	crowdOfTimers = 1024
	// bytesPerChange is about what a changed cell takes until its commit is complete.
	bytesPerChange = 700
)

func (n *runner) takeTurn(b *batch) error {
	if n.hasTurn {
		return nil
	}
	err := n.turn.take(b.number)
	n.hasTurn = err == nil
	return err
}

// beginPart returns the sequence number of the part's first record.
func (n *runner) beginPart(b *batch, p part) uint64 {
	n.batch, n.part, n.end, n.inShortcut = b, p, p.end(), 0
	return n.shard.Number(len(p.records))
}

// end returns the watermark after a part's records.
func (p *part) end() record.Time {
	switch {
	case p.last:
		return p.marks.final()
	case len(p.records) > 0:
		return p.records[len(p.records)-1].Watermark
	}
	return record.BeginningOfTime
}

func (n *runner) start(b *batch, p part, draining bool, bound *timer) error {
	if err := n.takeTurn(b); err != nil {
		return err
	}
	n.firstSequence = n.beginPart(b, p)
	n.next, n.done, n.draining, n.bound = 0, false, draining, bound
	n.context.WallClock, n.context.Others = b.now, n.stage.combiner
	n.context.Finishing = draining
	if draining {
		n.context.Latest = p.marks.latest
	}
	n.passed = passing{due: component.NoTimer}
	n.changedBefore = n.shard.Changed()
	n.shard.Resolve(n.items)
	*n.piece = (piece{})
	if !draining && n.stage.hasShards() && n.shard.HasDue(crowdOfTimers, n.end) {
		n.runAhead()
		return nil
	}
	return n.nextPiece()
}

// run handles events until there are none left or the output is full.
func (n *runner) run() error {
	c := &n.context
	restart(&c.Emitter)
	n.timers, n.timerKeys = n.timers[:0], n.timerKeys[:0]
	var result error
	for r, cell, ok := n.nextEvent(nil); ok; r, cell, ok = n.nextEvent(result) {
		if r != nil {
			result = n.operator.Process(c, r, cell)
		} else {
			result = n.operator.Timer(c, cell)
		}
	}
	if n.done && n.err == nil {
		n.shard.Sweep(n.end)
	} else if len(n.timers) >= crowdOfTimers && n.err == nil {
		n.err = n.shed()
	}
	return cmp.Or(n.shard.Err(), n.err)
}

// shed frees what it can in the middle of a crowd of timers. What a durable run has changed must wait for its commit.
func (n *runner) shed() error {
	n.shard.Shed(n.next)
	k := n.stage
	if changed := int64((n.shard.Changed() - n.changedBefore) * len(k.runners)); changed*bytesPerChange > k.ceiling {
		return errCrowd(fmt.Sprintf("step %s: one move of the watermark closes more windows or sessions (over %s)", k.node.Name, humanize.Comma(changed)), k.ceiling)
	}
	return nil
}

// isFull counts timers too, since a crowd of them may emit nothing.
func (n *runner) isFull() bool { return isFull(&n.context.Emitter) || len(n.timers) >= timersPerPiece }

func (n *runner) finishPart() error {
	n.stage.out.account.add(0, nil, nil, &n.context.Emitter)
	if commit := n.batch.commit; commit != nil && commit.storesState && n.part.last {
		n.shard.Flush(commit.Commit, n.end, commit.spill)
	}
	n.load.held.Store(int64(n.shard.Held() + n.inShortcut))
	n.load.changed.Store(int64(n.shard.Changed()))
	err := n.shard.Err()
	if err == nil && n.part.last {
		n.hasTurn = false
		n.turn.pass()
	}
	return err
}

// nextEvent ends an event with its result, and begins the next: a record, or else a timer.
func (n *runner) nextEvent(result error) (*record.Record, *component.Cell, bool) {
	c, shard := &n.context, n.shard
	if n.active {
		n.active = false
		shard.Settle(n.entry, n.dueBefore, n.earliest)
		if result != nil {
			n.refuse(result)
		}
		if n.source != nil {
			n.endSourceEvent()
		}
	}
	if n.err != nil || shard.Err() != nil {
		return nil, nil, false
	}
	if n.promiseIsOwed && !n.isFull() {
		if cell := n.afterSourceRecord(); cell != nil {
			return nil, cell, true
		}
	}
	if k := n.stage; k.combiner != nil && k.combined == nil {
		n.next = shard.Absorb(n.next, k.combiner)
	}
	if n.next == len(n.items) || n.isFull() {
		cell := n.afterRecords()
		return nil, cell, cell != nil
	}
	it := &n.items[n.next]
	r, e := it.Record, it.Entry
	if shard.NextDue < r.Watermark {
		if due := shard.NextTimer(r.Watermark - 1); due != nil {
			return nil, n.beginPassedTimer(due), true
		}
	}
	watermark := r.Watermark
	if n.bySources {
		if cell := n.beginSourceTimer(it, min(r.SourceWatermark, r.Time)); cell != nil {
			return nil, cell, true
		}
		watermark = max(watermark, n.source.Watermark)
	}
	if n.stage.node.Keyed.Timers == component.Deadlines && e.Due != component.NoTimer && e.Due < r.Time {
		return nil, n.beginTimer(e, watermark, r.Watermark, r.Tick, recordSortKey(it.Index)), true
	}

	shard.Begin(n.next, r.Watermark)
	n.next++
	n.active, n.entry, n.earliest, n.emittedBefore = true, e, watermark, len(c.Emitted)
	c.Base, c.SortKey, c.Key, c.Sub, c.Now, c.Watermark = r, recordSortKey(it.Index), it.Key, it.Sub, r.Time, watermark
	n.promiseIsOwed = n.bySources && r.SourceWatermark > n.source.Watermark
	c.Index, c.Sequence = it.Index, n.firstSequence+uint64(it.Index)
	if n.part.ports != nil {
		c.Port = int(n.part.ports[it.Index])
	}
	if n.stage.combined != nil {
		c.Others = n.stage.othersOf(it.Index)
	}
	if e == nil {
		return r, nil, true
	}
	n.dueBefore = e.Due
	return r, &e.Cell, true
}

// afterRecords begins a timer that fires at the end of the part, or ends the run.
func (n *runner) afterRecords() *component.Cell {
	full := n.isFull()
	switch {
	case n.draining && n.bound == nil && full:
	case full:
		return nil
	case n.draining:
		e := n.shard.NextTimer(record.EndOfTime)
		if e != nil && (n.bound == nil || (&timer{e.Due, n.shard.RankOf(e), e.Key(), e.Sub()}).compare(n.bound) <= 0) {
			// The watermark stays put, so that nothing a finishing step emits is late.
			return n.beginTimer(e, n.end, n.end, 0, timerSortKey(0, len(n.timers)))
		}
	case n.shard.NextDue < n.end:
		if e := n.shard.NextTimer(n.end - 1); e != nil {
			return n.beginPassedTimer(e)
		}
	}
	n.done = true
	return nil
}

// beginPassedTimer fires a timer at the point where the watermark passed it.
func (n *runner) beginPassedTimer(e *state.Entry) *component.Cell {
	records, passed := n.part.records, &n.passed
	if e.Due < passed.due {
		*passed = passing{due: component.NoTimer}
	}
	if e.Due > passed.due {
		passed.due, passed.change = e.Due, n.part.marks.passing(e.Due, passed.change)
		passed.before = searchFrom(passed.before, len(records), func(i int) bool { return records[i].Watermark > passed.due })
	}
	tick := max(n.part.marks.changes[passed.change].tick, 0)
	return n.beginTimer(e, e.Due, e.Due, tick, timerSortKey(passed.before, len(n.timers)))
}

// beginTimer is given the watermark that the step goes by, and the stream's.
func (n *runner) beginTimer(e *state.Entry, watermark, ofStream record.Time, tick int32, sortKey int64) *component.Cell {
	c, due := &n.context, e.Due
	start := len(n.timerKeys)
	n.timerKeys = append(n.timerKeys, e.Key()...)
	c.Key, c.Sub, c.Now, c.Watermark = n.timerKeys[start:], e.Sub(), due, watermark
	rank := n.shard.RankOf(e)
	n.timers = slices.Grow(n.timers, 1)[:len(n.timers)+1]
	t := &n.timers[len(n.timers)-1] // a whole one would be copied, which stalls the processor
	t.due, t.rank, t.key, t.sub = due, rank, c.Key, c.Sub
	n.earliest = max(due.Add(1), watermark)
	if rank > 0 {
		n.earliest = due
	}
	if due == component.AtFinish {
		c.Now, n.earliest = max(c.Latest, watermark), component.AtFinish
	}
	n.timerRecord = record.Record{}
	n.timerRecord.Time, n.timerRecord.Watermark, n.timerRecord.Tick = c.Now, ofStream, tick
	c.Base, c.SortKey = &n.timerRecord, sortKey

	if n.bySources && n.source == nil {
		n.source = n.shard.OpenSource(c.Key, ofStream)
	}
	n.active, n.entry, n.dueBefore, n.emittedBefore = true, e, component.NoTimer, len(c.Emitted)
	n.shard.BeginTimer(e, watermark)
	n.committer.noteChange()
	return &e.Cell
}

func (n *runner) refuse(err error) {
	c := &n.context
	r := c.Base
	if r == &n.timerRecord {
		// A timer has no record, so its key stands in.
		payload := append(AppendKey([]byte(`{"key":`), c.Key, n.stage.node.Keyed.KeyNames), '}')
		r = c.Arena.Indexed(payload, nil, nil, 0)
		r.Time, r.Watermark, r.Tick = n.timerRecord.Time, n.timerRecord.Watermark, n.timerRecord.Tick
	}
	n.err = n.stage.out.refuse(&c.Emitter, n.emittedBefore, r, err)
}
