// Package window is the `window` step.
package window

import (
	"slices"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Spec declares the step.
var Spec = component.Spec[component.Step]{
	Kind:    "window",
	Summary: "Emits a row of measures for each key and window of time.",
	Doc: "A row is `window_start`, `window_end`, the key fields and the measures. Rows come out by end, then key (null first), " +
		"once the watermark reaches their end or the run finishes. A record whose window has closed is rejected as `late`.",
	Example: `
time: {field: at, lateness: 5s}
steps:
  - window:
      key: [plant, unit]
      tumbling: 1m
      measures: {readings: count, mean: {mean: temperature, precision: 1}}`,
	New: func() component.Builder[component.Step] { return new(config) },
}

type config struct {
	key      record.Key
	tumbling time.Duration
	offset   time.Duration
	measures component.Map[measure]

	format record.TimeFormat
	// sources are the fields that the measures read, each once.
	sources []source
}

func (c *config) Settings() []component.Setting {
	return []component.Setting{
		{Name: "key", Into: &c.key, ShapesState: true, Doc: "The fields to group by. A missing or null field is a group of its own."},
		{Name: "tumbling", Into: &c.tumbling, Required: true, Positive: true, ShapesState: true, Doc: "The length of each window."},
		{Name: "offset", Into: &c.offset, Signed: true, ShapesState: true, Doc: "Shifts the bounds, as for shifts that start at 06:00."},
		{Name: "measures", Into: &c.measures, Required: true, Doc: "Each measure's name with `count` or `{KIND: field, precision?}`."},
	}
}

func (c *config) Build(b *component.Build) (component.Step, error) {
	if b.Timing.Field == nil && !b.Live {
		return component.Step{}, b.At.Errorf("a window over files needs the records' times; add `time: {field: NAME}`")
	}
	c.format = b.Timing.Format()
	taken := append(c.key.Labels(), "window_start", "window_end")
	for i := range c.measures {
		m := &c.measures[i]
		if slices.Contains(taken, m.Name) {
			return component.Step{}, m.At.Errorf("the row already has a field %s; give the measure another name", m.Name)
		}
		c.addSource(&m.Value)
	}
	return component.Step{Keyed: &component.Keyed{
		Route: func(dst []byte, r *record.Record) ([]byte, component.Sub, error) {
			key, _ := c.key.Append(dst, r)
			return key, component.Sub{ID: int64(r.Time.Add(-c.offset).Floor(c.tumbling).Add(c.offset))}, nil
		},
		NewOperator: func() (component.Operator, error) {
			return &operator{config: c, values: make([]value, len(c.sources))}, nil
		},
		Codec:       c,
		KeyNames:    c.key.Labels(),
		Nouns:       map[uint8]string{0: "windows"},
		Shape:       map[string]string{"measures": c.shape()},
		WaitsOnTime: true,
	}}, nil
}

type operator struct {
	*config
	values []value
}

func (o *operator) Process(c *component.Context, r *record.Record, cell *component.Cell) error {
	end := record.Time(c.Sub.ID).Add(o.tumbling)
	if end <= c.Watermark {
		return record.Faultf(record.Late, "its window ended at %s and the watermark is %s; raise `time.lateness`",
			o.format.Spell(end), o.format.Spell(c.Watermark))
	}
	for i := range o.sources {
		if err := o.sources[i].read(r, &o.values[i]); err != nil {
			return err
		}
	}
	p, open := cell.Value.(*pane)
	if !open {
		p = newPane(len(o.sources))
		p.spelling, cell.Value, cell.Due = o.key.Spelling(r), p, end-1
	}
	p.records++
	for i := range o.sources {
		if v := &o.values[i]; v.present {
			p.totals[i].add(v.number, o.sources[i].needs)
		}
	}
	return nil
}

func (o *operator) Timer(c *component.Context, cell *component.Cell) error {
	p := cell.Value.(*pane)
	cell.Value = nil
	row := o.appendBounds(append(c.Buffer(), '{'), c.Sub)
	row = o.appendMeasures(o.key.AppendMembers(row, c.Key, p.spelling), p)
	_, err := c.Emit(component.Main, append(row, '}'))
	return err
}

func (c *config) appendBounds(dst []byte, sub component.Sub) []byte {
	start := record.Time(sub.ID)
	dst = c.format.Append(record.AppendName(dst, "window_start"), start)
	return c.format.Append(record.AppendName(dst, "window_end"), start.Add(c.tumbling))
}

func (c *config) appendMeasures(dst []byte, p *pane) []byte {
	for i := range c.measures {
		m := &c.measures[i]
		dst = m.Value.append(record.AppendName(dst, m.Name), p)
	}
	return dst
}

func (c *config) Describe(dst, _ []byte, sub component.Sub, v component.Value) []byte {
	dst = append(record.AppendName(c.appendBounds(dst, sub), "measures"), '{')
	return append(c.appendMeasures(dst, v.(*pane)), '}')
}
