package script

import (
	"slices"

	"github.com/weir-stream/weir/internal/js/value"
	"github.com/weir-stream/weir/internal/record"
)

// A shortcut reads one path, such as payload.a.b, without making the objects that lead to it.
//
// An object or an array that it makes is a part of the payload, which must stay one object for the whole call.
// So no other shortcut reads inside a part or around it, and a field that is made whole is given its parts.
type shortcut struct {
	view  *recordView
	field *payloadField
	path  innerPath
	// quick says that the path has a slot, and that the field has been found, so that it has nothing more to note.
	quick bool

	// value was read at the view's version.
	value   value.Value
	version uint64
}

// Shortcut implements value.Shortcuts.
func (v *recordView) Shortcut(path []string, longWay func() value.Value) func() value.Value {
	if v.fields == nil || v.fields.find(path[0]) == nil || path[len(path)-1] == "length" {
		return nil
	}
	s := v.shortcutTo(v.fields.find(path[0]), path[1:])
	return func() value.Value {
		if s.version != v.version {
			s.value, s.version = s.read(), v.version
		}
		if s.value.IsNothing() {
			return longWay()
		}
		return s.value
	}
}

func (v *recordView) shortcutTo(f *payloadField, names []string) *shortcut {
	for _, s := range v.shortcuts {
		if s.field == f && slices.Equal(s.path.names, names) {
			return s
		}
	}
	s := &shortcut{view: v, field: f, path: f.pathOf(names)}
	v.shortcuts = append(v.shortcuts, s)
	return s
}

// read returns nothing if the members must be read one by one.
func (s *shortcut) read() value.Value {
	v, r := s.view, s.view.record
	if len(v.parts) > 0 || len(v.members) > 0 {
		if known, decided := s.amongObjects(); decided {
			return known
		}
	}
	if s.quick && !isRow(r) {
		switch text, form := r.Spelling(s.path.slot); form {
		case record.FormPlain:
			s.enter()
			return value.BorrowedBytes(text)
		case record.FormNumber:
			s.enter()
			return s.number(text)
		}
	}
	found, ok := s.field.readInside(r, s.path)
	if !ok || v.listed && found.Kind() >= record.KindArray {
		return value.Value{}
	}
	s.enter()
	s.quick = s.quick || found.Exists() && s.path.slot != record.NoSlot
	converted := v.h.FromJSON(found).OrUndefined()
	if converted.HasObject() {
		v.addPart(s)
	}
	return converted
}

func (s *shortcut) enter() {
	if len(s.path.names) > 0 {
		s.view.entered = true
	}
}

// number reads a whole number of the top level a word at a time.
func (s *shortcut) number(text []byte) value.Value {
	if len(s.path.names) == 0 {
		n, ok := s.field.field.ShortNumber(s.view.record)
		if whole, exponent, _ := n.Parts(); ok && exponent == 0 && uint64(whole) <= value.MaxExact {
			return value.Int(whole)
		}
	}
	return value.FromSpelling(text)
}

// addPart makes the shortcuts to the same field look again.
func (v *recordView) addPart(part *shortcut) {
	v.parts = append(v.parts, part)
	for _, s := range v.shortcuts {
		if s.field == part.field {
			s.version = 0
		}
	}
}

// amongObjects decides what a shortcut gives if the script holds, and so may have changed, something on its path.
func (s *shortcut) amongObjects() (known value.Value, decided bool) {
	v := s.view
	if v.edited {
		return value.Value{}, true
	}
	if i := v.find(s.field.name); i >= 0 && !v.members[i].value.IsNothing() {
		return value.Value{}, true
	}
	for _, part := range v.parts {
		shared := min(len(part.path.names), len(s.path.names))
		if part == s {
			return s.value, true
		} else if part.field == s.field && slices.Equal(part.path.names[:shared], s.path.names[:shared]) {
			return value.Value{}, true
		}
	}
	return value.Value{}, false
}

// withParts puts in a field that has just been made whole the parts of it that the script holds already.
func (v *recordView) withParts(name string, whole value.Value) value.Value {
	for _, part := range v.parts {
		if part.field.name != name {
			continue
		}
		names, parent := part.path.names, whole
		if len(names) == 0 {
			return part.value
		}
		for _, inner := range names[:len(names)-1] {
			parent = parent.Object().Get(inner)
		}
		v.h.Put(parent.Object(), names[len(names)-1], part.value, value.FromData)
	}
	return whole
}
