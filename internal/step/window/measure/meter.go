package measure

import (
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/js"
	"github.com/weir-stream/weir/internal/record"
)

// A Meter applies a plan for one goroutine.
type Meter struct {
	sources  []*source
	readings []reading
	plan     *Plan

	// views has one for each source, and a last for the measures that have none.
	views []view
	// Values holds each measure's JSON after Evaluate.
	Values [][]byte
	text   []byte
	window Window
	// functions holds the `javascript` measures that have been used, and err a failure of one that must stop the run.
	functions map[*Measure]*js.Function
	err       error
}

// NewMeter returns a meter.
func (p *Plan) NewMeter() *Meter {
	m := &Meter{
		plan: p, sources: p.sources, readings: make([]reading, len(p.sources)), functions: map[*Measure]*js.Function{},
		views: make([]view, len(p.sources)+1), Values: make([][]byte, len(p.measures)),
	}
	for i := range m.views {
		if m.views[i].meter = m; i < len(p.sources) {
			m.views[i].source = p.sources[i]
		}
	}
	return m
}

// Read takes what the measures need from a record, for Add. Errors are faults.
func (m *Meter) Read(r *record.Record) (err error) {
	for i, s := range m.sources {
		if in := &m.readings[i]; s.plain {
			in.number, in.present, err = s.field.Number(r)
		} else {
			err = s.read(r, in)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Add adds the record that was last read, whose time is at, to one of c.Key's panes.
func (m *Meter) Add(c *component.Context, p *Pane, at record.Time) {
	p.Records++
	for i, s := range m.sources {
		in := &m.readings[i]
		if !in.present {
			continue
		}
		t := p.totalsOf(i, len(m.sources))
		if t.count++; s.needs&needsSum != 0 {
			t.sum.Add(in.number)
		}
		if s.needs&needsSquares != 0 {
			t.squares.AddProduct(in.number, in.number)
		}
		if s.needs&needsRange != 0 {
			t.widen(in.number)
		}
		if s.needs&needsExtras != 0 {
			m.addExtras(c, t, s, at)
		}
	}
}

func (m *Meter) addExtras(c *component.Context, t *totals, s *source, at record.Time) {
	if t.extras == nil {
		t.extras = newExtras(s)
	}
	in := &m.readings[s.index]
	for _, part := range t.parts {
		part.add(in)
	}
	if s.needs&needsHeld != 0 {
		if t.held.add(in, s); len(t.held.tail) >= longestTail && c != nil {
			t.held.shorten(c, &m.views[s.index], at)
		}
	}
}

// With returns a copy of p, only to be evaluated, that also has the record that was last read.
func (m *Meter) With(p *Pane) *Pane {
	revised := new(Pane)
	m.Merge(revised, p)
	m.Add(nil, revised, 0) // with no context, p's lists are left alone
	return revised
}

// Merge adds one pane to another. They then share the lists of the one that was added.
func (m *Meter) Merge(into, from *Pane) {
	into.Records += from.Records
	for i, s := range m.sources {
		if i <= len(from.rest) {
			into.totalsOf(i, len(m.sources)).merge(from.totalsOf(i, len(m.sources)), s)
		}
	}
}

// Absorb is Merge for a pane that will be stored. at is the time of one of from's records.
func (m *Meter) Absorb(c *component.Context, into, from *Pane, at record.Time) {
	m.Merge(into, from)
	for i := range m.sources {
		if t := into.totalsOf(i, len(m.sources)); t.extras != nil && len(t.held.tail) >= longestTail {
			t.held.shorten(c, &m.views[i], at)
		}
	}
}

// Release deletes the lists of a pane that is no longer needed.
func (m *Meter) Release(c *component.Context, p *Pane) {
	for i, s := range m.sources {
		if s.needs&needsHeld != 0 && i <= len(p.rest) {
			if t := p.totalsOf(i, len(m.sources)); t.extras != nil {
				t.held.release(c, s)
			}
		}
	}
}

// A Window is what measures are evaluated over.
type Window struct {
	*Pane
	Start, End record.Time
	// Context reaches the pane's lists. Without it, measures that need them are left out.
	Context *component.Context
	// History is the key's earlier windows, to which this one is added. It may be nil.
	History *History
}

// Evaluate fills Values, which last until the next call. One that cannot be known is nil.
func (m *Meter) Evaluate(w Window) error {
	m.window, m.text = w, m.text[:0]
	for i := range m.sources {
		m.views[i].reset(w.totalsOf(i, len(m.sources)))
	}
	whole := &m.views[len(m.sources)]
	whole.records.count = w.Records
	whole.reset(&whole.records)

	for i, measure := range m.plan.measures {
		v, start := whole, len(m.text)
		if measure.source != nil {
			v = &m.views[measure.source.index]
		}
		if m.Values[i] = nil; w.Context != nil || !measure.needsContext(v) {
			m.text = measure.appendResult(m.text, v)
			m.Values[i] = m.text[start:]
		}
	}
	if w.History != nil {
		w.History.keepOnly(m.plan.measures)
	}
	return m.err
}

// needsContext reports whether the result can be had only while the step runs.
func (m *Measure) needsContext(v *view) bool {
	return m.function != nil || m.kind.remembers || m.kind.needs&needsHeld != 0 && v.extras != nil && len(v.held.lists) > 0
}

func (m *Measure) appendResult(dst []byte, v *view) []byte {
	k := m.kind
	switch {
	case v.count == 0 && k.empty != "":
		return append(dst, k.empty...)
	case v.count == 0 && k.reads != nil:
	case k.write != nil:
		return k.write(dst, v, m)
	default:
		if n, ok := k.number(v, m); ok {
			return m.appendNumber(dst, n)
		}
	}
	return append(dst, "null"...)
}
