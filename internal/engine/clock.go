package engine

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
)

// A clock turns a stream's times into its watermark: the trusted time of its
// slowest input, capped at the wall clock, less the lateness.
type clock struct {
	plan   *pipeline.Pipeline
	timing *component.Timing
	// name is the clock's key among the engine's notes.
	name string

	watermark record.Time
	// latest is the greatest time seen, and trusted the greatest that any input is believed to have reached.
	latest, trusted record.Time
	inputs          []*inputTime
	// ofInput has the entry of inputs, or nil, for each of the pipeline's. Several may share one.
	ofInput []*inputTime
	// holder is the input that keeps the watermark behind another's time, or nil. Any goroutine may read it.
	holder atomic.Pointer[inputTime]

	// idleFrom is the trusted time at which the present quiet began, or unset.
	idleFrom record.Time
	// passings is that of a `time` step.
	passings *passings
}

const unset = record.BeginningOfTime

// newClock returns a clock that waits for each of some inputs, or has just one time if there are none.
func (e *Engine) newClock(name string, timing *component.Timing, inputs []int, m *manifest) (*clock, error) {
	c := &clock{plan: e.plan, timing: timing, name: clockNote + name, watermark: unset, latest: unset, trusted: unset, idleFrom: unset}
	if name != "" {
		c.passings = e.newPassings("step "+name, timing, timing.Source)
	}
	c.waitFor(e, inputs)
	// A watermark means nothing once the state that it governed is gone.
	stored := m.notes[c.name]
	if stored == nil || len(m.steps) == 0 {
		return c, nil
	}
	return c, c.restore(stored, e.plan.Inputs[0].Resumes)
}

func (c *clock) waitFor(e *Engine, inputs []int) {
	c.inputs, c.ofInput = nil, make([]*inputTime, len(e.plan.Inputs))
	// A cluster's partitions pass each other one time, and most hear nothing from some of the inputs.
	if len(inputs) < 2 || e.peers != nil {
		c.ofInput = slices.Repeat([]*inputTime{c.addInput("")}, len(e.plan.Inputs))
	} else {
		for _, i := range inputs {
			c.ofInput[i] = c.addInput(e.inputLabel(i))
		}
	}
}

func (c *clock) addInput(name string) *inputTime {
	in := &inputTime{name: name, holds: true, trusted: unset, suspect: unset, alone: unset, census: newCensus(c.timing.Source)}
	c.inputs = append(c.inputs, in)
	return in
}

// restore reads a note. A run of mended rejects has none of the pipeline's inputs, which must go on holding the watermark.
func (c *clock) restore(stored []byte, keepsAbsent bool) error {
	r := record.NewReader(stored)
	c.watermark, c.latest, c.trusted = r.Time(), r.Time(), r.Time()
	suspect, byName := r.Time(), map[string][]byte{}
	for r.More() {
		name := string(r.Bytes())
		byName[name] = r.Bytes()
	}
	if len(c.inputs) == 1 {
		c.inputs[0].trusted, c.inputs[0].suspect, c.inputs[0].alone = c.trusted, suspect, suspect
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		i := slices.IndexFunc(c.inputs, func(in *inputTime) bool { return in.name == name })
		if i < 0 && !keepsAbsent {
			continue
		}
		if i < 0 {
			i = len(c.inputs)
			c.addInput(name)
		}
		if err := c.inputs[i].read(byName[name]); err != nil {
			return err
		}
	}
	return r.Err()
}

// inherit starts a new `time` step's clock at the watermark that the steps after it have had, so that no closed window opens again.
func (c *clock) inherit(name string, m *manifest) error {
	for _, step := range c.plan.Steps {
		saved := m.steps[step.Name]
		if saved == nil || step.Saved.Clock() != name || saved.Clock() == name {
			continue
		}
		watermark, latest, err := m.stoppedAt(saved.Clock())
		if err != nil {
			return err
		}
		c.watermark, c.latest = max(c.watermark, watermark), max(c.latest, latest)
	}
	return nil
}

// stoppedAt returns a stored clock's watermark and greatest time.
func (m *manifest) stoppedAt(clock string) (watermark, latest record.Time, err error) {
	stored := m.notes[clockNote+clock]
	if stored == nil {
		return unset, unset, nil
	}
	r := record.NewReader(stored)
	return r.Time(), r.Time(), r.Err()
}

func (c *clock) note() component.Note {
	var stored []byte
	for _, t := range []record.Time{c.watermark, c.latest, c.trusted, c.suspect()} {
		stored = binary.AppendVarint(stored, int64(t))
	}
	for _, in := range c.inputs {
		stored = record.AppendBytes(record.AppendBytes(stored, []byte(in.name)), in.append(nil))
	}
	return component.Note{Key: c.name, Value: stored}
}

// suspect is the greatest jump that awaits confirmation, or unset.
func (c *clock) suspect() record.Time {
	suspect := unset
	for _, in := range c.inputs {
		suspect = max(suspect, in.suspect)
	}
	return suspect
}

