// Package diff is the `diff` step.
package diff

import (
	"cmp"
	"slices"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/expr"
	"github.com/weir-stream/weir/internal/record"
)

// Spec declares the step.
var Spec = component.Spec[component.Step]{
	Kind:    "diff",
	Summary: "Replaces counters with their rise since the key's previous reading.",
	Doc: "A reading that falls, or rises implausibly, is held: the record goes out without that counter and with `suspect: [names]`, " +
		"also on the side stream `suspect`, and later readings decide whether it was a misread, a restart or a burst. " +
		"A restart adds `reset: [names]`. [Counters](../counters.md) has the rules.\n\n" +
		"With `time` set, `last_<time field>` is added: the time at which the difference's span began. Later steps place the record at " +
		"the span's last instant, so a reading at midnight closes the day before. An absent counter keeps its baseline. " +
		"A reading older than the key's last is rejected as `out_of_order`.\n\n" +
		"| `decrease` | When a counter falls |\n|---|---|\n" +
		"| `confirm` | The fall is held. If the next reading rises from there, the counter restarted, and that rise is billed. |\n" +
		"| `zero` | It restarted from zero, and the difference is the reading. |\n" +
		"| `wrap` | It rolled over at `modulus`, if that makes a rise within `max_rate` or, without that, of under half the modulus; otherwise as `confirm`. |\n" +
		"| `negative` | The difference is negative. |",
	Example: `
time: {field: at}
steps:
  - diff: {key: [router, port], counters: [bytes_in, bytes_out], decrease: wrap, modulus: 2 ** 32}`,
	Sides: []string{"suspect"},
	New:   func() component.Builder[component.Step] { return new(config) },
}

const suspectSide component.Side = 1

// The policies for a counter that falls.
const (
	confirm  = "confirm"
	fromZero = "zero"
	wrap     = "wrap"
	negative = "negative"
)

// What a key's first reading gives.
const (
	dropFirst = "drop"
	keepFirst = "keep"
	zeroFirst = "zero"
)

type config struct {
	key                         record.Key
	counters                    []*record.Field
	first, zero, rise, restarts string
	modulusText                 *component.Text
	expire                      time.Duration
	missingKey                  string
	previous                    component.Map[*record.Field]
	rules                       rules

	name    string
	schema  *record.Schema
	timing  component.Timing
	format  record.TimeFormat
	modulus *expr.Expr
	// The fields that the step adds. last and since are nil without `time`.
	last, since, suspect, reset *record.Field
	// carried has the field for each entry of previous.
	carried   []*record.Field
	recordKey record.Key
	// holdsSpans says that a later step cuts the spans. It is final once the pipeline is built.
	holdsSpans bool
}

func (c *config) Settings() []component.Setting {
	return []component.Setting{
		{Name: "key", Into: &c.key, ShapesState: true, Doc: "The fields that identify a series. Without it, all records are one series."},
		{Name: "counters", Into: &c.counters, Main: true, Required: true, ShapesState: true, Doc: "The fields to replace with their differences."},
		{Name: "first", Into: &c.first, Default: dropFirst, OneOf: []string{dropFirst, keepFirst, zeroFirst},
			Doc: "A key's first record only sets the baseline. `keep` emits it without its counters, and `zero` bills it as a rise from 0, as for a session's counters."},
		{Name: "zero", Into: &c.zero, Default: "keep", OneOf: []string{"keep", "omit"},
			Doc: "`omit` leaves out differences of zero, and drops a record that has no others."},
		{Name: "decrease", Into: &c.rules.decrease, Default: confirm, OneOf: []string{confirm, fromZero, wrap, negative}, Doc: "What a fall means."},
		{Name: "modulus", Into: &c.modulusText, Doc: "For `wrap`, the value at which counters roll over. It may be an expression."},
		{Name: "restarts", Into: &c.restarts, OneOf: record.CalendarUnits, Doc: "For counters that return to 0 at the start of each such period in `time.zone`."},
		{Name: "rise", Into: &c.rise, Default: confirm, OneOf: []string{confirm, "trust"},
			Doc: "A rise of over 100 times the key's greatest is held until three more readings confirm it. `trust` bills every rise at once."},
		{Name: "max_rate", Into: &c.rules.maxRate, Positive: true,
			Doc: "The most that a counter can rise in each `per`. A rise within it is billed at once, and a lasting jump beyond it is rejected as `unconfirmed`."},
		{Name: "per", Into: &c.rules.per, Default: "1s", Positive: true, Doc: "The time that `max_rate` is for."},
		{Name: "expire", Into: &c.expire, Positive: true, Doc: "A key is forgotten this long after its last reading. The default is never."},
		{Name: "previous", Into: &c.previous, ShapesState: true,
			Doc: "Fields to add, each with the field whose value in the key's previous record it takes: `{last_status: status}`."},
		{Name: "missing_key", Into: &c.missingKey, Default: "reject", OneOf: []string{"reject", "record_key"},
			Doc: "With `record_key`, a record may lack some of the key's fields, and one that has none of them belongs to the series of its `$key`."},
	}
}

