package record

import "unsafe"

// A view says how a record's payload comes from its source. Records may share one, so once
// any of them is emitted it can only be given more values.
type view struct {
	schema *Schema
	// table is nil if the source is a JSON object. columns has the values of a table that is typed.
	table   *Table
	columns []Column
	// rows has the record that each of their rows was read as.
	rows []*Record
	// edits has first those that take the place of a member of the source, in its order, and then those that follow it.
	edits []Edit
	// values are those that the source does not spell, for spans of formHeld.
	// Such a span's size is the level of the view that has its value: this one, or one below it.
	values []Value
	below  *view
	level  int32
	// closed leaves out every member of the source.
	closed bool
}

// layOver makes v a view like another, or a first one, with no values of its own.
func (v *view) layOver(below *view) {
	if below == nil {
		*v = view{}
		return
	}
	*v = *below
	v.values, v.below, v.level = nil, below, below.level+1
}

// hold adds a value, and returns its span.
func (v *view) hold(value Value) Span {
	v.values = append(v.values, value)
	return v.spanAt(len(v.values) - 1)
}

// spanAt returns the span of the value with an index.
func (v *view) spanAt(index int) Span { return Span(index)<<32 | Span(v.level)<<4 | Span(formHeld) }

// spanOf finds a value that lies in the record's source. That needs no copy, and keeps the short ways to it.
func (r *Record) spanOf(v Value) (_ Span, isInSource bool) {
	offset := uintptr(unsafe.Pointer(v.data)) - uintptr(unsafe.Pointer(unsafe.SliceData(r.body)))
	return Span(offset)<<32 | Span(v.size)<<4 | Span(v.form), offset < uintptr(len(r.body))
}

func (v *view) held(s Span) Value {
	for v.level != int32(s.size()) {
		v = v.below
	}
	return v.values[s.start()]
}

// An Edit is a top-level field whose value is the one in its slot, whatever the source says.
type Edit struct {
	// Slot is NoSlot for a member that is removed. An edit whose slot is empty stands for nothing.
	Slot int32
	// Replaces is the slot of the source's member whose place it takes, or NoSlot.
	Replaces int32
	// at is where that member's value lies in a JSON object, which may be indirect, or else its column in a table.
	at Span
}

// indirect stands for the span that each record has at an index, past its slots. It lets JSON objects share an edit.
func indirect(index int) Span { return NewSpan(index, index, formHeld) }

// placeOf returns where the member that an edit replaces lies in r's JSON source.
func (r *Record) placeOf(e Edit) Span {
	if e.at.form() == formHeld {
		return r.spans[e.at.start()]
	}
	return e.at
}

// NoSlot stands for none in an Edit.
const NoSlot = -1

// Column returns the column of a table whose place the edit takes.
func (e Edit) Column() int { return int(e.at) }

// Edits returns the record's edits, and whether they are all of its fields.
func (r *Record) Edits() (edits []Edit, closed bool) {
	if r.view == nil {
		return nil, false
	}
	return r.view.edits, r.view.closed
}

// isVoid reports whether an edit stands for nothing in r.
func (r *Record) isVoid(e Edit) bool {
	return e.Replaces == NoSlot && (e.Slot == NoSlot || r.spans[e.Slot] == 0)
}

// Slot returns the value in an edit's slot.
func (r *Record) Slot(slot int32) Value {
	if slot == NoSlot {
		return Value{}
	}
	return r.at(r.spans[slot])
}

// Has reports whether a slot has a value, if only null.
func (r *Record) Has(slot int32) bool { return r.spans[slot] != 0 }

// Spelling returns the source's own text of a slot whose form is FormPlain, FormNumber or FormCell. For any other it returns nil.
func (r *Record) Spelling(slot int32) ([]byte, Form) {
	if uint(slot) >= uint(len(r.spans)) || !r.spans[slot].isOwnText() {
		return nil, formMissing
	}
	span := r.spans[slot]
	return r.body[span>>32:][:uint32(span)>>4], span.form()
}

// size is about that of the payload, but for what a table's names and types add.
func (r *Record) size() int {
	v := r.view
	size := len(r.body) + 8*len(v.columns)
	if v.closed {
		size = 0
	}
	for _, e := range v.edits {
		if v.table == nil {
			size -= r.placeOf(e).size()
		}
		if e.Slot == NoSlot {
			continue
		}
		span := r.spans[e.Slot]
		size += len(v.schema.slots[e.Slot].spelled) + span.size()
		if span.form() == formHeld {
			size += v.held(span).length()
		}
	}
	return size
}

// length is that of the value's own bytes, if it has any.
func (v Value) length() int {
	if !v.borrows() {
		return 0
	}
	return int(v.size)
}
