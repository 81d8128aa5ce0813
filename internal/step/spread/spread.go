// Package spread is the `spread` step.
package spread

import (
	"cmp"
	"slices"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Spec declares the step.
var Spec = component.Spec[component.Step]{
	Kind:    "spread",
	Summary: "Cuts a record's span into intervals, and shares its counters among them by duration.",
	Doc: "The span runs from `since` to the record's time, and is cut at multiples of `every`, and wherever a later window starts or ends. Each part is a copy of the record, " +
		"stamped with the part's start. The parts add up exactly: the running total is rounded towards zero, and the last part takes what is left. " +
		"After `diff`, a counter that was absent or held for some readings is shared over its own, longer span. " +
		"A record with none of the counters passes as it is.\n\n" +
		"Parts lie in the past, so later steps see a watermark that is `max_span` behind: with `lateness` set, their windows close that much later. " +
		"With `time.backlog`, each source's windows wait only for its own next readings.",
	Example: `
time: {field: read_at}
steps:
  - diff: {key: meter, counters: kwh}
  - spread: {counters: kwh, every: 15m, estimated: estimated}`,
	New: func() component.Builder[component.Step] { return new(config) },
}

const (
	maxParts      = 100_000
	defaultPlaces = 6
	// defaultLag is the default `max_span` where it delays results.
	defaultLag = 24 * time.Hour
)

type config struct {
	counters         []*record.Field
	since, estimated *record.Field
	every, maxSpan   time.Duration
	offset           *time.Duration
	precision        *int
	until            *record.Field
	unit, remainder  string

	time   *record.Field
	format record.TimeFormat
	// starts is nil unless the spans are those of a `diff`.
	starts    *record.Field
	endsSpans bool
	// madeOf has, for each counter, those of the `diff` that it was computed from.
	madeOf [][]string
	// windows has the bounds of later steps. It is final once the pipeline is built.
	windows []*component.Bounds
}

func (c *config) Settings() []component.Setting {
	return []component.Setting{
		{Name: "counters", Into: &c.counters, Required: true, Doc: "The fields to share out."},
		{Name: "every", Into: &c.every, Required: true, Positive: true, Doc: "The length of an interval. " +
			"Intervals follow the clock of the next window, which is UTC unless that is a calendar. If none follows, they follow `time.zone`."},
		{Name: "offset", Into: &c.offset, Signed: true, Doc: "Counts the intervals from 1970 UTC plus this, whatever the zone."},
		{Name: "since", Into: &c.since, Doc: "The field that holds the span's start. The default is the one that `diff` adds, `last_<time field>`."},
		{Name: "until", Into: &c.until, Doc: "The field that holds the span's end, and takes each part's start, if that is not the time field. Records then keep their times."},
		{Name: "unit", Into: &c.unit, OneOf: record.Units, Doc: "With `until`, what numeric times count. The default is `time.unit`."},
		{Name: "max_span", Into: &c.maxSpan, Positive: true,
			Doc: "A longer span is rejected as `too_large`. It may be up to 100,000 intervals, which is the default. " +
				"With `lateness` set the default is the longest of a day, two intervals and `time.backlog`."},
		{Name: "precision", Into: &c.precision, Doc: "The decimals in a share; 0 gives whole numbers. The default is 6, or the counter's own if it has more."},
		{Name: "remainder", Into: &c.remainder, Default: "even", OneOf: []string{"even", "last"},
			Doc: "With `last`, each share is rounded by itself, and the last part takes all that this leaves."},
		{Name: "estimated", Into: &c.estimated, Doc: "A field to add: true on every part of a span that was cut, otherwise false."},
	}
}

func (c *config) Build(b *component.Build) (component.Step, error) {
	c.time, c.format, c.endsSpans = cmp.Or(c.until, b.Timing.Field), b.Timing.Format(), b.Timing.EndsSpans
	switch {
	case c.time == nil:
		return component.Step{}, b.At.Errorf("`spread` needs the records' times; set `time`")
	case c.unit != "" && c.until == nil:
		return component.Step{}, b.At.Errorf("`unit` is used only with `until`")
	case c.unit != "":
		c.format = record.TimeFormat{Unit: record.Unit(c.unit), Zone: c.format.Zone}
	}
	if c.since == nil {
		c.since = b.Schema.Literal("last_" + c.time.Label())
	}
	if c.endsSpans && c.until == nil && c.since.Name() == "last_"+c.time.Label() {
		c.starts, _ = b.Schema.Field(component.SpanStarts) // it is a good name
	}
	for i, counter := range c.counters {
		if slices.ContainsFunc(append(c.counters[:i:i], c.time, c.since), func(f *record.Field) bool { return f.Name() == counter.Name() }) {
			return component.Step{}, b.At.Errorf("%s is listed twice among the counters and the times", counter.Name())
		}
	}
	longest := c.longestSpan()
	switch {
	case c.precision != nil && *c.precision > record.MaxDigits:
		return component.Step{}, b.At.Errorf("`precision` is at most %d", record.MaxDigits)
	case c.maxSpan/c.every > maxParts:
		return component.Step{}, b.At.Errorf("`max_span` is over %d intervals of %s; shorten it", maxParts, c.every)
	case c.maxSpan == 0 && (b.Timing.Lateness == nil || c.until != nil):
		c.maxSpan = longest
	case c.maxSpan == 0:
		c.maxSpan = min(max(defaultLag, 2*c.every, b.Timing.Backlog), longest)
	}
	flow := component.Flow{Kind: component.Edits, Multiplies: true, Sets: map[string]component.Fact{}}
	if c.estimated != nil {
		flow.Sets[c.estimated.Name()] = component.Fact{}
	}
	for _, counter := range c.counters {
		c.madeOf = append(c.madeOf, b.Known.Of(counter).Counters)
	}
	step := component.Step{Flow: flow, NewTransform: func() component.Transform {
		return &spreader{config: c, times: record.NewTimeField(c.time, c.format), grid: c.newGrid()}
	}}
	step.Precedes = func(bounds *component.Bounds) error { return c.cutAt(bounds, b.At) }
	if c.until == nil {
		step.Lag, step.ContinuesSpans = c.maxSpan, c.starts != nil
	}
	return step, nil
}

func (c *config) longestSpan() time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	return min(c.every, century/maxParts) * maxParts
}

// cutAt makes sure that no part lies across a later window's bound.
func (c *config) cutAt(bounds *component.Bounds, at component.Position) error {
	if bounds.After == nil && (bounds.Grain%c.every != 0 || c.offset != nil && *c.offset%c.every != 0) {
		return at.Errorf("%s has a zone for each record, so an interval of %s could lie across two of its periods; set `every: %s`, with no `offset`",
			bounds.Step, c.every, bounds.Grain)
	}
	c.windows = append(c.windows, bounds)
	return nil
}

func (c *config) newGrid() record.Grid {
	grid := record.Grid{Every: c.every, Zone: cmp.Or(c.format.Zone, time.UTC)}
	switch {
	case c.offset != nil:
		grid.Offset, grid.Zone = *c.offset, time.UTC
	case len(c.windows) > 0:
		grid.Zone = c.windows[0].Zone
	}
	return grid
}
