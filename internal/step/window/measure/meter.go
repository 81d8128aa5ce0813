package measure

import (
	"bytes"
	"slices"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/cpu"
	"github.com/weir-stream/weir/internal/js"
	"github.com/weir-stream/weir/internal/record"
)

// A Meter applies a plan for one goroutine.
type Meter struct {
	sources  []*source
	readings []reading
	plan     *Plan
	// skipped names a count in the summary for each total that the record last read has no value for.
	skipped []string

	// views has one for each source, and a last for the measures that have none.
	views []view
	// Values holds each measure's JSON after Evaluate.
	Values [][]byte
	text   []byte
	window *Window
	// spent is the memory that the window's values have taken, and isLarge says that it has the lock on large.
	spent   int64
	isLarge bool
	// Lasts has, after Evaluate, the last reading before Window.Next of each of the plan's Carries.
	Lasts []Last
	// learnt says which measures have added the window to their history.
	learnt []bool
	// functions holds the `javascript` measures that have been used, and err a failure of one that must stop the run.
	functions map[*Measure]*js.Function
	err       error
}

// NewMeter returns a meter.
func (p *Plan) NewMeter() *Meter {
	m := &Meter{
		plan: p, sources: p.sources, readings: cpu.MakeApart[reading](len(p.sources)), functions: map[*Measure]*js.Function{},
		views: cpu.MakeApart[view](len(p.sources) + 1), Values: cpu.MakeApart[[]byte](len(p.measures)), learnt: cpu.MakeApart[bool](len(p.measures)),
		text: cpu.MakeApart[byte](0),
	}
	for i := range m.views {
		m.views[i].meter = m
		if i < len(p.sources) {
			m.views[i].source = p.sources[i]
		}
	}
	return m
}

// Read takes what the measures need from a record, for Add. Errors are faults.
func (m *Meter) Read(r *record.Record) (err error) {
	m.skipped = m.skipped[:0]
	for i, s := range m.sources {
		in := &m.readings[i]
		if s.plain {
			in.number, in.present, err = s.field.Number(r)
		} else {
			err = s.read(r, in)
		}
		if !in.present && err == nil && s.billed != nil {
			err = m.noteMissing(r, s)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Reread is Read for a record that was accepted earlier, and is about to be added to p.
// A measure that has been added since, and cannot take it, is unknown in that pane.
func (m *Meter) Reread(r *record.Record, p *Pane) {
	m.skipped = m.skipped[:0]
	for i, s := range m.sources {
		in := &m.readings[i]
		if err := s.read(r, in); err != nil {
			lacks := make([]needs, len(m.sources))
			lacks[i] = lacksAll
			p.provenance = p.provenance.merge(&provenance{layout: len(m.plan.layouts) - 1, lacks: lacks})
		}
	}
}

// CountSkipped adds to the summary the values that the record last read lacks. Add does so itself.
func (m *Meter) CountSkipped(c *component.Context) {
	for _, name := range m.skipped {
		c.Count(name, 1)
	}
}

// Add adds the record that was last read, whose time is at, to one of c.Key's panes.
func (m *Meter) Add(c *component.Context, p *Pane, at record.Time) {
	if p.Records == 0 && p.provenance == nil {
		p.provenance = m.plan.provenance
	}
	p.Records++
	m.CountSkipped(c)
	for i, s := range m.sources {
		in := &m.readings[i]
		if !in.present {
			continue
		}
		t := p.totalsOf(i, len(m.sources))
		t.add(in.number, s.needs)
		if s.needs&needsExtras != 0 {
			m.addExtras(c, p, t, s, at)
		}
	}
}

func (m *Meter) addExtras(c *component.Context, p *Pane, t *totals, s *source, at record.Time) {
	if t.extras == nil {
		t.extras = newExtras(s.needs, s.examples)
	}
	in := &m.readings[s.index]
	for _, part := range t.parts {
		part.add(in)
	}
	if s.needs&^p.provenance.lacking(s.index)&needsHeld != 0 {
		t.held.add(in, s)
		if len(t.held.tail) >= longestTail {
			t.held.shorten(c, &m.views[s.index], at)
		}
	}
}

// Merge adds one pane to another. They then share the lists of the one that was added.
func (m *Meter) Merge(into, from *Pane) {
	into.Records += from.Records
	into.provenance = into.provenance.merge(from.provenance)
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
				t.held.release(c, &m.views[i])
			}
		}
	}
	if p.provenance != nil {
		for _, list := range p.provenance.orphans {
			c.State.Clear(c.Key, list)
		}
	}
}

