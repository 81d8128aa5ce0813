package csv

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/weir-stream/weir/internal/record"
)

// AppendCells implements record.Rows.
func (t *table) AppendCells(dst []record.Value, r *record.Record) []record.Value {
	row, _ := r.Row()
	if t.isPlain(row) {
		return t.appendPlain(dst, row)
	}
	var buf [64]cell
	return t.appendValues(dst, row, t.split(buf[:0], row))
}

// isPlain reports whether a row suits appendPlain.
func (t *table) isPlain(row []byte) bool {
	return t.separator != 0 && t.isUntyped(row) && record.IsPlain(row)
}

// isUntyped reports whether only the default rules apply to a row, with no decimal comma or doubtful point.
func (t *table) isUntyped(row []byte) bool {
	return t.untyped && (t.separator == ',' || bytes.IndexByte(row, ',') < 0) && !t.mayHaveDoubtfulPoint(row)
}

func (t *table) isAlwaysUntyped() bool { return t.untyped && t.separator == ',' && !t.doubtsPoints }

func (t *table) split(cells []cell, row []byte) []cell {
	if t.separator == 0 {
		return t.splitFixed(cells, row)
	}
	return splitRow(cells, row, t.separator)
}

// appendValues takes the cells that a short row lacks for null.
func (t *table) appendValues(dst []record.Value, row []byte, cells []cell) []record.Value {
	cells = t.withoutTrailing(row, cells)
	quotesMeanText := !allQuoted(cells)
	for i := range t.columns {
		v := record.Null()
		if i < len(cells) {
			v = t.value(row, cells[i], &t.columns[i], quotesMeanText)
		}
		dst = append(dst, v)
	}
	return dst
}

// appendObject appends a row's values as JSON.
func (t *table) appendObject(dst []byte, values []record.Value) []byte {
	start := len(dst)
	for i, v := range values {
		dst = v.AppendJSON(record.AppendShort(dst, t.columns[i].lead))
	}
	dst[start] = '{'
	return append(dst, '}')
}

// appendPlain is appendValues for an untyped row with no quotes, and nothing that JSON would escape.
func (t *table) appendPlain(dst []record.Value, row []byte) []record.Value {
	at := 0
	for range t.columns {
		start := min(at, len(row))
		end, digits := endOfPlainCell(row, start, t.separator)
		text := row[start:end]
		at = end + 1
		if len(text) > 0 && (text[0] == ' ' || text[len(text)-1] == ' ') {
			text, digits = bytes.Trim(text, " "), -1
		}
		form := record.FormPlain
		switch {
		case len(text) == 0 || string(text) == "NULL":
			text, form = nil, record.FormNull
		case digits == len(text) && text[0] != '0', text[0] <= '9' && record.IsNumberCell(text):
			form = record.FormNumber
		}
		dst = append(dst, record.Spelled(text, form))
	}
	return dst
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
