package csv

import (
	"bytes"
	"slices"

	"github.com/weir-stream/weir/internal/record"
)

// A row that was read as CSV is written without becoming JSON. Most of its cells
// are plain: reading one and writing it gives the same bytes, so runs of them are copied.

// A rowPlan maps one table's fields to an output's columns.
type rowPlan struct {
	table   *table
	columns *columns
	// ofColumn and ofSlot hold the index in the output, leftOut or noColumn.
	ofColumn, ofSlot []int
	// runs counts, by column, how many from there on may be copied together if they are plain.
	runs []int
}

const noColumn = leftOut - 1

func (p *rowPlan) prepare(t *table, to *columns, separator byte) {
	indexOf := func(name string) int {
		if index, known := to.index[name]; known {
			return index
		}
		return noColumn
	}
	p.table, p.columns, p.ofColumn, p.ofSlot = t, to, p.ofColumn[:0], p.ofSlot[:0]
	for _, col := range t.columns {
		p.ofColumn = append(p.ofColumn, indexOf(col.name))
	}
	p.ofSlot = append(p.ofSlot, make([]int, t.schema.Slots())...)
	for _, name := range t.schema.Names() {
		p.ofSlot[t.schema.SlotOf(name)] = indexOf(name)
	}
	p.runs = append(p.runs[:0], make([]int, len(t.columns))...)
	copiesPlainCells := t.separator == separator && t.hasDefaultSpellings() && bytes.IndexByte([]byte(",;\t|"), separator) >= 0
	if !copiesPlainCells {
		return
	}
	for i, col := range slices.Backward(t.columns) {
		if col.kind != "" || p.ofColumn[i] < 0 {
			continue
		}
		p.runs[i] = 1
		if i+1 < len(t.columns) && p.ofColumn[i+1] == p.ofColumn[i]+1 {
			p.runs[i] += p.runs[i+1]
		}
	}
}

// A rowBuilder appends cells in the order of the output's columns.
type rowBuilder struct {
	*file
	text []byte
	// next is the first column that may still be filled.
	next int
}

// moveTo begins a cell, and reports false if the row cannot have it.
func (b *rowBuilder) moveTo(index int) bool {
	if index < b.next {
		return false
	}
	text := b.text
	for range index + 1 - max(b.next, 1) {
		text = append(text, b.separatorByte)
	}
	b.text, b.next = text, index+1
	return true
}

func (b *rowBuilder) add(index int, v record.Value) bool {
	if !v.Exists() || index == leftOut {
		return true
	} else if !b.moveTo(index) {
		return false
	}
	b.text = b.appendCell(b.text, v)
	return true
}

// appendRow appends a record that is a CSV row. It reports false for any other, for one that
// has only some slots left, and for one whose fields lack columns or are in another order than those.
func (p *rowPlan) appendRow(dst []byte, s *file, to *columns, r *record.Record) ([]byte, bool) {
	row, layout := r.Row()
	edits, closed := r.Edits()
	if s.HasEnvelopes() || layout == nil || closed {
		return dst, false
	}
	t, isLine := layout.Rows().(*table)
	if !isLine || t.separator == 0 || t.mayHaveDoubtfulPoint(row) {
		return dst, false
	}
	if t != p.table || to != p.columns {
		p.prepare(t, to, s.separatorByte)
	}
	b := rowBuilder{file: s, text: dst}
	edits, fits := p.addColumns(&b, r, row, edits)
	fits = fits && p.addEdits(&b, r, edits)
	if !fits {
		return dst, false
	}
	b.moveTo(len(to.names) - 1)
	return endRow(b.text, len(dst), len(to.names)), true
}

// addEdits adds those that go in neighbouring columns together.
func (p *rowPlan) addEdits(b *rowBuilder, r *record.Record, edits []record.Edit) (fits bool) {
	var room [16]int32
	slots, first := room[:0], 0
	for _, e := range edits {
		if e.Slot == record.NoSlot || !r.Has(e.Slot) || p.ofSlot[e.Slot] == leftOut {
			continue
		}
		if index := p.ofSlot[e.Slot]; len(slots) == 0 || index != first+len(slots) {
			if !b.addSlots(first, r, slots) {
				return false
			}
			slots, first = slots[:0], index
		}
		slots = append(slots, e.Slot)
	}
	return b.addSlots(first, r, slots)
}

func (b *rowBuilder) addSlots(first int, r *record.Record, slots []int32) (fits bool) {
	if len(slots) == 0 {
		return true
	}
	if !b.moveTo(first) {
		return false
	}
	text := b.appendSlots(b.text, r, slots)
	b.text, b.next = text[:len(text)-1], first+len(slots)
	return true
}

// addColumns adds the row's own columns and the edits in their places, and returns the other edits.
func (p *rowPlan) addColumns(b *rowBuilder, r *record.Record, row []byte, edits []record.Edit) (added []record.Edit, fits bool) {
	t, quotesMeanText := p.table, true
	for i, at := 0, 0; i < len(t.columns); i++ {
		edited := len(t.columns)
		if len(edits) > 0 && edits[0].Replaces != record.NoSlot {
			edited = edits[0].Column()
		}
		if most := min(p.runs[i], edited-i); most > 0 && at <= len(row) {
			if cells, length := plainCells(row[at:], t.separator, most); cells > 0 {
				if !b.moveTo(p.ofColumn[i]) {
					return nil, false
				}
				b.text, b.next = append(b.text, row[at:at+length]...), b.next+cells-1
				i, at = i+cells, at+length+1
			}
			if i == len(t.columns) {
				break
			}
		}
		v := record.Null()
		if at <= len(row) {
			c, end, _ := nextCell(row, at, t.separator)
			if at == 0 && c.quoted {
				quotesMeanText = !allQuoted(splitRow(make([]cell, 0, 64), row, t.separator))
			}
			if i != edited {
				v = t.value(row, c, &t.columns[i], quotesMeanText)
			}
			at = end + 1
		}
		if i == edited {
			fits, edits = p.addEdits(b, r, edits[:1]), edits[1:]
		} else {
			fits = b.add(p.ofColumn[i], v)
		}
		if !fits {
			return nil, false
		}
	}
	return edits, true
}

// plainCells counts up to most plain cells at the start of text, and gives their length.
func plainCells(text []byte, separator byte, most int) (cells, length int) {
	length, cells = findOdd(text, separator)
	if length == len(text) && (length == 0 || text[length-1] != ' ') {
		cells++
	} else {
		length = bytes.LastIndexByte(text[:length], separator)
	}
	if cells <= most {
		return cells, length
	}
	length = -1
	for range most {
		length += 1 + bytes.IndexByte(text[length+1:], separator)
	}
	return most, length
}

// findOddPortably returns the first position, or len(text), at which a cell turns out
// not to be plain, and the number of separators before it. Such a cell may need
// quotes, have space around it, be NULL or be a formula.
func findOddPortably(text []byte, separator byte) (position, separators int) {
	before := separator
	for i, c := range text {
		switch {
		case c == separator && before != ' ':
			separators++
		case c == separator, c < ' ', needsQuotes[c], before == separator && startsOddCell[c]:
			return i, separators
		}
		before = c
	}
	return len(text), separators
}

var startsOddCell = [256]bool{' ': true, 'N': true, '+': true, '-': true, '=': true, '@': true, '\'': true}
