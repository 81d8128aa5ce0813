package record

import (
	"bytes"
	"slices"
)

// An Editor makes a copy of a record with some fields changed, leaving every
// other byte as it was. One editor serves one goroutine.
type Editor struct {
	base *Record
	// record is base, or its JSON form if it is a row that the changes do not suit.
	record  *Record
	extra   *Extra
	splices []splice // of members that exist, by position
	added   []splice
	err     error
	schema  *Schema

	converted Record
	buf       []byte
	spans     []Span
}

// A splice changes one top-level member. A missing value removes it.
type splice struct {
	slot int
	at   Span
	// name is the slot whose name it has.
	name    int
	renamed bool
	// holes says that value has holes in its lists.
	holes bool
	value Value
}

// Start begins the changes to r.
func (e *Editor) Start(r *Record) {
	e.base, e.extra = r, r.Extra
	e.record, e.splices, e.added, e.err = r, e.splices[:0], e.added[:0], nil
}

// Set gives a field a value: in its place if it exists, otherwise last.
func (e *Editor) Set(f *Field, v Value) {
	if !v.Exists() {
		v = Null()
	}
	e.change(f, v)
}

// Remove takes a field out.
func (e *Editor) Remove(f *Field) { e.change(f, Value{}) }

// Rename gives a top-level field another top-level name, in its place, and
// removes any that had that name. It reports false, having done nothing, if
// either is not a top-level field or the first is absent.
func (e *Editor) Rename(from, to *Field) bool {
	if e.record.isRow {
		e.convertRow()
	}
	if !from.InPayload() || !to.InPayload() || e.record.spans[from.slot] == 0 || e.isNested(to) {
		return false
	}
	if at := e.record.spans[to.slot]; at != 0 && !slices.ContainsFunc(e.splices, func(s splice) bool { return s.at == at }) {
		e.Remove(to)
	}
	if i := slices.IndexFunc(e.splices, func(s splice) bool { return s.slot == from.slot && s.value.Exists() }); i >= 0 {
		return false // its place has been given to another value
	}
	e.schema = from.schema
	s, _ := e.spliceAt(from.slot)
	s.name, s.renamed, s.value = to.slot, true, e.record.at(s.at)
	return true
}

func (e *Editor) isNested(f *Field) bool { return f.rootSlot >= 0 && e.record.spans[f.slot] == 0 }

func (e *Editor) change(f *Field, v Value) {
	if e.schema = f.schema; !f.InPayload() {
		if extra, err := e.extra.With(f, v); err != nil {
			e.err = err
		} else {
			e.extra = extra
		}
		return
	}
	if !e.isNested(f) {
		s, _ := e.spliceAt(f.slot)
		s.value = v
		return
	}
	s, isNew := e.spliceAt(f.rootSlot)
	if isNew {
		s.value = e.record.at(s.at)
	}
	if !v.Exists() && !descend(s.value, f.path[1:]).Exists() {
		return
	}
	changed, ok := appendChanged(nil, s.value, f.path[1:], v)
	if !ok {
		e.err = Faultf(BadValue, "%s cannot be set, because %s is %s", f.name, f.path[0].name, s.value.Excerpt())
		return
	}
	s.value, s.holes = JSON(changed), s.holes || !v.Exists() && f.path[len(f.path)-1].name == ""
}

// spliceAt finds or starts the splice of a slot. The caller gives a new one its value.
func (e *Editor) spliceAt(slot int) (_ *splice, isNew bool) {
	at, list := e.record.spans[slot], &e.splices
	for i := range e.splices {
		if s := &e.splices[i]; s.slot == slot && !s.renamed {
			return s, false
		} else if s.slot == slot {
			at = 0 // the member now has another name
		}
	}
	if at == 0 {
		list = &e.added
		for i := range e.added {
			if e.added[i].slot == slot {
				return &e.added[i], false
			}
		}
	}
	i := len(*list)
	*list = slices.Grow(*list, 1)[:i+1]
	for ; i > 0 && (*list)[i-1].at > at; i-- {
		(*list)[i] = (*list)[i-1]
	}
	s := &(*list)[i]
	s.slot, s.at, s.name, s.renamed, s.holes = slot, at, slot, false, false
	return s, true
}

// Build returns the changed record.
func (e *Editor) Build(a *Arena) (*Record, error) {
	if e.err != nil {
		return nil, e.err
	}
	if e.record.isRow {
		if r := e.buildRow(a); r != nil {
			r.Extra = e.extra
			return r, nil
		}
		e.convertRow()
	}
	r, err := a.Build(e.appendPayload(a.Buffer()), e.base)
	if err == nil {
		r.Extra = e.extra
	}
	return r, err
}

func (e *Editor) appendPayload(dst []byte) []byte {
	body, copied := e.record.body, 0
	for i := range e.splices {
		s := &e.splices[i]
		if s.holes && s.value.Exists() {
			s.value = JSON(appendClosedUp(nil, s.value))
		}
		start, end := s.at.quoted()
		switch {
		case !s.value.Exists():
			dst = trimSpace(append(dst, body[copied:memberStart(body, start)]...))
			if dst[len(dst)-1] == ',' {
				dst = dst[:len(dst)-1]
			} else {
				end = skipGaps(body, end)
			}
		case s.renamed:
			dst = append(dst, body[copied:memberStart(body, start)]...)
			dst = s.value.AppendJSON(append(dst, e.schema.spelled[s.name]...))
		default:
			dst = s.value.AppendJSON(append(dst, body[copied:start]...))
		}
		copied = end
	}
	dst = trimSpace(append(dst, body[copied:len(body)-1]...))
	for i := range e.added {
		if s := &e.added[i]; s.value.Exists() {
			dst = s.value.AppendJSON(e.schema.spelled[s.name].Append(dst))
		}
	}
	return append(dst, '}')
}

func trimSpace(text []byte) []byte {
	if text[len(text)-1] > ' ' {
		return text
	}
	return bytes.TrimRight(text, " \t\r\n")
}
