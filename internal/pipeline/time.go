package pipeline

import (
	"cmp"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A streamTime is a stream's timing, with the settings that it came from (nil for arrival time).
type streamTime struct {
	component.Timing
	settings *component.Node
	// clock names the `time` step whose watermark it has, and untimed an input whose records have no time.
	clock, untimed string
	sources        sourceTime
}

// decodeTime gives an input its own `time`, or the pipeline's. Its own takes
// from the pipeline's whatever it leaves unsaid about the watermark and the zone.
func (b *builder) decodeTime(shared, own *component.Node) (t streamTime, err error) {
	t.settings = own
	if own == nil {
		t.settings = shared
	} else if shared != nil {
		t.settings = expand(own, &t.Timing)
		for _, name := range []string{"lateness", "max_ahead", "max_jump", "idle", "zone", "source", "backlog"} {
			if value := shared.Get(name); value != nil && t.settings.Get(name) == nil {
				t.settings = with(t.settings, name, value)
			}
		}
		if err := component.Decode(shared, new(component.Timing), b.pipeline.Schema); err != nil {
			return t, err
		}
	}
	if t.settings == nil {
		return t, nil
	}
	if err := component.Decode(t.settings, &t.Timing, b.pipeline.Schema); err != nil {
		return t, err
	}
	return t, t.CheckBacklog(t.settings.At)
}

// sharedTime is the timing of the inputs together: the first timed input's,
// with a watermark patient enough for all of them.
func sharedTime(inputs []streamTime) streamTime {
	var shared streamTime
	for _, input := range inputs {
		switch {
		case input.Field == nil:
			continue
		case shared.Field == nil:
			shared = input
		case input.Lateness == nil || shared.Lateness != nil && *input.Lateness > *shared.Lateness:
			shared.Lateness = input.Lateness
		}
		shared.MaxJump, shared.Backlog = max(shared.MaxJump, input.MaxJump), max(shared.Backlog, input.Backlog)
		if shared.Idle == nil {
			shared.Idle = input.Idle
		}
	}
	return shared
}

// timeOf returns the timing of the first of an entry's streams that has times.
func (b *builder) timeOf(from From) streamTime {
	var times []streamTime
	for _, input := range from.Inputs {
		t := b.inputTimes[input]
		t.Lateness, t.Backlog = b.pipeline.Timing.Lateness, b.pipeline.Timing.Backlog
		t.sources.carried = t.Backlog > 0 && t.Lateness != nil
		times = append(times, t)
	}
	for _, stream := range from.Streams {
		times = append(times, b.timeOfStream(stream))
	}
	first, untimed := times[0], ""
	for _, t := range times {
		if first.Field == nil {
			first = t
		}
		untimed = cmp.Or(untimed, t.untimed)
		first.EndsSpans = first.EndsSpans || t.EndsSpans
		first.MovedBy, first.SeenBy = cmp.Or(first.MovedBy, t.MovedBy), cmp.Or(first.SeenBy, t.SeenBy)
	}
	first.untimed, first.sources = untimed, b.sourceTimeOf(from, first.sources)
	return first
}

// timeAfter returns the timing of the streams that leave a step.
func (b *builder) timeAfter(step *Step, e *entry, time streamTime) streamTime {
	if step.Retime != nil {
		retimed := streamTime{Timing: *step.Retime, settings: e.settings, clock: step.Name}
		retimed.SeenBy = time.SeenBy
		return retimed
	}
	if step.Duplicates != component.Main {
		time.SeenBy = step.Name
	}
	time.EndsSpans = step.EndsSpans || time.EndsSpans && !step.Merges
	// Other systems' files keep those systems' results.
	step.MovesTime = time.Field != nil && !b.pipeline.foreign && mayChange(step, time.Field)
	if step.MovesTime {
		time.MovedBy = step.Name
	}
	return time
}

func mayChange(step *Step, field *record.Field) bool {
	return step.Flow.Kind == component.Opaque || setsField(step, field)
}

func setsField(step *Step, field *record.Field) bool {
	if step.Flow.Kind == component.Makes && !step.Merges {
		return false
	}
	for name := range step.Flow.Sets {
		if record.FoldName(name) == record.FoldName(field.Name()) || strings.HasPrefix(field.Name(), name+".") {
			return true
		}
	}
	return false
}

// noteSource makes a step's key the source of its clock, unless that has one.
func (b *builder) noteSource(step *Step, clock string) {
	if step.Keyed == nil || step.Kind == "dedup" {
		return
	}
	if timing := b.clockTiming(clock); len(timing.Source) == 0 {
		timing.Source = step.Flow.Keys
	}
}

// clockTiming returns the settings of a `time` step's clock, or of the inputs'.
func (b *builder) clockTiming(clock string) *component.Timing {
	for _, earlier := range b.pipeline.Steps {
		if earlier.Retime != nil && earlier.Name == clock {
			return earlier.Retime
		}
	}
	return &b.pipeline.Timing
}

// inheritZone returns a step's settings, with its stream's zone if it is a `time` step that names none.
func inheritZone(e *entry, config component.Config, stream streamTime) *component.Node {
	if e.kind != "time" || stream.settings == nil || stream.settings.Get("zone") == nil || e.settings.Get("zone") != nil {
		return e.settings
	}
	return with(expand(e.settings, config), "zone", stream.settings.Get("zone"))
}
