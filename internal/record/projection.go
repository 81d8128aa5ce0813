package record

// A Projection writes a payload that has only some fields, in the order in which
// they were listed. A nested field keeps the objects around it.
type Projection struct{ root branch }

type branch struct {
	name     string
	field    *Field // set on a leaf
	children []*branch
}

// NewProjection returns the projection onto fields. One that indexes an array
// or is not in the payload is written under its label.
func NewProjection(fields []*Field) *Projection {
	p := &Projection{}
	for _, f := range fields {
		at := &p.root
		for _, name := range nestedNames(f) {
			at = at.child(name)
		}
		at.field = f
	}
	return p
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

// Append appends r's projected payload.
func (p *Projection) Append(dst []byte, r *Record) []byte {
	dst = append(dst, '{')
	for _, b := range p.root.children {
		dst = b.appendNested(dst, r)
		for _, c := range b.children {
			dst = c.appendDotted(dst, r)
		}
	}
	return append(dst, '}')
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

func (b *branch) appendDotted(dst []byte, r *Record) []byte {
	if b.isDotted(r) {
		dst = b.field.Get(r).AppendJSON(AppendName(dst, b.field.name))
	}
	for _, c := range b.children {
		dst = c.appendDotted(dst, r)
	}
	return dst
}