// slowest returns the least reach of the inputs that hold the watermark, but for one, and that input.
func (c *clock) slowest(except *inputTime) (reach record.Time, slowest *inputTime) {
	reach = record.EndOfTime
	for _, in := range c.inputs {
		if in.holds && in != except && in.reach() < reach {
			reach, slowest = in.reach(), in
		}
	}
	return reach, slowest
}

// observe takes a record's time.
func (c *clock) observe(r *record.Record, now record.Time) {
	in := cmp.Or(c.ofInput[r.Input], c.inputs[0]) // a mended reject may enter from elsewhere
	in.holds = true
	in.observe(r, now, c.timing.MaxJump)
	c.latest, c.trusted = max(c.latest, r.Time), max(c.trusted, in.trusted)
	c.follow(now)
}

func (c *clock) follow(now record.Time) {
	if c.timing.Lateness != nil {
		reach, _ := c.slowest(nil)
		c.watermark = max(c.watermark, min(c.trusted, reach, now).Add(-c.timing.Delay()))
	}
}

// release stops waiting for an input, until its next record, and reports whether it was waiting.
func (c *clock) release(input int) (held bool) {
	if in := c.ofInput[input]; in != nil && len(c.inputs) > 1 {
		held, in.holds = in.holds, false
	}
	return held
}

// publishHolder is called at the end of a batch.
func (c *clock) publishHolder() {
	reach, slowest := c.slowest(nil)
	if len(c.inputs) == 1 || c.timing.Lateness == nil || reach >= c.trusted {
		slowest = nil
	}
	c.holder.Store(slowest)
}

// observeSteady observes and stamps one input's records, from the tick after tick, up to
// the first that has a fault or could be a jump, and counts them. Times that repeat
// or stray cannot be predicted, so it has no branch on them.
func (c *clock) observeSteady(records []*record.Record, tick int32, now record.Time, m *marks) (count int) {
	in := c.ofInput[records[0].Input]
	if !in.isSteady() {
		return 0
	}
	limit, ceiling, lateness := in.trusted.Add(c.timing.MaxJump), unset, record.Time(0)
	if c.timing.Lateness != nil {
		others, _ := c.slowest(in)
		ceiling, lateness = min(now, others), record.Time(c.timing.Delay())
	}
	if min(in.trusted, ceiling) < unset+lateness {
		ceiling, lateness = unset, 0
	}
	trusted, watermark, changes := in.trusted, c.watermark, len(m.changes)
	room := slices.Grow(m.changes, len(records))[:changes+len(records)]
	for _, r := range records {
		if r.Fault != nil || r.Time > limit {
			break
		}
		count++
		trusted = max(trusted, r.Time)
		moved := max(watermark, min(trusted, ceiling)-lateness)
		r.Tick, r.Watermark = tick+int32(count), moved
		room[changes] = mark{r.Tick, moved}
		if moved > watermark {
			changes++
		}
		watermark = moved
	}
	in.census.hearOnTime(records[:count], c.timing.MaxJump)
	in.trusted, c.watermark, m.changes = trusted, watermark, room[:changes]
	c.trusted, c.latest = max(c.trusted, trusted), max(c.latest, trusted)
	return count
}

// followWallClock is the clock of a stream whose times are arrival times.
func (c *clock) followWallClock(now record.Time) {
	c.watermark = max(c.watermark, now)
	c.latest = c.watermark
}

const (
	brokerIdle = time.Minute
	// A stream is current if its newest record was at most this old when it came.
	currentWithin = 5 * time.Minute
)

// isIdle reports whether a quiet has lasted long enough, and from what time the stream then goes on.
func (c *clock) isIdle(quiet time.Duration, now record.Time, broker bool) (from record.Time, idle bool) {
	current := now.Add(-quiet - currentWithin)
	from = c.trusted
	if suspect := c.suspect(); c.trusted == unset || suspect >= current {
		from = max(from, suspect)
	}
	if c.timing.Idle != nil {
		return from, *c.timing.Idle > 0 && quiet >= *c.timing.Idle
	}
	return from, broker && from >= current && quiet >= brokerIdle
}

// idle moves time on while every input is caught up and has been for quiet.
func (c *clock) idle(quiet time.Duration, now record.Time, broker bool) {
	if quiet == 0 {
		c.idleFrom = unset
		return
	}
	if c.idleFrom == unset {
		from, idle := c.isIdle(quiet, now, broker)
		if !idle {
			return
		}
		c.idleFrom = from
	}
	c.trust(min(c.idleFrom.Add(quiet), now), now)
}

// trust moves time on without a record.
func (c *clock) trust(t, now record.Time) {
	for _, in := range c.inputs {
		in.trusted = max(in.trusted, t)
	}
	c.trusted = max(c.trusted, t)
	c.latest = max(c.latest, c.trusted)
	c.follow(now)
}
