package engine

import (
	"slices"

	"github.com/weir-stream/weir/internal/record"
)

// interleave does what mergeNext would, for as long as two inputs take turns with ordinary times. Those of
// a join alternate at almost every record, where the cost of a run would be that of each record.
// It leaves each lane a record, so no input can end here.
func (s *sequencer) interleave(w *worker, lanes [2]int, room int) {
	slices.Sort(lanes[:])
	clock, chunks := s.clock, [2]*chunk{s.queues[lanes[0]][0], s.queues[lanes[1]][0]}
	var inputs [2]*inputTime
	var unmerged [2][]*record.Record
	for i, c := range chunks {
		inputs[i], unmerged[i] = clock.ofInput[c.lane.input], c.Records[c.merged:len(c.Records)-1]
		if len(unmerged[i]) == 0 || s.passings[c.lane.input] != nil || inputs[i] == nil || !inputs[i].isSteady() {
			return
		}
	}
	if inputs[0] == inputs[1] {
		return
	}
	for i, count := range clock.observePair(inputs, unmerged, room, w) {
		c := chunks[i]
		w.borrow(c)
		w.accounts.inputs[c.lane.input].in.Add(int64(count))
		c.merged += count
	}
}

// observePair merges two inputs' records as appendByTime does, then observes and stamps them, and counts each one's.
func (c *clock) observePair(inputs [2]*inputTime, records [2][]*record.Record, most int, w *worker) (counts [2]int) {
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
	start, tick := len(w.records), int32(len(w.records)+len(w.faulty))
	limits := [2]record.Time{trusted[0].Add(c.timing.MaxJump), trusted[1].Add(c.timing.MaxJump)}
	w.records, counts = appendByTime(w.records, records, limits, most)
	merged := w.records[start:]
	watermark, changes := c.watermark, len(w.marks.changes)
	marked := slices.Grow(w.marks.changes, len(merged))[:changes+len(merged)]
	first, second, firstInput := trusted[0], trusted[1], records[0][0].Input
	for _, r := range merged {
		ofFirst, ofSecond := r.Time, unset
		if r.Input != firstInput {
			ofFirst, ofSecond = ofSecond, ofFirst
		}
		first, second = max(first, ofFirst), max(second, ofSecond)
		moved := max(watermark, min(first, second, ceiling)-delay)
		tick++
		r.Tick, r.Watermark = tick, moved
		marked[changes] = mark{tick, moved}
		if moved > watermark {
			changes++
		}
		watermark = moved
	}
	w.marks.changes, c.watermark = marked[:changes], watermark
	trusted = [2]record.Time{first, second}
	for i, in := range inputs {
		in.census.hearOnTime(records[i][:counts[i]], c.timing.MaxJump)
		in.trusted = trusted[i]
		c.trusted, c.latest = max(c.trusted, trusted[i]), max(c.latest, trusted[i])
	}
	return counts
}

// appendByTime merges at most so many of two inputs' records, while both have some, and counts each one's. It stops at a
// fault, and at a time beyond its input's limit. Which is next cannot be predicted, so it has no branch on that.
func appendByTime(dst []*record.Record, records [2][]*record.Record, limits [2]record.Time, most int) (_ []*record.Record, counts [2]int) {
	// Times are read in blocks, since each step would otherwise wait for a record that another core wrote.
	const block = 64
	var times [2][block]record.Time
	for most > 0 {
		firsts, seconds := records[0][counts[0]:], records[1][counts[1]:]
		ends := [2]int{readOrdinaryTimes(times[0][:], firsts, limits[0]), readOrdinaryTimes(times[1][:], seconds, limits[1])}
		if min(ends[0], ends[1]) == 0 {
			break
		}
		i, j := 0, 0
		for i < ends[0] && j < ends[1] && i+j < most {
			heads, side := [2]*record.Record{firsts[i], seconds[j]}, 0
			if times[1][j] < times[0][i] {
				side = 1
			}
			dst = append(dst, heads[side])
			i, j = i+1-side, j+side
		}
		counts, most = [2]int{counts[0] + i, counts[1] + j}, most-i-j
	}
	return dst, counts
}

// readOrdinaryTimes fills a list with records' times, up to a fault or a time beyond a limit, and counts them.
func readOrdinaryTimes(times []record.Time, records []*record.Record, limit record.Time) int {
	records = records[:min(len(records), len(times))]
	for i, r := range records {
		if r.Fault != nil || r.Time > limit {
			return i
		}
		times[i] = r.Time
	}
	return len(records)
}

// isSteady reports whether an ordinary time changes nothing but the input's trusted one.
func (in *inputTime) isSteady() bool { return in.suspect == unset && in.trusted != unset && in.holds }
