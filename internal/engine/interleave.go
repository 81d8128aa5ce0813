package engine

import (
	"slices"

	"github.com/weir-stream/weir/internal/record"
)

// interleave does what mergeNext would, for as long as two inputs take turns with ordinary times. Those of
// a join alternate at almost every record, where the cost of a run would be that of each record.
// It leaves each lane a record, so no input can end here.
func (s *sequencer) interleave(w *worker, lanes [2]int) {
	slices.Sort(lanes[:])
	clock, chunks := s.clock, [2]*chunk{s.queues[lanes[0]][0], s.queues[lanes[1]][0]}
	var inputs [2]*inputTime
	var left [2][]*record.Record
	for i, c := range chunks {
		inputs[i], left[i] = clock.ofInput[c.lane.input], c.Records[c.merged:len(c.Records)-1]
		if s.passings[c.lane.input] != nil || inputs[i] == nil || !inputs[i].isSteady() {
			return
		}
	}
	if inputs[0] == inputs[1] {
		return
	}
	for i, count := range clock.observePair(inputs, left, w) {
		c := chunks[i]
		w.borrow(c)
		w.accounts.inputs[c.lane.input].in.Add(int64(count))
		c.merged += count
	}
}

// observePair merges, observes and stamps two inputs' records, up to one that has a fault or could be a jump, and counts each one's.
func (c *clock) observePair(inputs [2]*inputTime, records [2][]*record.Record, w *worker) (counts [2]int) {
	ceiling, delay := unset, record.Time(0)
	trusted := [2]record.Time{inputs[0].trusted, inputs[1].trusted}
	if c.timing.Lateness != nil {
		ceiling, delay = w.batch.now, record.Time(c.timing.Delay())
	}
	for _, in := range c.inputs {
		if in.holds && in != inputs[0] && in != inputs[1] {
			ceiling = min(ceiling, in.reach())
		}
	}
	if min(trusted[0], trusted[1], ceiling) < unset+delay {
		ceiling, delay = unset, 0
	}
	limits := [2]record.Time{trusted[0].Add(c.timing.MaxJump), trusted[1].Add(c.timing.MaxJump)}
	most, tick, watermark := len(records[0])+len(records[1]), int32(len(w.records)+len(w.faulty)), c.watermark
	merged, changes := slices.Grow(w.records, most), len(w.marks.changes)
	room := slices.Grow(w.marks.changes, most)[:changes+most]
	for counts[0] < len(records[0]) && counts[1] < len(records[1]) {
		heads := [2]*record.Record{records[0][counts[0]], records[1][counts[1]]}
		side := 0
		if heads[1].Time < heads[0].Time {
			side = 1
		}
		r := heads[side]
		if heads[0].Fault != nil || heads[1].Fault != nil || r.Time > limits[side] {
			break
		}
		counts[side]++
		tick++
		trusted[side] = max(trusted[side], r.Time)
		moved := max(watermark, min(trusted[0], trusted[1], ceiling)-delay)
		r.Tick, r.Watermark = tick, moved
		merged, room[changes] = append(merged, r), mark{tick, moved}
		if moved > watermark {
			changes++
		}
		watermark = moved
	}
	w.records, w.marks.changes, c.watermark = merged, room[:changes], watermark
	for i, in := range inputs {
		in.census.hearOnTime(records[i][:counts[i]], c.timing.MaxJump)
		in.trusted = trusted[i]
		c.trusted, c.latest = max(c.trusted, trusted[i]), max(c.latest, trusted[i])
	}
	return counts
}

// isSteady reports whether an ordinary time changes nothing but the input's trusted one.
func (in *inputTime) isSteady() bool { return in.suspect == unset && in.trusted != unset && in.holds }
