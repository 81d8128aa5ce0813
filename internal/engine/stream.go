package engine

import (
	"sort"
	"time"

	"github.com/weir-stream/weir/internal/exchange"
	"github.com/weir-stream/weir/internal/journal"
	"github.com/weir-stream/weir/internal/record"
)

// A batch is one trip of a worker through the pipeline.
//
// # Why the result does not depend on batches
//
// A run must write what one worker would write if it took the records one at a
// time, however many workers there are and wherever batches begin and end.
// Recovery and replay rest on this: both cut the same input differently.
//
// Batches are numbered as they are read. Whatever has a memory (the clock, a
// shard of a keyed step, an output) has a turn, which batches take in order of
// number. Work between turns depends only on the record, so it may overlap.
//
// The watermark belongs to a record, not to a batch. Each input record is a
// tick, and marks gives the watermark after every tick, even one whose record
// was filtered out. Before a shard handles a record, it fires the timers that
// the record's watermark has passed. A timer thus fires between the same two
// input records whatever else the batch or the shard holds.
//
// Shards share no keys, so they can work in any order. What they emit is merged
// by a sort key that names no shard: a record's output goes by the record's
// position, and a timer's by the record that it came before, then by its time
// and key. A combiner sums records before their shard's turn. That is safe
// because it takes only measures whose exact result is the same in any grouping.
//
// A commit rides on a batch, and collects each holder's changes while it has
// that holder's turn. It therefore sees all that earlier batches did and nothing
// of later ones, which makes it a consistent cut without pausing any worker.
//
// The wall clock comes in only through now and quiet, which are fixed when the
// batch is read. A journal keeps them, so a replay makes the same decisions.
type batch struct {
	number uint64
	now    record.Time

	// chunk is what was read for it, if anything.
	chunk *chunk
	// leg is set in place of that if the batch resubmits or dismisses rejects.
	leg *leg
	// endedFile is the source of the file whose last records are in this batch, if that is known.
	endedFile string
	// statuses are the lanes' as of that read, and quiet is how long all have been caught up.
	statuses []laneStatus
	quiet    time.Duration
	// laneInputs has each lane's input, and rests has an entry for each input.
	laneInputs []int
	rests      []inputRest

	// finishing is set once input is over. draining is then the step whose timers fire, if any.
	finishing bool
	draining  *stepNode

	closing *closing
	tables  tableVersions
	commit  *commit

	// These are for a journal. eventful says that a timer fired or a clock changed its ways, and idling that one moves with the quiet.
	eventful, idling bool
	reached          record.Time
	rejects          []journal.Reject

	// replayed is the run that a batch from a journal was of, and restarts says that it was that run's first.
	replayed *replayedRun
	restarts bool
	// hasForgotten says that some of its records are only times.
	hasForgotten bool
	// first counts the input's records before it.
	first int64
}

// A part is some of a batch's records on one stream. A batch that grows, as when
// many windows close at once, goes on in several parts, each valid only during
// its push. Along a stream, Tick and Watermark never fall.
type part struct {
	records []*record.Record
	marks   *marks
	last    bool
	// ports has each record's, on the way into a step that has several.
	ports []uint8
}

// A stage takes a stream. Each worker has its own of every stage.
type stage interface {
	push(b *batch, p part) error
}

// marks is a stream's watermark through one batch. Each input record is a tick,
// from 1; tick 0 is what the wall clock does. Knowing the watermark at ticks
// whose records were filtered out is what lets a timer's output take the same
// place among other records however the input is cut into batches.
type marks struct {
	changes []mark
	// latest is the greatest time that the stream has had.
	latest record.Time
	// order gives each tick's place in a cluster.
	order *exchange.Order
}

// A mark is the watermark once a tick is complete.
type mark struct {
	tick      int32
	watermark record.Time
}

func (m *marks) start(watermark record.Time) { m.changes = append(m.changes[:0], mark{-1, watermark}) }

func (m *marks) advance(tick int32, watermark record.Time) {
	if watermark > m.final() {
		m.changes = append(m.changes, mark{tick, watermark})
	}
}

func (m *marks) final() record.Time { return m.changes[len(m.changes)-1].watermark }

func (m *marks) at(tick int32) record.Time {
	return m.changes[sort.Search(len(m.changes), func(i int) bool { return m.changes[i].tick > tick })-1].watermark
}

// passing returns the index, not before from, of the change at which the watermark goes beyond t.
func (m *marks) passing(t record.Time, from int) int {
	return searchFrom(from, len(m.changes)-1, func(i int) bool { return m.changes[i].watermark > t })
}

// searchFrom is sort.Search for an answer that is not before from, and often just after it.
func searchFrom(from, n int, isPast func(int) bool) int {
	const near = 16
	for end := min(from+near, n); from < end; from++ {
		if isPast(from) {
			return from
		}
	}
	return from + sort.Search(n-from, func(i int) bool { return isPast(from + i) })
}

func pushAll(stages []stage, b *batch, p part) error {
	for _, s := range stages {
		if err := s.push(b, p); err != nil {
			return err
		}
	}
	return nil
}
