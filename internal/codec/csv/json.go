package csv

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/weir-stream/weir/internal/record"
)

// AppendJSON implements record.Rows.
func (t *table) AppendJSON(dst []byte, r *record.Record, spans []record.Span) []byte {
	row, _ := r.Row()
	if r.Edits() == 0 {
		r = nil
	}
	if t.isPlain(row) {
		return t.appendPlain(dst, row, r, spans)
	}
	var buf [64]cell
	return t.appendCells(dst, row, t.split(buf[:0], row), r, spans)
}

// isPlain reports whether a row suits appendPlain.
func (t *table) isPlain(row []byte) bool {
	return t.separator != 0 && t.isUntyped(row) && record.IsPlain(row)
}

// nextEdited returns the first column, from this one on, that r has had set or removed.
// Without one it returns the number of columns.
func (t *table) nextEdited(r *record.Record, from int) int {
	first := len(t.columns)
	for i := 0; r != nil && i < r.Edits(); i++ {
		if column := t.columnOf[r.EditedSlot(i)]; column >= from {
			first = min(first, column)
		}
	}
	return first
}

// isUntyped reports whether only the default rules apply to a row, with no decimal comma or doubtful point.
func (t *table) isUntyped(row []byte) bool {
	return t.untyped && (t.separator == ',' || bytes.IndexByte(row, ',') < 0) && !t.mayHaveDoubtfulPoint(row)
}

func (t *table) split(cells []cell, row []byte) []cell {
	if t.separator == 0 {
		return t.splitFixed(cells, row)
	}
	return splitRow(cells, row, t.separator)
}

// appendCells appends a row as an object, with the changes of edited if that is not nil.
// Cells that a short row lacks are null.
func (t *table) appendCells(dst, row []byte, cells []cell, edited *record.Record, spans []record.Span) []byte {
	cells = t.withoutTrailing(row, cells)
	base, quotesMeanText, changed := len(dst), !allQuoted(cells), t.nextEdited(edited, 0)
	for i := range t.columns {
		col, v := &t.columns[i], record.Null()
		if i == changed {
			if v, changed = edited.Slot(col.slot), t.nextEdited(edited, i+1); !v.Exists() {
				continue
			}
		} else if i < len(cells) {
			v = t.value(row, cells[i], col, quotesMeanText)
		}
		dst = appendValue(append(dst, col.lead...), base, v, spans, col.slot)
	}
	return t.finishObject(dst, base, edited, spans)
}

// appendValue appends v to the object that starts at base, and notes its span if that is wanted.
func appendValue(dst []byte, base int, v record.Value, spans []record.Span, slot int) []byte {
	start := len(dst)
	if dst = v.AppendJSON(dst); spans != nil && slot >= 0 {
		spans[slot] = record.SpanOf(dst[base:], start-base)
	}
	return dst
}

// finishObject appends the fields that edited has added to the members from base on, each of which begins with a comma.
func (t *table) finishObject(dst []byte, base int, edited *record.Record, spans []record.Span) []byte {
	for i := 0; edited != nil && i < edited.Edits(); i++ {
		slot := edited.EditedSlot(i)
		if v := edited.Slot(slot); t.columnOf[slot] < 0 && v.Exists() {
			dst = appendValue(append(append(dst, ','), t.schema.Spelled(slot)...), base, v, spans, slot)
		}
	}
	if len(dst) == base {
		return append(dst, "{}"...)
	}
	dst[base] = '{'
	return append(dst, '}')
}

// appendPlain is appendCells for an untyped row with nothing that JSON would escape.
func (t *table) appendPlain(dst, row []byte, edited *record.Record, spans []record.Span) []byte {
	base, separator, changed := len(dst), t.separator, t.nextEdited(edited, 0)
	for i, at := 0, 0; i < len(t.columns); i++ {
		col, from := &t.columns[i], min(at, len(row))
		var digits int
		at, digits = endOfPlainCell(row, at, separator)
		text := row[from:min(at, len(row))]
		if at++; len(text) > 0 && (text[0] == ' ' || text[len(text)-1] == ' ') {
			text, digits = bytes.Trim(text, " "), -1
		}
		if i == changed {
			if v := edited.Slot(col.slot); v.Exists() {
				dst = appendValue(append(dst, col.lead...), base, v, spans, col.slot)
			}
			changed = t.nextEdited(edited, i+1)
			continue
		}
		dst = appendShort(dst, col.lead)
		start, form := len(dst)-base, record.FormNumber
		switch {
		case len(text) == 0 || string(text) == "NULL":
			text, form = nullText, record.FormNull
			dst = append(dst, text...)
		case digits == len(text) && text[0] != '0', text[0] <= '9' && record.IsNumberCell(text):
			dst = appendShort(dst, text)
		default:
			dst, start, form = append(appendShort(append(dst, '"'), text), '"'), start+1, record.FormPlain
		}
		if spans != nil && col.slot >= 0 {
			spans[col.slot] = record.NewSpan(start, start+len(text), form)
		}
	}
	return t.finishObject(dst, base, edited, spans)
}

// endOfPlainCell also counts the digits with which the cell starts, or gives too few. It takes eight bytes at a time.
func endOfPlainCell(row []byte, start int, separator byte) (end, digits int) {
	const eachByte, highBits = 0x0101010101010101, 0x8080808080808080
	for end = start; end < len(row) && end+8 <= cap(row); end += 8 {
		word := binary.LittleEndian.Uint64(row[end : end+8])
		if digits == end-start {
			values := word ^ '0'*eachByte
			digits += bits.TrailingZeros64((values+0x76*eachByte|values)&highBits) >> 3
		}
		word ^= uint64(separator) * eachByte
		if found := (word - eachByte) &^ word & highBits; found != 0 {
			end += bits.TrailingZeros64(found) >> 3
			break
		}
	}
	for end < len(row) && row[end] != separator {
		end++
	}
	end = min(end, max(start, len(row)))
	return end, min(digits, end-start)
}

// appendShort is append, but copies a block of fixed size where it can, which needs no call.
func appendShort(dst, text []byte) []byte {
	const block = 16
	if n := len(dst); len(text) <= block && cap(text) >= block && cap(dst)-n >= block {
		*(*[block]byte)(dst[n : n+block]) = [block]byte(text[:block])
		return dst[:n+len(text)]
	}
	return append(dst, text...)
}

var nullText = []byte("null")
