package record

import (
	"cmp"
	"slices"
)

// A Projection makes records that have only some fields, in the order in which
// they were listed. A nested field keeps the objects around it.
type Projection struct {
	schema *Schema
	root   branch
	// edits has each top-level name that its records may have.
	edits []Edit
}

type branch struct {
	name     string
	field    *Field // set on a leaf
	children []*branch
	// slot is set at the top level, where isWhole says that the branch is just the field in that slot.
	slot    int
	isWhole bool
}

// NewProjection returns the projection onto fields. One that indexes an array
// or is not in the payload is written under its label.
func NewProjection(fields []*Field) *Projection {
	p := &Projection{schema: fields[0].schema}
	for _, f := range fields {
		at := &p.root
		for _, name := range nestedNames(f) {
			at = at.child(name)
		}
		at.field = f
	}
	for _, b := range p.root.children {
		b.slot = p.schema.add(topLevel, b.name)
		b.isWhole = b.field != nil && b.field.slot == b.slot && b.children == nil
		p.add(b.slot)
		for _, f := range b.nestedFields(nil) {
			p.add(f.slot)
		}
	}
	return p
}

func (p *Projection) add(slot int) {
	if edit := (Edit{Slot: int32(slot), Replaces: NoSlot}); !slices.Contains(p.edits, edit) {
		p.edits = append(p.edits, edit)
	}
}

// nestedFields appends the fields below a branch, any of which a record may have as one top-level name.
func (b *branch) nestedFields(dst []*Field) []*Field {
	for _, c := range b.children {
		if c.field != nil {
			dst = append(dst, c.field)
		}
		dst = c.nestedFields(dst)
	}
	return dst
}

func nestedNames(f *Field) []string {
	var names []string
	for _, part := range f.path {
		if part.name == "" {
			return []string{f.Label()}
		}
		names = append(names, part.name)
	}
	if f.rootSlot < 0 {
		return []string{f.Label()}
	}
	return names
}

func (b *branch) child(name string) *branch {
	for _, c := range b.children {
		if c.name == name {
			return c
		}
	}
	b.children = append(b.children, &branch{name: name})
	return b.children[len(b.children)-1]
}

type projected struct {
	by         *Projection
	from, made *view
}

// viewOver returns the view of the projection of records that have another.
func (p *Projection) viewOver(a *Arena, from *view) *view {
	last := &a.projected
	if last.by != p || last.from != from {
		*last = projected{p, from, a.newView(cmp.Or(from, &view{}))}
		last.made.schema, last.made.edits, last.made.closed = p.schema, p.edits, true
	}
	return last.made
}

// ApplyRun appends the projections of the first records, for as long as those need no more than a view of some slots.
func (p *Projection) ApplyRun(dst []*Record, a *Arena, records []*Record) []*Record {
	isOdd := func(b *branch) bool { return !b.isWhole || b.field.path != nil || b.field.history.Load() != found }
	if slices.ContainsFunc(p.root.children, isOdd) {
		return dst
	}
	from, count := records[0].view, 0
	for count < len(records) && records[count].view == from && len(records[count].body) <= mostUnchecked {
		count++
	}
	made, width := p.viewOver(a, from), len(p.schema.slots)
	spans := a.zeroSpans(count * width)
	dst, projections := a.appendRecords(dst, count)
	for i, r := range records[:len(projections)] {
		kept := &projections[i]
		*kept = *r
		kept.view, kept.spans = made, spans[i*width:i*width+width]
	}
	a.used += p.fillSlots(projections, records)
	return dst
}

// fillSlots gives projections the slots that they keep of their records, and returns the size of their sources.
func (p *Projection) fillSlots(projections []Record, records []*Record) (size int) {
	edits := p.edits
	for i, r := range records[:len(projections)] {
		to := projections[i].spans
		from := r.spans[:len(to)]
		for j := range edits {
			slot := edits[j].Slot
			to[slot] = from[slot]
		}
		size += len(r.body)
	}
	return size
}

// Apply returns r's projection, which shares its source.
func (p *Projection) Apply(a *Arena, r *Record) (*Record, error) {
	kept := a.Copy(r)
	kept.spans, kept.view = a.zeroSpans(len(r.spans)), p.viewOver(a, r.view)
	isWithinSource := len(r.body) <= mostUnchecked
	from, to := r.spans, kept.spans[:len(r.spans)]
	for _, b := range p.root.children {
		if span := from[b.slot]; span != 0 && b.isWhole && b.field.history.Load() == found {
			to[b.slot] = span
			continue
		}
		if v := b.value(a, r); v.Exists() {
			a.Hold(kept, b.slot, v)
			isWithinSource = false
		}
		if b.children != nil {
			b.keepDotted(kept, r)
		}
	}
	if isWithinSource {
		a.used += len(r.body)
		return kept, nil
	}
	size := kept.size()
	if size > MaxSize {
		return nil, Oversized()
	}
	a.used += size
	return kept, nil
}

// value returns a top-level branch's, in the arena if it has to be built.
func (b *branch) value(a *Arena, r *Record) Value {
	if b.field != nil {
		return b.field.Get(r)
	}
	object := append(a.Buffer(), '{')
	for _, c := range b.children {
		object = c.appendNested(object, r)
	}
	if len(object) == 1 {
		return Value{}
	}
	object = append(object, '}')
	a.Keep(object)
	return JSON(object)
}

// isDotted reports whether r has the branch's path as one top-level name.
func (b *branch) isDotted(r *Record) bool {
	return b.field != nil && b.field.rootSlot >= 0 && r.spans[b.field.slot] != 0
}

func (b *branch) appendNested(dst []byte, r *Record) []byte {
	if b.field != nil && !b.isDotted(r) {
		if v := b.field.Get(r); v.Exists() {
			return v.AppendJSON(AppendName(dst, b.name))
		}
		return dst
	}
	before := len(dst)
	dst = append(AppendName(dst, b.name), '{')
	empty := len(dst)
	for _, c := range b.children {
		dst = c.appendNested(dst, r)
	}
	if len(dst) == empty {
		return dst[:before]
	}
	return append(dst, '}')
}

func (b *branch) keepDotted(kept, r *Record) {
	for _, c := range b.children {
		if c.isDotted(r) && c.field.Get(r).Exists() {
			kept.spans[c.field.slot] = r.spans[c.field.slot]
		}
		c.keepDotted(kept, r)
	}
}
