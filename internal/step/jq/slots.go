package jq

import (
	"slices"

	"github.com/weir-stream/weir/internal/record"
)

// A namedMember is one that a program reaches by name. Decoders note where it is, which spares searching for it.
type namedMember struct {
	member
	// field is set at the top level, and slot below it.
	field *record.Field
	slot  int32
	// inner is nil unless all that is reached within it is named too.
	inner []namedMember
}

func (r *reach) isAllNamed() bool { return !r.whole && r.each == nil }

// nameMembers gives a slot to each member that is within reach of the object at a path.
func nameMembers(schema *record.Schema, path []string, within *reach) (named []namedMember) {
	if !within.isAllNamed() {
		return nil
	}
	for _, m := range within.members {
		if m.reach == nil {
			continue
		}
		own := append(slices.Clip(path), m.name)
		n := namedMember{member: m, slot: schema.AddInner(own), inner: nameMembers(schema, own, m.reach)}
		if path == nil {
			n.field = schema.Literal(m.name)
		}
		named = append(named, n)
	}
	return named
}

// decodeFields returns the payload of a record whose program reaches only named fields.
func (c *converter) decodeFields(r *record.Record, named []namedMember) any {
	object := c.partialObject(onlyKind)
	for i := range named {
		m := &named[i]
		if v := m.field.Peek(r); v.Exists() {
			object[m.name] = c.decodeMember(r, m, v)
		}
	}
	return object
}

func (c *converter) decodeMember(r *record.Record, m *namedMember, v record.Value) any {
	// An empty slot does not show that the member is missing.
	isEmpty := func(inner namedMember) bool { return !r.Slot(inner.slot).Exists() }
	if m.inner == nil || slices.ContainsFunc(m.inner, isEmpty) {
		return c.decodePart(v, m.reach)
	}
	object := c.partialObject(m.reach)
	for i := range m.inner {
		inner := &m.inner[i]
		object[inner.name] = c.decodeMember(r, inner, r.Slot(inner.slot))
	}
	return object
}
