// Package sample is the `sample` step.
package sample

import (
	"slices"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Spec declares the step.
var Spec = component.Spec[component.Step]{
	Kind:    "sample",
	Summary: "Counts each key's records and keeps a uniform sample of them.",
	Doc: "A row is the key fields, `count` and `sample`. It is emitted when the key expires and when the run finishes; until then, " +
		"`weir state get` shows the count, and the value at each index. A sample that is not yet full is in order of arrival. " +
		"Every record has the same chance, and the draw depends only on `seed`, the key and the count.",
	Example: `
time: {field: at, lateness: 5s}
steps:
  - sample: {key: engagement, value: user_id, size: 5, expire: 1h}`,
	New: func() component.Builder[component.Step] { return new(config) },
}

// largestSize is about the most values that fit in one row.
const largestSize = 1_000_000

type config struct {
	key        record.Key
	value      *record.Field
	size, seed int
	expire     time.Duration
}

func (c *config) Settings() []component.Setting {
	return []component.Setting{
		{Name: "key", Into: &c.key, ShapesState: true, Doc: "The fields to group by. A missing or null field is a group of its own."},
		{Name: "value", Into: &c.value, ShapesState: true, Doc: "The field to sample; where it is missing, null is sampled. The default is the whole record."},
		{Name: "size", Into: &c.size, Main: true, Required: true, Positive: true, ShapesState: true,
			Doc: "How many values to keep for each key: at most 1,000,000."},
		{Name: "expire", Into: &c.expire, Positive: true, ShapesState: true,
			Doc: "A key's row is emitted, and the key starts afresh, this long after its first record. The default is never."},
		{Name: "seed", Into: &c.seed, Default: "0", Signed: true, Doc: "Picks another, equally fair, sample."},
	}
}

func (c *config) Build(b *component.Build) (component.Step, error) {
	switch {
	case c.size > largestSize:
		return component.Step{}, b.At.Errorf("`size` can be at most %d, because a sample goes out as one record", largestSize)
	case c.expire > 0 && b.Timing.Field == nil && !b.Live:
		return component.Step{}, b.At.Errorf("`expire` over files needs the records' times; add `time: {field: NAME}`")
	case slices.Contains(c.key.Labels(), "count") || slices.Contains(c.key.Labels(), "sample"):
		return component.Step{}, b.At.Errorf("the row has its own `count` and `sample`; `rename` the key field first")
	}
	for i, label := range c.key.Labels() {
		if slices.Index(c.key.Labels(), label) < i {
			return component.Step{}, b.At.Errorf("a row would have two fields named %s; `rename` the key field first", label)
		}
	}
	if c.value == nil {
		b.Schema.ReadWhole()
	}
	flow := component.Flow{Kind: component.Makes, Keys: c.key, Sets: b.Known.OfKey(c.key)}
	flow.Sets["count"], flow.Sets["sample"] = component.Fact{}, component.Fact{}
	return component.Step{Flow: flow, Merges: true, Keyed: &component.Keyed{
		Routes: []component.Route{func(dst []byte, r *record.Record) ([]byte, component.Sub, error) {
			key, _ := c.key.Append(dst, r)
			return key, component.Sub{Kind: countCell}, nil
		}},
		NewOperator: func() (component.Operator, error) { return &operator{config: c}, nil },
		Timers:      component.Deadlines.If(c.expire > 0),
		Contents:    component.Contents{Codec: c, KeyNames: c.key.Labels(), Nouns: map[uint8]string{countCell: "samples"}},
	}}, nil
}
