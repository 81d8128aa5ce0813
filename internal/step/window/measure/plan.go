package measure

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/expr"
	"github.com/weir-stream/weir/internal/record"
)

// A Plan is a step's measures and the sources that they share.
type Plan struct {
	measures []*Measure
	// sources are in order of identity, so that the order of the measures does not shape state.
	sources []*source
	clock   clock

	// What follows depends on the layouts that the step has had, of which the present one is last.
	layouts    []layout
	provenance *provenance
	// listKinds has the Sub.Kind of a source's lists by its identity, and lists by its index.
	listKinds       map[string]uint8
	lists           []uint8
	carries, levels []Track
}

// mostSources is how many a list's Sub.Kind can tell apart, less one kind that the step keeps for itself.
const mostSources = math.MaxUint8

// NewPlan checks measures and works out what a pane must keep for them.
func NewPlan(measures component.Map[Measure], b *component.Build) (*Plan, error) {
	p := &Plan{clock: newClock(b.Timing.Format())}
	for i := range measures {
		m := &measures[i].Value
		m.name, m.index, m.firstError = measures[i].Name, i, new(atomic.Pointer[record.Fault])
		if err := p.add(m, b); err != nil {
			return nil, err
		}
		m.ofQuotients = m.Field() != nil && b.Known.Of(m.Field()).Approximate
		m.trailID = xxh3.HashString(m.name + ": " + m.definition)
		m.definitionID = xxh3.HashString(cmp.Or(m.definition, m.kindName))
		p.measures = append(p.measures, m)
	}
	if len(p.sources) > mostSources {
		return nil, b.At.Errorf("the measures read %d different things, and one step can read %d; split them between steps", len(p.sources), mostSources)
	}
	slices.SortFunc(p.sources, func(a, b *source) int { return cmp.Compare(a.identity, b.identity) })
	for i, s := range p.sources {
		s.index = i
	}
	return p.After(nil)
}

func (p *Plan) add(m *Measure, b *component.Build) error {
	if err := m.check(); err != nil {
		return err
	}
	if err := m.compile(b); err != nil {
		return err
	}
	if m.kind.variant != nil {
		m.kind = cmp.Or(m.kind.variant(m), m.kind)
	}
	switch {
	case m.kind.reads == nil && m.where != nil:
		return m.where.At.Errorf("%s reads no records, so it takes no `where`", m.kindName)
	case m.kind.follows:
		return p.follow(m)
	case m.kind.reads == nil, m.kind.needs == 0 && m.subject == wholeRecord && m.where == nil:
		return nil // the pane's count of records is enough
	}
	s, err := p.newSource(m, b)
	if err != nil {
		return err
	}
	field := s.field
	if i := slices.IndexFunc(p.sources, func(other *source) bool { return other.identity == s.identity }); i >= 0 {
		s = p.sources[i]
	} else {
		p.sources = append(p.sources, s)
	}
	s.needs, s.examples = s.needs|m.kind.needs, max(s.examples, m.limit)
	m.source, m.definition = s, m.kindName+" "+s.identity
	if m.carries() {
		s.needs |= needsCarry
	}
	if m.IsTotal() {
		return s.watchTotal(m, field, b.Known)
	}
	return nil
}

func (p *Plan) follow(m *Measure) error {
	var names []string
	for _, earlier := range p.measures {
		names = append(names, earlier.name)
		if earlier.name == m.subject {
			m.of, m.definition = earlier, m.kindName+" of "+cmp.Or(earlier.definition, earlier.kindName)
			return nil
		}
	}
	return m.at.Errorf("%s takes the name of a measure above it, and there is no %q%s", m.kindName, m.subject, component.Suggest(m.subject, names))
}

func (p *Plan) newSource(m *Measure, b *component.Build) (s *source, err error) {
	s = &source{countNulls: m.nulls == "count", other: cmp.Or(m.timeColumn, m.otherColumn), clock: p.clock}
	if s.projection, err = m.kind.reads(m); err != nil {
		return nil, err
	}
	switch {
	case m.kind.timed:
		s.pairing = withTime
	case m.otherColumn != nil && s.numeric:
		s.pairing = withNumber
	case m.otherColumn != nil:
		s.pairing = withValue
	}
	if m.subject != wholeRecord {
		if s.field, err = b.Schema.Field(m.subject); err != nil {
			return nil, m.at.Errorf("%v", err)
		}
	} else if s.payload {
		b.Schema.ReadWhole()
	}
	where := ""
	if m.where != nil {
		where = strings.TrimSpace(m.where.Value)
		s.where, err = expr.Compile(*m.where, b)
	}
	s.identify(where)
	return s, err
}

// Remembers reports whether any measure needs a key's History.
func (p *Plan) Remembers() bool {
	return slices.ContainsFunc(p.measures, func(m *Measure) bool { return m.kind.remembers })
}
