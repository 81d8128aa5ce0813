package record

import (
	"math"
	"slices"
)

// A Table is the columns that the rows of an input share.
type Table struct {
	names []string
	// leads has `,"name":` for each column, and columnOf each slot's column or -1.
	leads    [][]byte
	columnOf []int
	rows     Rows
	unedited view
}

// Rows reads a table's rows in full, for an output or a reject. It is used by all workers at once.
type Rows interface {
	// AppendCells appends the value in each column of a row as it was read: that of r.Row, or r.Index of typed columns.
	AppendCells(dst []Value, r *Record) []Value
}

// NewTable returns a table whose names are distinct.
func NewTable(schema *Schema, names []string, rows Rows) *Table {
	t := &Table{names: names, rows: rows, columnOf: slices.Repeat([]int{-1}, len(schema.slots))}
	for i, name := range names {
		t.leads = append(t.leads, append(append(make([]byte, 0, shortText), ','), NameOf(name)...))
		if slot := schema.SlotOf(name); slot >= 0 {
			t.columnOf[slot] = i
		}
	}
	t.unedited = view{schema: schema, table: t}
	return t
}

// Rows returns what the table was made with.
func (t *Table) Rows() Rows { return t.rows }

// Row returns the text that a record was read as and its table, which is nil if it is not a table's row.
func (r *Record) Row() (text []byte, table *Table) {
	if r.view == nil {
		return nil, nil
	}
	return r.body, r.view.table
}

// Row returns a record for a line of a table, and its empty spans, for the caller to fill.
func (a *Arena) Row(table *Table, text []byte, origin *Origin, line int64) (*Record, []Span) {
	spans, r := a.Spans(), a.newRecord()
	r.body, r.spans, r.view = text, spans, &table.unedited
	r.Origin, r.Line, r.Extra, r.Fault = origin, line, nil, nil
	return r, spans
}

// SpansOfRows returns zeroed spans for so many records, one after another.
func (a *Arena) SpansOfRows(rows int) []Span { return a.zeroSpans(rows * len(a.schema.slots)) }

// Rows is Row for lines that follow one another in text, with what SpansOfRows gave.
func (a *Arena) Rows(dst []*Record, table *Table, text []byte, lines, spans []Span, origin *Origin, line int64) []*Record {
	dst, records := a.appendRecords(dst, len(lines))
	for i, at := range lines[:len(records)] {
		records[i].body = at.Of(text)
	}
	width, unedited := len(a.schema.slots), &table.unedited
	for i := range records {
		r := &records[i]
		r.spans, spans = spans[:width], spans[width:]
		r.view, r.Origin, r.Extra, r.Fault, r.Line = unedited, origin, nil, nil, line+int64(i)
	}
	return dst
}

// Hold fills a slot of a new row with a value that its text does not spell. The value's bytes must last as long as the row.
func (a *Arena) Hold(r *Record, slot int, v Value) {
	over := &a.views.take(1)[0]
	over.layOver(r.view)
	over.values = a.values.take(1)[:0]
	r.view, r.spans[slot] = over, over.hold(v)
}

func (a *Arena) newView(like *view) *view {
	v := &a.views.take(1)[0]
	*v = *like
	return v
}

// MostTypedRows is how many rows a batch of typed columns may have.
const MostTypedRows = math.MaxUint16

// TypedRows appends a record for each row of some columns, numbered from line. slots has
// each column's slot, or -1. Only the fields that the pipeline names need be among them.
func (a *Arena) TypedRows(dst []*Record, table *Table, columns []Column, slots []int, rows int, origin *Origin, line int64) []*Record {
	spans, shared := a.Spans(), a.newView(&table.unedited)
	shared.columns = columns
	for i, slot := range slots {
		if slot >= 0 {
			spans[slot] = NewSpan(i, i, formColumn)
		}
	}
	dst, records := a.appendRecords(dst, rows)
	shared.rows = a.lists.clone(dst[len(dst)-rows:])
	for row := range records {
		r := &records[row]
		r.body, r.spans, r.view, r.Origin, r.Extra, r.Fault = nil, spans, shared, origin, nil, nil
		r.row, r.Line = uint16(row), line+int64(row)
	}
	return dst
}

// Index returns a typed row's place in its batch.
func (r *Record) Index() int { return int(r.row) }

// AppendTypedCells appends a typed row's value in each of the columns that it was made with.
func (r *Record) AppendTypedCells(dst []Value) []Value {
	for i := range r.view.columns {
		dst = append(dst, r.view.columns[i].At(int(r.row)))
	}
	return dst
}