func (c *config) Build(b *component.Build) (component.Step, error) {
	if err := c.check(b); err != nil {
		return component.Step{}, err
	}
	if c.modulusText != nil {
		var err error
		if c.modulus, err = expr.Compile(*c.modulusText, b); err != nil {
			return component.Step{}, err
		}
	}
	c.name, c.schema, c.timing, c.format = b.Name, b.Schema, b.Timing, b.Timing.Format()
	c.suspect, c.reset = b.Schema.Literal("suspect"), b.Schema.Literal("reset")
	c.rules.timed, c.rules.trustsRises = b.Timing.Field != nil, c.rise == "trust"
	c.rules.maxJump = b.Timing.MaxJump
	var lag time.Duration
	if c.rules.timed {
		c.last, lag = b.Schema.Literal("last_"+b.Timing.Field.Label()), time.Nanosecond
		c.since, _ = b.Schema.Field(component.SpanStarts) // it is a good name
	}
	if c.restarts != "" {
		c.rules.restarts = &record.Calendar{Every: c.restarts, Zone: cmp.Or(c.format.Zone, time.UTC)}
	}
	for _, entry := range c.previous {
		field, err := b.Schema.Field(entry.Name)
		if err != nil {
			return component.Step{}, entry.At.Errorf("%v", err)
		}
		c.carried = append(c.carried, field)
	}
	if c.missingKey == "record_key" {
		field, _ := b.Schema.Field("$key") // it is a good name
		c.recordKey = record.Key{field}
	}
	return component.Step{Flow: c.flow(b), Lag: lag, EndsSpans: c.rules.timed, HoldSpans: func() { c.holdsSpans = true }, Keyed: &component.Keyed{
		Routes: []component.Route{func(dst []byte, r *record.Record) ([]byte, component.Sub, error) {
			if c.recordKey != nil {
				key, err := c.appendLooseKey(dst, r)
				return key, component.Sub{}, err
			}
			key, err := c.key.AppendRequired(dst, r)
			return key, component.Sub{}, err
		}},
		NewOperator: func() (component.Operator, error) { return newOperator(c), nil },
		Timers:      component.Deadlines.If(c.expire > 0),
		Contents:    component.Contents{Codec: c, KeyNames: c.key.Labels(), Nouns: map[uint8]string{0: "keys"}},
	}}, nil
}

func (c *config) flow(b *component.Build) component.Flow {
	flow := component.Flow{Kind: component.Edits, Sets: map[string]component.Fact{c.suspect.Name(): {}, c.reset.Name(): {}}}
	if c.recordKey == nil {
		flow.Keys = c.key
	}
	if c.last != nil {
		flow.Sets[c.last.Name()] = component.Fact{}
	}
	for _, entry := range c.previous {
		flow.Sets[entry.Name] = component.Fact{Text: b.Known.Of(entry.Value).Text}
	}
	for _, counter := range c.counters {
		flow.Sets[counter.Name()] = component.Fact{Counter: true, Counters: []string{counter.Name()}, Approximate: b.Known.Of(counter).Approximate}
	}
	return flow
}

// appendLooseKey takes absent fields as null, and adds the record's own key if all are.
func (c *config) appendLooseKey(dst []byte, r *record.Record) ([]byte, error) {
	key, absent := c.key.Append(dst, r)
	switch {
	case len(c.key) == 0:
		return record.AppendKeyPart(dst, r.Key()), nil
	case absent == nil || slices.ContainsFunc(c.key, func(f *record.Field) bool { return !f.Get(r).IsNil() }):
		return key, nil
	}
	if key, lacking := c.recordKey.Append(key, r); lacking == nil {
		return key, nil
	}
	return dst, record.Faultf(record.MissingKey, "the record has no key, and none of the key fields, such as %s", absent.Name())
}

func (c *config) check(b *component.Build) error {
	for i, counter := range c.counters {
		if slices.ContainsFunc(slices.Concat(c.counters[:i], c.key), func(f *record.Field) bool { return f.Name() == counter.Name() }) {
			return b.At.Errorf("%s is listed twice among the key and the counters", counter.Name())
		}
	}
	switch {
	case c.rules.decrease == wrap && c.modulusText == nil:
		return b.At.Errorf("`decrease: wrap` needs `modulus`, such as 2 ** 32")
	case c.rules.decrease != wrap && c.modulusText != nil:
		return c.modulusText.At.Errorf("`modulus` is used only with `decrease: wrap`")
	case c.rules.maxRate != nil && b.Timing.Field == nil && !b.Live:
		return b.At.Errorf("`max_rate` needs the records' times; set `time`")
	case c.rules.maxRate != nil && c.rise == "trust":
		return b.At.Errorf("`rise: trust` bills every rise, and `max_rate` holds some back; keep one of them")
	case c.restarts != "" && b.Timing.Field == nil && !b.Live:
		return b.At.Errorf("`restarts` needs the records' times; set `time`")
	}
	return nil
}
