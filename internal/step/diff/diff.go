// Package diff is the `diff` step.
package diff

import (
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
	Doc: "With `time` set, `last_<time field>` is added: the time of the key's last record that set a baseline or, after a restart, " +
		"of the suspect reading. An absent counter keeps its baseline. A reading older than the key's last is rejected as `out_of_order`.\n\n" +
		"| `decrease` | When a counter falls |\n|---|---|\n" +
		"| `confirm` | A fall is never billed. The record goes out without that counter and with `suspect: [names]`, also on the side stream `suspect`. " +
		"If a later reading is back at or above the old one, the fall was a glitch, and the difference is from the old one. " +
		"If it rises above the suspect but stays below the old one, the counter restarted: the difference is from the suspect, and `reset: [names]` is added. " +
		"Otherwise it is the new suspect. |\n" +
		"| `zero` | It restarted from zero: the difference is the reading, and `reset: [names]` is added. |\n" +
		"| `wrap` | It rolled over at `modulus`, if that makes a rise of under half the modulus; otherwise as `confirm`. |\n" +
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

type config struct {
	key                   record.Key
	counters              []*record.Field
	first, zero, decrease string
	modulusText           *component.Text
	maxRate               *record.Number
	per, expire           time.Duration
	missingKey            string
	previous              component.Map[*record.Field]

	modulus *expr.Expr
	format  record.TimeFormat
	// The fields that the step adds. last is nil without `time`.
	last, suspect, reset *record.Field
	// carried has the field for each entry of previous.
	carried   []*record.Field
	recordKey record.Key
}

func (c *config) Settings() []component.Setting {
	return []component.Setting{
		{Name: "key", Into: &c.key, ShapesState: true, Doc: "The fields that identify a series. Without it, all records are one series."},
		{Name: "counters", Into: &c.counters, Main: true, Required: true, ShapesState: true, Doc: "The fields to replace with their differences."},
		{Name: "first", Into: &c.first, Default: "drop", OneOf: []string{"drop", "keep"},
			Doc: "A key's first record only sets the baseline. `keep` emits it without its counters."},
		{Name: "zero", Into: &c.zero, Default: "keep", OneOf: []string{"keep", "omit"},
			Doc: "`omit` leaves out differences of zero, and drops a record that has no others."},
		{Name: "decrease", Into: &c.decrease, Default: confirm, OneOf: []string{confirm, fromZero, wrap, negative}, Doc: "What a fall means."},
		{Name: "modulus", Into: &c.modulusText, Doc: "For `wrap`, the value at which counters roll over. It may be an expression."},
		{Name: "max_rate", Into: &c.maxRate, Positive: true, Doc: "A rise of more than this for each `per` is suspect, as a fall is."},
		{Name: "per", Into: &c.per, Default: "1s", Positive: true, Doc: "The time that `max_rate` is for."},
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
	c.format, c.suspect, c.reset = b.Timing.Format(), b.Schema.Literal("suspect"), b.Schema.Literal("reset")
	if b.Timing.Field != nil {
		c.last = b.Schema.Literal("last_" + b.Timing.Field.Label())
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
	return component.Step{Keyed: &component.Keyed{
		Route: func(dst []byte, r *record.Record) ([]byte, component.Sub, error) {
			if c.recordKey != nil {
				key, err := c.appendLooseKey(dst, r)
				return key, component.Sub{}, err
			}
			key, err := c.key.AppendRequired(dst, r)
			return key, component.Sub{}, err
		},
		NewOperator: func() (component.Operator, error) { return newOperator(c), nil },
		Codec:       c,
		KeyNames:    c.key.Labels(),
		Nouns:       map[uint8]string{0: "keys"},
		Deadlines:   true,
		WaitsOnTime: c.expire > 0,
	}}, nil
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
	case c.decrease == wrap && c.modulusText == nil:
		return b.At.Errorf("`decrease: wrap` needs `modulus`, such as 2 ** 32")
	case c.decrease != wrap && c.modulusText != nil:
		return c.modulusText.At.Errorf("`modulus` is used only with `decrease: wrap`")
	case c.maxRate != nil && b.Timing.Field == nil && !b.Live:
		return b.At.Errorf("`max_rate` needs the records' times; set `time`")
	}
	return nil
}
