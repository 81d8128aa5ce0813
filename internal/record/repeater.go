package record

import "slices"

// A Repeater is an Editor for setting the same fields in record after record. Most
// records of a batch are laid out alike, so it lets them share the view that the editor made
// for the first, and adds their values to it as columns. One serves one goroutine.
type Repeater struct {
	editor Editor
	// slots is nil if a field is not at the top level of the payload.
	slots []int

	arena *Arena
	// draft is nil while the editor has the record.
	base, draft *Record
	model       layout
}

// A layout is what the editor made of a record. It is valid until the arena is reset.
type layout struct {
	epoch int
	// from is the record's view, and present has a bit for each of the fields that it had.
	from    *view
	present uint64
	made    *view
	// shared is like made, and has room for more values.
	shared *view
}

const (
	sharedValues = 512
	// longestShared keeps a record that has only shared values far from the limits on size and depth.
	longestShared = 256
)

// NewRepeater returns a repeater for some fields, each of which must be set once for every record, in order.
func NewRepeater(fields []*Field) *Repeater {
	p := new(Repeater)
	isOdd := func(f *Field) bool { return !f.InPayload() || f.rootSlot >= 0 }
	if len(fields) <= 64 && !slices.ContainsFunc(fields, isOdd) {
		for _, f := range fields {
			p.slots = append(p.slots, f.slot)
		}
	}
	return p
}

func (p *Repeater) presentIn(r *Record) (present uint64) {
	for _, slot := range p.slots {
		present <<= 1
		if r.spans[slot] != 0 {
			present |= 1
		}
	}
	return present
}

// Start begins the changes to r. Values that are set must last as long as it does.
func (p *Repeater) Start(a *Arena, r *Record) {
	p.arena, p.base, p.draft = a, r, nil
	m := &p.model
	if m.made == nil || m.epoch != a.epoch || m.from != r.view || m.present != p.presentIn(r) || len(r.body) > mostUnchecked {
		p.editor.Start(r)
		return
	}
	if m.shared == nil || len(m.shared.values)+len(p.slots) > cap(m.shared.values) {
		m.shared = a.newView(m.made)
		m.shared.values = a.values.take(sharedValues)[:0]
	}
	p.draft = a.Copy(r)
	p.draft.spans, p.draft.view = a.cloneSpans(r.spans), m.shared
}

// Draft returns the record with the changes so far. It is valid until the next Set.
func (p *Repeater) Draft() *Record {
	if p.draft == nil {
		return p.editor.Draft()
	}
	return p.draft
}

// Set gives one of the fields, or a note, a value.
func (p *Repeater) Set(f *Field, v Value) {
	r := p.draft
	if r != nil && (f.slot < 0 || v.length() > longestShared || !v.Exists()) {
		p.editor.Start(r)
		r, p.draft, p.base = nil, nil, nil
	}
	if r == nil {
		p.editor.Set(f, v)
		return
	}
	f.schema.emptyWithin(r.spans, f.slot)
	r.spans[f.slot] = r.view.hold(v)
}

// Build returns the changed record.
func (p *Repeater) Build() (*Record, error) {
	if r := p.draft; r != nil {
		const usualField = 32
		p.arena.used += len(r.body) + usualField*len(r.view.edits)
		return r, nil
	}
	r, err := p.editor.Build(p.arena)
	if err == nil && p.base != nil && p.slots != nil && r.view != nil {
		p.learn(p.base, r.view)
	}
	return r, err
}

func (p *Repeater) learn(from *Record, made *view) {
	present := p.presentIn(from)
	if present != 0 && made.table == nil && !made.closed {
		return // where a member lies in a JSON object differs from one to the next
	}
	edits, _ := from.Edits()
	if slices.ContainsFunc(edits, from.isVoid) {
		return // the editor has dropped an edit that the next record may need
	}
	p.model = layout{epoch: p.arena.epoch, from: from.view, present: present, made: made}
}
