// Package dedup is the `dedup` step.
package dedup

import (
	"slices"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Spec declares the step.
var Spec = component.Spec[component.Step]{
	Kind:    "dedup",
	Summary: "Passes the first record with each key.",
	Doc: "It is exact: every key is kept whole. Later records go to the side stream `duplicates`. " +
		"A record without its whole key is rejected as `missing_key`, and one too old to judge as `late`. " +
		"Records with different `$meta.group` are never duplicates of each other.\n\n" +
		"A record that a later step rejects has still been seen, so a corrected copy with the same key is a duplicate. [Mend the reject](../running.md#mending-rejects) to count it.",
	Example: `
time: {field: at, lateness: 1h}
steps:
  - dedup: {key: [tenant, id], keep: 30d}`,
	Sides: []string{"duplicates"},
	New:   func() component.Builder[component.Step] { return new(config) },
}

const duplicates component.Side = 1

type config struct {
	key  record.Key
	keep time.Duration
}

func (c *config) Settings() []component.Setting {
	return []component.Setting{
		{Name: "key", Into: &c.key, Main: true, Required: true, ShapesState: true,
			Doc: "The fields that identify a record. `\"*\"` is the whole payload, in any order of fields."},
		{Name: "keep", Into: &c.keep, Positive: true,
			Doc: "A key is forgotten once the watermark is this far past its first record. The default is for ever."},
	}
}

func (c *config) Build(b *component.Build) (component.Step, error) {
	appendKey, names := c.key.AppendRequired, append(c.key.Labels(), "group")
	flow := component.Flow{Kind: component.Edits, Keys: c.key}
	if slices.ContainsFunc(c.key, func(f *record.Field) bool { return f.Name() == "*" }) {
		if len(c.key) > 1 {
			return component.Step{}, b.At.Errorf(`the key "*" is the whole record, so it stands alone`)
		}
		appendKey, names = appendWholeRecord, []string{"record", "group"}
		c.key[0].MarkOptional() // it names no field
		b.Schema.ReadWhole()
	}
	op := &operator{format: b.Timing.Format()}
	return component.Step{Flow: flow, Duplicates: duplicates, Keyed: &component.Keyed{
		Routes: []component.Route{func(dst []byte, r *record.Record) ([]byte, component.Sub, error) {
			key, err := appendKey(dst, r)
			if r.Extra != nil {
				key = r.AppendMetaKey(key, "group")
			}
			return key, component.Sub{}, err
		}},
		NewOperator: func() (component.Operator, error) { return op, nil },
		Timers:      component.ByWatermark.If(c.keep > 0),
		Contents:    component.Contents{KeyNames: names, Retain: c.keep},
	}}, nil
}

// appendWholeRecord compares top-level values as keys do, so that 7 and "7" are the same.
func appendWholeRecord(dst []byte, r *record.Record) ([]byte, error) {
	var scratch []byte
	text := make([]byte, 0, 512)
	text = append(text, '{')
	for _, member := range record.JSON(r.Payload(&scratch)).AppendSortedMembers(make([][2]record.Value, 0, 32)) {
		name, v := member[0], member[1]
		if v.Kind() == record.KindNumber || v.Kind() == record.KindBool {
			v = record.TextBytes(v.Bytes())
		}
		text = v.AppendCanonical(append(name.AppendCanonical(record.AppendComma(text)), ':'))
	}
	return record.AppendKeyPart(dst, record.TextBytes(append(text, '}'))), nil
}

type operator struct {
	format record.TimeFormat
}

func (o *operator) Process(c *component.Context, r *record.Record, _ *component.Cell) error {
	switch c.State.Remember() {
	case component.New:
		c.Pass(component.Main, r)
	case component.Known:
		c.Drop("duplicate")
		c.Pass(duplicates, r)
	case component.TooOld:
		return record.Faultf(record.Late, "keys from %s have been forgotten, so this could be a duplicate; raise `keep` or `time.lateness`",
			o.format.Spell(r.Time))
	}
	return nil
}

func (*operator) Timer(*component.Context, *component.Cell) error { return nil }
