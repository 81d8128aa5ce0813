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
	Doc: "The span runs from `since` to the record's time, and is cut at multiples of `every`. Each part is a copy of the record, " +
		"stamped with the part's start. The parts add up exactly: the running total is rounded towards zero, and the last part takes what is left. " +
		"A record with none of the counters passes as it is.\n\n" +
		"Parts lie in the past, so later steps see a watermark that is `max_span` behind: with `lateness` set, their windows close that much later.",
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
	counters               []*record.Field
	since, estimated       *record.Field
	every, offset, maxSpan time.Duration
	precision              *int
	until                  *record.Field
	unit, remainder        string

	time   *record.Field
	format record.TimeFormat
}

func (c *config) Settings() []component.Setting {
	return []component.Setting{
		{Name: "counters", Into: &c.counters, Required: true, Doc: "The fields to share out."},
		{Name: "every", Into: &c.every, Required: true, Positive: true, Doc: "The length of an interval, counted from 1970 UTC."},
		{Name: "offset", Into: &c.offset, Signed: true, Doc: "Shifts the cuts, as in `window`."},
		{Name: "since", Into: &c.since, Doc: "The field that holds the span's start. The default is the one that `diff` adds, `last_<time field>`."},
		{Name: "until", Into: &c.until, Doc: "The field that holds the span's end, and takes each part's start, if that is not the time field. Records then keep their times."},
		{Name: "unit", Into: &c.unit, OneOf: record.Units, Doc: "With `until`, what numeric times count. The default is `time.unit`."},
		{Name: "max_span", Into: &c.maxSpan, Positive: true,
			Doc: "A longer span is rejected as `too_large`. It may be up to 100,000 intervals, which is the default. " +
				"With `lateness` set the default is a day, or two intervals if that is longer."},
		{Name: "precision", Into: &c.precision, Doc: "The decimals in a share; 0 gives whole numbers. The default is 6, or the counter's own if it has more."},
		{Name: "remainder", Into: &c.remainder, Default: "even", OneOf: []string{"even", "last"},
			Doc: "With `last`, each share is rounded by itself, and the last part takes all that this leaves."},
		{Name: "estimated", Into: &c.estimated, Doc: "A field to add: true on the parts of a record that was cut, otherwise false."},
	}
}

func (c *config) Build(b *component.Build) (component.Step, error) {
	switch c.time, c.format = cmp.Or(c.until, b.Timing.Field), b.Timing.Format(); {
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
	for i, counter := range c.counters {
		if slices.ContainsFunc(append(c.counters[:i:i], c.time, c.since), func(f *record.Field) bool { return f.Name() == counter.Name() }) {
			return component.Step{}, b.At.Errorf("%s is listed twice among the counters and the times", counter.Name())
		}
	}
	const century = 100 * 365 * 24 * time.Hour
	longest := min(c.every, century/maxParts) * maxParts
	switch {
	case c.precision != nil && *c.precision > record.MaxDigits:
		return component.Step{}, b.At.Errorf("`precision` is at most %d", record.MaxDigits)
	case c.maxSpan/c.every > maxParts:
		return component.Step{}, b.At.Errorf("`max_span` is over %d intervals of %s; shorten it", maxParts, c.every)
	case c.maxSpan == 0 && (b.Timing.Lateness == nil || c.until != nil):
		c.maxSpan = longest
	case c.maxSpan == 0:
		c.maxSpan = min(max(defaultLag, 2*c.every), longest)
	}
	step := component.Step{NewTransform: func() component.Transform { return &spreader{config: c} }}
	if c.until == nil {
		step.Lag = c.maxSpan
	}
	return step, nil
}

type spreader struct {
	*config
	editor   record.Editor
	shares   []share
	timeText []byte
}

func (s *spreader) Process(out *component.Emitter, r *record.Record) error {
	s.shares = s.shares[:0]
	for _, field := range s.counters {
		total, present, err := field.Number(r)
		if err != nil {
			return err
		} else if present {
			s.shares = append(s.shares, newShare(field, total, s.precision))
		}
	}
	if len(s.shares) == 0 {
		out.Pass(component.Main, r)
		return nil
	}
	start, end, err := s.spanOf(r)
	if err != nil {
		return err
	}
	before, span := out.Held(), end-start
	s.editor.Start(r)
	for from := start; ; {
		to := min(from.Add(-s.offset).Floor(s.every).Add(s.every).Add(s.offset), end)
		s.editor.Set(s.time, s.format.Value(from, &s.timeText))
		if to-from < span {
			for i := range s.shares {
				share := &s.shares[i]
				s.editor.Set(share.field, share.next(int64(from-start), int64(to-start), int64(span), s.remainder == "last").Value())
			}
		}
		if s.estimated != nil {
			s.editor.Set(s.estimated, record.Bool(to-from < span))
		}
		part, err := out.EmitEdited(component.Main, &s.editor)
		if err != nil {
			return err
		}
		if s.until == nil {
			part.Time = from
		}
		if from = to; to == end {
			return nil
		}
		if err := out.CheckExpansion(before); err != nil {
			return err
		}
	}
}

func (s *spreader) spanOf(r *record.Record) (start, end record.Time, err error) {
	if end = r.Time; s.until != nil {
		if end, err = s.format.Parse(s.until.Get(r)); err == nil && end == record.EndOfTime {
			err = record.Faultf(record.BadTime, "%s is too far in the future; check its unit", s.until.Get(r).Excerpt())
		}
		if err != nil {
			return 0, 0, record.Within(s.until.Name(), err)
		}
	}
	switch start, err = s.format.Parse(s.since.Get(r)); {
	case err != nil:
		err = record.Within(s.since.Name(), err)
	case start > end:
		err = record.Faultf(record.BadTime, "%s: %s is after the record's time, %s", s.since.Name(), s.since.Get(r).Excerpt(), s.format.Spell(end))
	case start < end.Add(-s.maxSpan):
		err = record.Faultf(record.TooLarge, "the span from %s to %s is over %s; raise `max_span`", s.format.Spell(start), s.format.Spell(end), s.maxSpan)
	}
	return start, end, err
}
