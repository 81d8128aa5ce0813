package pipeline

import (
	"slices"
	"strings"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// SourceClocks says what a step does with the watermarks that its records' sources have under `time.backlog`.
type SourceClocks struct {
	// Carried says that the records that reach the step have them.
	Carried bool
	// Parts is set if the step goes by them, and says where in its key the source is.
	Parts record.KeyParts
	// Lag is how far they are held back after it.
	Lag time.Duration
	// Grace is how far behind the stream's watermark a key may still hold its source.
	Grace time.Duration
}

// sourceTime is what is known of those watermarks on a stream.
type sourceTime struct {
	carried bool
	// used says that a step has gone by them, so that they no longer hold if the source's fields change.
	used bool
	// spansFrom is one more than the index of the step that ended the records' spans, if that went by them.
	spansFrom int
}

// sourceEntry is the entry of a shape that names the source whose clocks a step goes by.
const sourceEntry = "the source whose clock it goes by"

// GoesBySources reports whether the step's stored state has its sources' clocks.
func (s *Saved) GoesBySources() bool { return s.Shape[sourceEntry] != "" }

// sourceTimeOf returns what holds for some streams together. One stream's promise is good for another only if they keep in step.
func (b *builder) sourceTimeOf(from From, first sourceTime) sourceTime {
	if len(from.Streams)+min(len(from.Inputs), 1) > 1 && !b.keepsInputsClock(from) {
		return sourceTime{}
	}
	return first
}

// followSources decides what a step does with its sources' watermarks, and returns what is known of them after it.
func (b *builder) followSources(step *Step, in streamTime) sourceTime {
	after, source := in.sources, b.clockTiming(in.clock).Source
	step.Sources = SourceClocks{Carried: after.carried, Lag: step.Lag}
	switch {
	case step.Retime != nil:
		return sourceTime{carried: step.Retime.Backlog > 0}
	case !after.carried || step.Ports != nil:
		return sourceTime{}
	case step.Keyed == nil && after.used && slices.ContainsFunc(source, func(f *record.Field) bool { return setsField(step, f) }):
		return sourceTime{}
	case step.Keyed != nil && step.Keyed.Codec != nil:
		step.Sources.Parts = partsOf(source, step.Keyed)
		if step.Sources.Parts == nil {
			return sourceTime{}
		}
		step.Saved.Shape[sourceEntry] = "[" + strings.Join(source.Labels(), ", ") + "]"
		after.used = true
	}
	if step.ContinuesSpans {
		b.continueSpans(step, after.spansFrom, in.Backlog)
		after.spansFrom = 0
	}
	if step.EndsSpans {
		after.spansFrom = len(b.pipeline.Steps) + 1
	}
	return after
}

// partsOf returns where a step's key has the source, or nil if the step cannot go by sources.
func partsOf(source record.Key, keyed *component.Keyed) (parts record.KeyParts) {
	for _, label := range source.Labels() {
		part := slices.Index(keyed.KeyNames, label)
		if part < 0 || keyed.Scope != component.OwnKey {
			return nil
		}
		parts = append(parts, part)
	}
	slices.Sort(parts)
	return slices.Compact(parts)
}

// continueSpans replaces a step's lag with each key's hold on its source. The stream waits for the longer of the lag and the backlog.
func (b *builder) continueSpans(step *Step, spansFrom int, backlog time.Duration) {
	holder := step
	if step.Keyed == nil && spansFrom == 0 {
		return
	}
	if step.Keyed == nil {
		holder = &b.pipeline.Steps[spansFrom-1]
		holder.HoldSpans()
	}
	step.Lag, step.Sources.Lag = max(step.Lag-backlog, 0), 0
	holder.Sources.Grace = max(holder.Sources.Grace, step.Lag)
}
