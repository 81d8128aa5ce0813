package format

import (
	"bytes"

	"github.com/weir-stream/weir/internal/record"
)

// AppendJSON implements record.Rows.
func (t *table) AppendJSON(dst, row []byte, spans []record.Span) []byte {
	if t.separator != 0 && t.isUntyped(row) && record.IsPlain(row) {
		return t.appendPlain(dst, row, spans)
	}
	var buf [64]cell
	return t.appendCells(dst, row, t.split(buf[:0], row), spans)
}

// isUntyped reports whether only the default rules apply to a row, with no decimal comma.
func (t *table) isUntyped(row []byte) bool {
	return t.untyped && (t.separator == ',' || bytes.IndexByte(row, ',') < 0)
}

func (t *table) split(cells []cell, row []byte) []cell {
	if t.separator == 0 {
		return t.splitFixed(cells, row)
	}
	return splitRow(cells, row, t.separator)
}

// appendCells appends a row as an object. Cells that a short row lacks are null.
func (t *table) appendCells(dst, row []byte, cells []cell, spans []record.Span) []byte {
	base, quotesMeanText := len(dst), !allQuoted(cells)
	for i := range t.columns {
		col, v := &t.columns[i], record.Null()
		if i < len(cells) {
			var span record.Span
			if span, v = t.read(row, cells[i], col, quotesMeanText); span != 0 {
				v = span.In(row)
			}
		}
		dst = append(dst, col.lead...)
		start := len(dst)
		if dst = v.AppendJSON(dst); spans != nil && col.slot >= 0 {
			spans[col.slot] = record.SpanOf(dst[base:], start-base)
		}
	}
	return append(dst, '}')
}

// appendPlain is appendCells for an untyped row with nothing that JSON would escape.
func (t *table) appendPlain(dst, row []byte, spans []record.Span) []byte {
	base, separator := len(dst), t.separator
	for i, at := 0, 0; i < len(t.columns); i++ {
		col, from := &t.columns[i], min(at, len(row))
		for at < len(row) && row[at]-'0' < 10 && row[at] != separator {
			at++
		}
		digits := at - from
		for at < len(row) && row[at] != separator {
			at++
		}
		text := row[from:min(at, len(row))]
		if at++; len(text) > 0 && (text[0] == ' ' || text[len(text)-1] == ' ') {
			text, digits = bytes.Trim(text, " "), -1
		}
		dst = append(dst, col.lead...)
		start, form := len(dst)-base, record.FormNumber
		switch {
		case len(text) == 0 || string(text) == "NULL":
			text, form = nullText, record.FormNull
			dst = append(dst, text...)
		case digits == len(text) && text[0] != '0', text[0] <= '9' && record.IsNumber(text):
			dst = append(dst, text...)
		default:
			dst, start, form = append(append(append(dst, '"'), text...), '"'), start+1, record.FormPlain
		}
		if spans != nil && col.slot >= 0 {
			spans[col.slot] = record.NewSpan(start, start+len(text), form)
		}
	}
	return append(dst, '}')
}

var nullText = []byte("null")
