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
	span, isInSource := r.spanOf(v)
	if !isInSource || v.form != FormPlain {
		span = r.view.hold(v)
	}
	r.spans[slot] = span
}

// Numbers returns room for a Column's, until Reset.
func (a *Arena) Numbers(n int) []int64 {
	return unsafe.Slice((*int64)(unsafe.Pointer(unsafe.SliceData(a.zeroSpans(n)))), n)
}

// Values returns room for a Column's, until Reset.
func (a *Arena) Values(n int) []Value { return a.values.take(n) }

// BinaryRows are rows whose text lies in their sources, and whose other values are in typed columns.
type BinaryRows struct {
	records []Record
	spans   []Span
	width   int
	view    *view
}

// BinaryRows makes room for some rows, which must all be made by Row. slots has each column's slot.
func (a *Arena) BinaryRows(table *Table, columns []Column, slots []int, rows int) BinaryRows {
	width := len(a.schema.slots)
	b := BinaryRows{a.records.take(rows), a.zeroSpans(rows * width), width, a.newView(&table.unedited)}
	b.view.columns = columns
	for i, slot := range slots {
		for at := slot; at < len(b.spans); at += width {
			b.spans[at] = NewSpan(i, i, formColumn)
		}
	}
	return b
}

// SetText says where a slot's text lies in a row's source.
func (b *BinaryRows) SetText(row, slot int, text Span) { b.spans[row*b.width+slot] = text }

// Row returns one of the records.
func (b *BinaryRows) Row(row int, encoded []byte, origin *Origin, line int64) *Record {
	r := &b.records[row]
	*r = Record{}
	r.body, r.spans, r.view = encoded, b.spans[row*b.width:][:b.width:b.width], b.view
	r.Origin, r.Line, r.row = origin, line, uint16(row)
	return r
}

// SpecialBytes sets the high bit of the first byte of a word that keeps text from being plain ASCII. Bits above that one mean nothing.
func SpecialBytes(word uint64) uint64 { return specialBytes(word) }
