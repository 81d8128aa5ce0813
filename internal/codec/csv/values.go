package csv

import (
	"bytes"
	"slices"

	"github.com/weir-stream/weir/internal/record"
)

// AppendCells implements record.Rows.
func (t *table) AppendCells(dst []record.Value, r *record.Record) []record.Value {
	row, _ := r.Row()
	var room [usualMarks]int32
	marks := t.outlineRow(row, room[:])
	if t.isPlain(row, marks) {
		return appendPlain(dst, row, marks)
	}
	var cells [usualColumns]cell
	if marks != nil {
		return t.appendValues(dst, row, appendOutlined(cells[:0], row, marks))
	}
	return t.appendValues(dst, row, t.split(cells[:0], row))
}

const (
	usualColumns = 32
	usualMarks   = usualColumns + marksBeforeCells + overrun
)

// isPlain reports whether a row, with what outlineRow gave, suits appendPlain.
func (t *table) isPlain(row []byte, marks []int32) bool {
	return marks != nil && marks[0] == 0 && t.isUntyped(row)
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

// appendPlain is appendValues for a simple row that is untyped, and has no quotes.
func appendPlain(dst []record.Value, row []byte, marks []int32) []record.Value {
	start, ends := 0, marks[marksBeforeCells:]
	dst = slices.Grow(dst, len(ends))
	values := dst[len(dst):][:len(ends)]
	for i, end := range ends {
		text, form := row[start:end], record.FormPlain
		start = int(end) + 1
		if len(text) == 0 || text[0] == ' ' || text[0] == 'N' || text[len(text)-1] == ' ' {
			text = bytes.Trim(text, " ")
			if len(text) == 0 || string(text) == "NULL" {
				values[i] = record.Null()
				continue
			}
		}
		if text[0] <= '9' && record.IsNumberCell(text) {
			form = record.FormNumber
		}
		values[i] = record.Spelled(text, form)
	}
	return dst[:len(dst)+len(ends)]
}
