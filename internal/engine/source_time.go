package engine

import (
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/state"
)

// With `time.backlog` the stream still has one watermark, which waits for the backlog. Besides it,
// each record carries a promise about its own source: that nothing from before SourceWatermark
// follows. A step whose key includes the source keeps the greatest promise of each source, fires
// that source's timers by it, and makes a promise of its own on what it emits.
//
// A promise holds from the end of its record, so of the records that one event gives, only the last
// on each stream has it. Promises come only from records, so batches and shards cannot change them.

// A sourceStamp gives the records that leave a clock their first promise.
type sourceStamp struct {
	timing *component.Timing
	// inputs is nil after a `time` step.
	inputs []pipeline.Input
}

func (s sourceStamp) push(_ *batch, p part) error {
	for _, r := range p.records {
		r.SourceWatermark = min(r.Time.Add(-*s.timing.Lateness), r.Watermark.Add(s.timing.Backlog))
		if s.inputs != nil && (s.inputs[r.Input].Timing.Field == nil || r.Origin != nil && r.Origin.Resume != "") {
			r.SourceWatermark = unset
		}
	}
	return nil
}

// withSourceStamp puts a sourceStamp before some stages, if a clock has a backlog.
func withSourceStamp(timing *component.Timing, inputs []pipeline.Input, stages []stage) []stage {
	if timing == nil || timing.Backlog == 0 || timing.Lateness == nil {
		return stages
	}
	return append([]stage{sourceStamp{timing, inputs}}, stages...)
}

// promise gives a source's watermark to the last record on each side, of those emitted from an index on, and none to the others.
func promise(e *component.Emitter, from int, watermark record.Time) {
	var promised uint64
	for i := len(e.Emitted) - 1; i >= from; i-- {
		emission, wanted := &e.Emitted[i], watermark
		if promised>>emission.Side&1 != 0 {
			wanted = unset
		}
		promised |= 1 << emission.Side
		if emission.Record.SourceWatermark != wanted {
			emission.Record = e.Copy(emission.Record) // other steps may have it too
			emission.Record.SourceWatermark = wanted
		}
	}
}

// beginSourceTimer moves the clock of a record's source on, and begins a timer that this passes, if there is one.
// It leaves the source open.
func (n *runner) beginSourceTimer(it *state.Item, to record.Time) *component.Cell {
	r := it.Record
	n.source = n.shard.OpenSource(it.Key, r.Watermark)
	n.source.Watermark = max(n.source.Watermark, to)
	e := n.shard.NextOfSource()
	if e == nil {
		return nil
	}
	return n.beginTimer(e, e.Due, r.Watermark, r.Tick, recordSortKey(it.Index))
}

// endSourceEvent gives what an event emitted the step's own promise. That of a record holds once it has been handled.
func (n *runner) endSourceEvent() {
	if n.promiseIsOwed {
		n.source.Watermark = max(n.source.Watermark, n.items[n.next-1].Record.SourceWatermark)
	}
	promise(&n.context.Emitter, n.emittedBefore, n.source.Reached())
	n.source = nil
}

// afterSourceRecord begins a timer that the last record's promise passes, or else ends that record's effect.
func (n *runner) afterSourceRecord() *component.Cell {
	it := &n.items[n.next-1]
	if cell := n.beginSourceTimer(it, it.Record.SourceWatermark); cell != nil {
		return cell
	}
	n.shard.LeaveSource()
	n.source, n.promiseIsOwed = nil, false
	return nil
}
