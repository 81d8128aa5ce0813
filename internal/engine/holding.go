package engine

import (
	"slices"
	"strconv"
	"time"

	"github.com/weir-stream/weir/internal/pipeline"
)

// An inputRest is how one input's records have stopped, if they have. Clocks tell from
// it whether to go on waiting for the input.
type inputRest struct {
	// over says that the input will have no more records, after the tick in endedAt.
	over    bool
	endedAt int32
	// quiet is how long it has been caught up, with no record.
	quiet time.Duration
}

// longestPause is the most that the time between two batches adds to an input's quiet.
// A longer one was spent waiting for an output, which senders may have been waiting for too.
const longestPause = time.Second

// noteRests brings the inputs' rests up to date at the start of a batch.
func (s *sequencer) noteRests(b *batch) {
	pause := min(max(time.Duration(b.now-s.lastBatch), 0), longestPause)
	s.lastBatch = b.now
	for i := range s.rests {
		rest := &s.rests[i]
		rest.endedAt = 0
		if s.allLanes(b, i, func(status laneStatus) bool { return status != behind }) {
			rest.quiet = max(rest.quiet+pause, b.quiet)
		} else {
			rest.quiet = 0
		}
	}
}

// noteEnds finds the inputs that have given their last record. The merge cannot go beyond
// that record without knowing, so this happens at the same place however the input is cut up.
func (s *sequencer) noteEnds(b *batch, tick int32) {
	for i := range s.rests {
		rest := &s.rests[i]
		if !rest.over && s.endsForGood(i) && s.allLanes(b, i, func(status laneStatus) bool { return status == ended }) {
			rest.over, rest.endedAt = true, tick
			s.clock.release(i)
		}
	}
}

// endsForGood is false for an input from which a later run may have more.
func (s *sequencer) endsForGood(input int) bool {
	e := s.engine
	return !e.durable() || e.options.Finish || e.plan.Live && !e.plan.Inputs[input].Live
}

// allLanes reports whether an input has nothing left to merge, and all its lanes have some status.
func (s *sequencer) allLanes(b *batch, input int, has func(laneStatus) bool) bool {
	for lane, status := range b.statuses {
		if b.laneInputs[lane] == input && (len(s.queues[lane]) > 0 || !has(status)) {
			return false
		}
	}
	return true
}

// passTime does what the wall clock does at the start of a batch.
func (c *clock) passTime(b *batch) {
	broker, wasIdleFrom := false, c.idleFrom
	for i, input := range c.plan.Inputs {
		broker = broker || input.Broker
		if _, idle := c.isIdle(b.rests[i].quiet, b.now, input.Broker); idle && input.Live {
			b.eventful = c.release(i) || b.eventful
		}
	}
	c.idle(b.quiet, b.now, broker)
	b.eventful, b.idling = b.eventful || c.idleFrom != wasIdleFrom, b.idling || c.idleFrom != unset
	if c.plan.Live {
		c.follow(b.now)
	}
}

// inputLabel names an input, with its number if it shares its name.
func (e *Engine) inputLabel(i int) string {
	name := e.plan.Inputs[i].Name
	hasName := func(other pipeline.Input) bool { return other.Name == name }
	if slices.ContainsFunc(e.plan.Inputs[:i], hasName) || slices.ContainsFunc(e.plan.Inputs[i+1:], hasName) {
		return name + "#" + strconv.Itoa(i+1)
	}
	return name
}

// timedInputs lists the inputs whose records have times of their own.
func (e *Engine) timedInputs() (inputs []int) {
	for i, input := range e.plan.Inputs {
		if input.Timing.Field != nil {
			inputs = append(inputs, i)
		}
	}
	return inputs
}

// inputsBehind lists the inputs whose records reach a step, if each is still known by its input there.
func (e *Engine) inputsBehind(from pipeline.From) (inputs []int, known bool) {
	inputs = slices.Clone(from.Inputs)
	for _, stream := range from.Streams {
		step := &e.plan.Steps[stream.Step]
		earlier, known := e.inputsBehind(step.From)
		if !known || step.Keyed != nil {
			return nil, false
		}
		inputs = append(inputs, earlier...)
	}
	slices.Sort(inputs)
	return slices.Compact(inputs), true
}

// heldBy names the input that keeps a watermark behind the other inputs' times, if one does.
func (e *Engine) heldBy() string {
	clocks := e.sequencer.clocks.Load()
	if clocks == nil {
		return ""
	}
	for _, c := range *clocks {
		if in := c.holder.Load(); in != nil {
			return in.name
		}
	}
	return ""
}