// A Window is what measures are evaluated over.
type Window struct {
	*Pane
	Start, End record.Time
	// Next is when the next window starts. It is set if the key is to carry values there.
	Next *record.Time
	// Context reaches the pane's lists. Without it, measures that need them are left out.
	Context *component.Context
	// History is the key's earlier windows, to which this one is added. It may be nil.
	History *History
	// Past is set along with Context.
	Past Past
	// Partial says that the pane lacks some of the window's records, so that only counts and sums mean anything.
	Partial bool
}

// Evaluate fills Values, which last until the next call, as the window must. One that cannot be known is nil.
func (m *Meter) Evaluate(w *Window) error {
	m.window = w
	err := m.evaluate(w)
	m.release()
	return err
}

func (m *Meter) evaluate(w *Window) error {
	views := m.views
	for i := range m.sources {
		views[i].reset(w.totalsOf(i, len(m.sources)))
	}
	whole := &views[len(m.sources)]
	whole.records.count = w.Records
	whole.reset(&whole.records)
	clear(m.learnt)
	text, knowsAll := m.text[:0], !w.Partial && w.provenance == nil
	for i, measure := range m.plan.measures {
		v, start := whole, len(text)
		if measure.source != nil {
			v = &views[measure.source.index]
		}
		switch {
		case !knowsAll && !w.knows(measure):
			text = append(text, "null"...)
		case w.Context == nil && measure.needsContext(v):
			m.Values[i] = nil
			continue
		case measure.kind.needs&needsHeld != 0 && v.count > 0 && !v.load(measure):
			return m.tooMany(measure, v)
		default:
			text = measure.appendResult(text, v)
		}
		m.Values[i] = text[start:]
	}
	m.text = text
	if w.History != nil {
		w.History.keepOnly(m.plan.measures)
	}
	m.findLasts()
	return m.err
}

// knows reports whether the pane has all that a measure needs.
func (w *Window) knows(m *Measure) bool {
	if w.Partial && !m.kind.additive {
		return false
	}
	return m.source == nil || w.provenance.lacking(m.source.index)&(m.kind.needs|needsCount) == 0
}

// Held counts the values that had to be gone through for the window that was last evaluated.
func (m *Meter) Held() (count int64) {
	for i, s := range m.sources {
		if v := &m.views[i]; s.needs&needsLevels != 0 || v.extras != nil && (len(v.held.lists) > 0 || len(v.held.tail) > longestTail) {
			count += v.count
		}
	}
	return count
}

// IsSilent reports whether the window that was last evaluated has no values for any of some measures.
// It is false if they are all counts, since no values is just what a count can tell.
func (m *Meter) IsSilent(measures []int) (silent bool) {
	for _, i := range measures {
		measure := m.plan.measures[i]
		for measure.of != nil {
			measure = measure.of
		}
		switch s := measure.source; {
		case s == nil || measure.kind.counts:
		case s.where == nil && m.views[s.index].count == 0, m.window.Records == 0:
			silent = true
		default:
			return false
		}
	}
	return silent
}

// A Sent is a measure's value in a row, with the means to find it again after measures have been renamed.
type Sent struct {
	Named, Defined uint64
	JSON           []byte
}

// Sent returns a copy of Values.
func (m *Meter) Sent() []Sent {
	sent := make([]Sent, len(m.Values))
	for i, measure := range m.plan.measures {
		sent[i] = Sent{measure.trailID, measure.definitionID, bytes.Clone(m.Values[i])}
	}
	return sent
}

// Recall returns what was sent for the ith measure, or null.
func (m *Meter) Recall(sent []Sent, i int) []byte {
	measure := m.plan.measures[i]
	at := slices.IndexFunc(sent, func(s Sent) bool { return s.Named == measure.trailID })
	if at < 0 {
		at = slices.IndexFunc(sent, func(s Sent) bool { return s.Defined == measure.definitionID })
	}
	if at < 0 {
		return []byte("null")
	}
	return sent[at].JSON
}

// needsContext reports whether the result can be had only while the step runs.
func (m *Measure) needsContext(v *view) bool {
	return m.function != nil || m.kind.remembers || m.carries() || m.kind.needs&needsLevels != 0 ||
		m.kind.needs&needsHeld != 0 && v.extras != nil && len(v.held.lists) > 0
}

func (m *Measure) appendResult(dst []byte, v *view) []byte {
	k := m.kind
	switch {
	case v.count == 0 && k.empty != "":
		return append(dst, k.empty...)
	case v.count == 0 && k.reads != nil && !k.outlastsValues:
	case k.write != nil:
		return k.write(dst, v, m)
	default:
		if n, ok := k.number(v, m); ok {
			return m.appendNumber(dst, n)
		}
	}
	return append(dst, "null"...)
}
