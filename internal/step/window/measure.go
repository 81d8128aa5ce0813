package window

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A statistic is computed from a field's totals. It is null with fewer values than least.
type statistic struct {
	needs needs
	least int64
	of    func(t *totals) record.Number
}

var statistics = map[string]statistic{
	"count":           {0, 0, func(t *totals) record.Number { return record.Int(t.count) }},
	"sum":             {needsSum, 0, func(t *totals) record.Number { return t.sum.Number() }},
	"mean":            {needsSum, 1, func(t *totals) record.Number { return t.sum.Number().Quo(record.Int(t.count)) }},
	"min":             {needsRange, 1, func(t *totals) record.Number { return t.bounds[0] }},
	"max":             {needsRange, 1, func(t *totals) record.Number { return t.bounds[1] }},
	"variance":        {needsSum | needsSquares, 1, func(t *totals) record.Number { return t.variance(t.count) }},
	"variance_sample": {needsSum | needsSquares, 2, func(t *totals) record.Number { return t.variance(t.count - 1) }},
	"stddev":          {needsSum | needsSquares, 1, func(t *totals) record.Number { return t.variance(t.count).Sqrt() }},
	"stddev_sample":   {needsSum | needsSquares, 2, func(t *totals) record.Number { return t.variance(t.count - 1).Sqrt() }},
}

// A measure is `count` or {KIND: field, precision?}.
type measure struct {
	kind      string
	statistic statistic
	field     *record.Field // nil counts records
	precision *int
	source    int
}

func (m *measure) DecodeNode(n *component.Node, schema *record.Schema) error {
	if n.Kind == component.ScalarNode && n.Text == "count" {
		return nil
	}
	kinds := slices.Sorted(maps.Keys(statistics))
	if n.Kind != component.MapNode {
		return n.At.Errorf("a measure is `count`, or a kind with its field, such as {sum: amount}")
	}
	for _, e := range n.Entries {
		if s, ok := statistics[e.Name]; ok {
			m.kind, m.statistic = e.Name, s
			break
		}
	}
	if m.kind == "" && len(n.Entries) > 0 {
		return n.Entries[0].At.Unknown("measure", n.Entries[0].Name, kinds)
	}
	return component.Decode(n, m, schema)
}

func (m *measure) Settings() []component.Setting {
	return []component.Setting{
		{Name: m.kind, Into: &m.field, Required: true, Doc: "The field to measure."},
		{Name: "precision", Into: &m.precision, Doc: "Rounds to this many decimals, half to even."},
	}
}

func (m *measure) append(dst []byte, p *pane) []byte {
	if m.field == nil {
		return strconv.AppendInt(dst, p.records, 10)
	}
	t := &p.totals[m.source]
	if t.count < m.statistic.least {
		return append(dst, "null"...)
	}
	n := m.statistic.of(t)
	if m.precision != nil {
		n = n.Round(int32(min(*m.precision, record.MaxDigits)), record.HalfEven)
	}
	return n.Append(dst)
}

// A source is a field that measures read, and what they need of it.
type source struct {
	field *record.Field
	needs needs
}

type value struct {
	number  record.Number
	present bool
}

func (s *source) read(r *record.Record, into *value) (err error) {
	if s.needs == 0 {
		into.present = !s.field.Get(r).IsNil()
		return nil
	}
	into.number, into.present, err = s.field.Number(r)
	return err
}

func (c *config) addSource(m *measure) {
	if m.field == nil {
		return
	}
	m.source = slices.IndexFunc(c.sources, func(s source) bool {
		return s.field.Name() == m.field.Name() && (s.needs == 0) == (m.statistic.needs == 0)
	})
	if m.source < 0 {
		m.source, c.sources = len(c.sources), append(c.sources, source{field: m.field})
	}
	c.sources[m.source].needs |= m.statistic.needs
}

// shape spells what open windows hold, which a measure's name and precision do not change.
func (c *config) shape() string {
	var parts []string
	for _, s := range c.sources {
		parts = append(parts, s.needs.String()+" of "+s.field.Name())
	}
	return "[" + strings.Join(parts, "; ") + "]"
}
