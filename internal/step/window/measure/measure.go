// Package measure computes the figures in a window's row.
//
// A measure is a statistic over a source: the values that a projection takes
// from one field. Measures with the same source share its accumulators, all of
// which can be merged, so that a window may be put together from panes.
package measure

import (
	"maps"
	"slices"
	"sync/atomic"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/js"
	"github.com/weir-stream/weir/internal/record"
)

// A Measure is `count` or {KIND: field, ...settings}.
type Measure struct {
	kindName string
	kind     *kind
	at       component.Position
	subject  string
	options

	// What NewPlan works out.
	name   string
	source *source
	// ofQuotients says that its field may hold some.
	ofQuotients bool
	// of is the measure that this one follows from window to window.
	of *Measure
	// definition spells what is measured. trailID, which has the name too, finds the measure in a key's history.
	definition            string
	definitionID, trailID uint64
	// accepts is the test of the measures that count matches.
	accepts    predicate
	index      int
	program    *js.Program
	firstError *atomic.Pointer[record.Fault]
}

// wholeRecord stands for the record where a measure takes a field.
const wholeRecord = "*"

// DecodeNode implements component.NodeDecoder.
func (m *Measure) DecodeNode(n *component.Node, schema *record.Schema) error {
	m.at = n.At
	if n.Kind == component.ScalarNode {
		if k := kinds[n.Text]; k != nil && !k.fieldless {
			return n.At.Errorf("%s needs a field, as in {%s: amount}", n.Text, n.Text)
		}
		n = &component.Node{Kind: component.MapNode, At: n.At, Entries: component.Map[*component.Node]{
			{Name: n.Text, At: n.At, Value: component.Scalar(wholeRecord, n.At)},
		}}
	}
	if len(n.Entries) == 0 {
		return n.At.Errorf("a measure is `count`, or a kind with its field, such as {sum: amount}")
	}
	for _, e := range n.Entries {
		// streamdaq has the one name for the measure and for its list.
		if e.Name == "percentiles" && e.Value.Kind != component.ScalarNode {
			return e.At.Errorf("the list of percentiles is `at`, as in {percentiles: amount, at: [50, 99]}")
		}
	}
	first := slices.IndexFunc(n.Entries, func(e component.Entry[*component.Node]) bool { return kinds[e.Name] != nil })
	if first < 0 {
		unknown := n.Entries[max(0, slices.IndexFunc(n.Entries, func(e component.Entry[*component.Node]) bool { return !isOption(e.Name) }))]
		return unknown.At.Unknown("measure", unknown.Name, Kinds())
	}
	m.kindName = n.Entries[first].Name
	m.kind = kinds[m.kindName]
	return component.Decode(n, m, schema)
}

// Settings implements component.Config.
func (m *Measure) Settings() []component.Setting {
	subject := component.Setting{Name: m.kindName, Into: &m.subject, Required: true, Doc: "The field to measure."}
	if m.kind.fieldless {
		subject.Required, subject.Default = false, wholeRecord
	}
	settings := []component.Setting{subject}
	for _, s := range m.settings() {
		if slices.Contains(m.kind.options, s.Name) || slices.Contains(commonOptions, s.Name) {
			settings = append(settings, s)
		}
	}
	return settings
}

// Kinds lists the kinds of measure.
func Kinds() []string { return slices.Sorted(maps.Keys(kinds)) }

// IsTotal reports whether the measure adds a field up.
func (m *Measure) IsTotal() bool { return slices.Contains(m.kind.options, "missing") }

// Figure says whether its results add up over rows. known is of the records that it measures.
func (m *Measure) Figure(known component.Facts) component.Figure {
	switch field := m.Field(); {
	case m.kind.additive || m.IsTotal():
		return component.Total
	case field != nil && !m.kind.counts:
		return max(component.Level, known.Of(field).Figure)
	}
	return component.Level
}

// Kind returns the name of the measure's kind.
func (m *Measure) Kind() string { return m.kindName }

// IsApproximate reports whether the measure may be a quotient, or made of some.
func (m *Measure) IsApproximate() bool {
	return m.ofQuotients || !slices.Contains([]string{"sum", "min", "max", "first", "last"}, m.kindName)
}

// Field returns the field that is measured, or nil.
func (m *Measure) Field() *record.Field {
	if m.source == nil {
		return nil
	}
	return m.source.field
}

// A Show says which rows have a measure. Checks can always use it.
type Show uint8

// Where a measure can be shown.
const (
	Always Show = iota
	OnFailure
	Never
)

// Show returns which rows have the measure.
func (m *Measure) Show() Show {
	switch {
	case m.show == "never":
		return Never
	case m.show == "failed" || m.show == "" && m.kind.needs&needsExamples != 0:
		return OnFailure
	}
	return Always
}

// appendNumber appends n at the measure's precision.
func (m *Measure) appendNumber(dst []byte, n record.Number) []byte {
	if m.precision != nil {
		round := record.Number.Round
		if m.ofQuotients {
			round = record.Number.RoundApproximate
		}
		n = round(n, int32(min(*m.precision, record.MaxDigits)), record.HalfEven)
	}
	return n.Append(dst)
}
