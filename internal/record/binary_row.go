package record

import "unsafe"

// A BinaryRow is a new record whose source is encoded, as Avro is, so that only its text can be read in place.
type BinaryRow struct{ *Record }

// BinaryRow returns a row of a table, with room to Fill some slots.
func (a *Arena) BinaryRow(table *Table, encoded []byte, slots int, origin *Origin, line int64) BinaryRow {
	r, _ := a.Row(table, encoded, origin, line)
	if slots > 0 {
		r.view = a.newView(r.view)
		r.view.values = a.values.take(slots)[:0]
	}
	return BinaryRow{r}
}

// Fill gives a slot its value, whose bytes must last as long as the row.
func (r BinaryRow) Fill(slot int, v Value) {
	offset := uintptr(unsafe.Pointer(v.data)) - uintptr(unsafe.Pointer(unsafe.SliceData(r.body)))
	if v.form == FormPlain && offset < uintptr(len(r.body)) {
		r.spans[slot] = NewSpan(int(offset), int(offset)+int(v.size), FormPlain)
		return
	}
	r.spans[slot] = r.view.hold(v)
}
