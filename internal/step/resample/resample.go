// Package resample is the `resample` step.
package resample

import (
	"cmp"
	"slices"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Spec declares the step.
var Spec = component.Spec[component.Step]{
	Kind:    "resample",
	Summary: "Turns readings at odd times into values at regular instants.",
	Doc: "A row has the key, the time field, the fields and `filled`, which is false where a reading fell on the instant. There is one at each multiple of `every` " +
		"from a key's first reading to its last. Readings may come in any order within `lateness`; of two with one time, the last to arrive counts. " +
		"A field that a reading lacks is null in the rows that would be made from it, and a record that has none of the fields is no reading.\n\n" +
		"A row comes out once the watermark has passed the reading after it. Rows therefore lie in the past, and later steps see a watermark that is `max_span` behind.",
	Example: `
time: {field: read_at, lateness: 1m}
steps:
  - resample: {key: meter, fields: [kwh], every: 5m, max_gap: 30m}`,
	New: func() component.Builder[component.Step] { return new(config) },
}

const (
	linear = "linear"
	hold   = "hold"
	// defaultSpan is the least that `max_span` is by default.
	defaultSpan = 24 * time.Hour
	// mostRows is the most that one gap is filled with. A longer one is likelier a wrong clock.
	mostRows = 1_000_000
)

type config struct {
	key                    record.Key
	fields                 []*record.Field
	every, maxGap, maxSpan time.Duration
	fill                   string

	timing component.Timing
	format record.TimeFormat
	// names has the time field's, and then each of fields'.
	names []record.Name
	// windowZone is that of the next window, or nil. It is final once the pipeline is built.
	windowZone *time.Location
}

func (c *config) Settings() []component.Setting {
	return []component.Setting{
		{Name: "key", Into: &c.key, ShapesState: true, Doc: "The fields that identify a series. Without it, all records are one series."},
		{Name: "fields", Into: &c.fields, Required: true, ShapesState: true, Doc: "The fields to give at each instant."},
		{Name: "every", Into: &c.every, Required: true, Positive: true, Doc: "The time between instants. " +
			"They follow the clock of the next window, which is UTC unless that is a calendar. If none follows, they follow `time.zone`."},
		{Name: "fill", Into: &c.fill, Default: linear, OneOf: []string{linear, hold},
			Doc: "`linear` takes numbers on the line between the readings on either side. `hold` repeats the reading before, whatever its type."},
		{Name: "max_gap", Into: &c.maxGap, Positive: true, Doc: "Between readings that are further apart, the fields are null. " +
			"A gap of over a million instants gets no rows, and is reported as a `too_large` reject."},
		{Name: "max_span", Into: &c.maxSpan, Positive: true,
			Doc: "How long later steps wait for the rows of a gap; older rows are late for them. The default is the longest of a day, `max_gap` and `time.backlog`."},
	}
}

func (c *config) Build(b *component.Build) (component.Step, error) {
	if b.Timing.Field == nil {
		return component.Step{}, b.At.Errorf("`resample` needs the records' times; set `time`")
	}
	c.timing, c.format = b.Timing, b.Timing.Format()
	labels := slices.Concat([]string{b.Timing.Field.Label()}, record.Key(c.fields).Labels())
	for _, label := range labels {
		c.names = append(c.names, record.NameOf(label))
	}
	flow := component.Flow{Kind: component.Makes, Keys: c.key, Sets: b.Known.OfKey(c.key)}
	for _, label := range append(labels, "filled") {
		if _, taken := flow.Sets[label]; taken {
			return component.Step{}, b.At.Errorf("a row would have two fields named %s; a row has the key, the time field, `fields` and `filled`", label)
		}
		flow.Sets[label] = component.Fact{}
	}
	for _, f := range c.fields {
		flow.Sets[f.Label()] = component.Fact{Text: c.fill == hold && b.Known.Of(f).Text, Approximate: c.fill == linear || b.Known.Of(f).Approximate}
	}
	if c.maxSpan == 0 {
		c.maxSpan = max(defaultSpan, c.maxGap, b.Timing.Backlog)
	}
	precedes := func(bounds *component.Bounds) error {
		c.windowZone = cmp.Or(c.windowZone, bounds.Zone)
		return nil
	}
	return component.Step{Flow: flow, Precedes: precedes, Merges: true, Lag: c.maxSpan, ContinuesSpans: true, Keyed: &component.Keyed{
		Routes: []component.Route{func(dst []byte, r *record.Record) ([]byte, component.Sub, error) {
			key, err := c.key.AppendRequired(dst, r)
			return key, component.Sub{}, err
		}},
		NewOperator: func() (component.Operator, error) { return c.newOperator(), nil },
		Timers:      component.ByWatermark,
		Contents:    component.Contents{Codec: c, KeyNames: c.key.Labels(), Nouns: map[uint8]string{seriesCell: "keys", pageCell: "pages of readings"}},
	}}, nil
}
