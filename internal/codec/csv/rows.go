package csv

import (
	"bytes"
	"iter"
	"slices"
	"unicode/utf8"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/record"
)

// A textRow is one row of a table, and its cells unless it has a fault.
type textRow struct {
	text  []byte
	cells []cell
	line  int64
	fault *record.Fault
}

func (r *textRow) isEmpty() bool {
	if len(r.cells) == 0 {
		return format.IsBlank(r.text)
	}
	return !slices.ContainsFunc(r.cells, func(c cell) bool {
		return c.end > c.start && (r.text[c.start] > ' ' || !format.IsBlank(r.text[c.start:c.end]))
	})
}

// skips reports whether a row is only layout. With one column, "" is how an empty value is written.
func (t *table) skips(row *textRow) bool {
	return row.isEmpty() && (len(t.columns) != 1 || len(row.cells) != 1 || !row.cells[0].quoted)
}

// A rowCursor goes through the rows of a chunk.
type rowCursor struct {
	table *table
	// data is padded after size.
	data        []byte
	start, size int
	line        int64
	allValid    bool
	bad         badQuotes
	row         textRow
}

func (t *table) newCursor(data []byte, line int64) *rowCursor {
	return &rowCursor{table: t, data: data, size: len(data), line: line, allValid: utf8.Valid(data)}
}

// next returns a row that is valid until the next call.
func (c *rowCursor) next() *textRow {
	t, row, text := c.table, &c.row, c.bad.clip(c.data[:c.size], c.start)
	var length int
	var problem quoteProblem
	if t.separator == 0 {
		length = format.LineEnd(text)
	} else if row.cells, length, problem = splitFirstRow(row.cells[:0], text, t.separator); problem != wellQuoted {
		c.bad.reach(c.start + length)
		length = format.LineEnd(text)
	}
	row.text, row.line, row.fault = bytes.TrimSuffix(text[:length], []byte{'\r'}), c.line, nil
	c.start, c.line = c.start+length+1, c.line+1+int64(bytes.Count(row.text, []byte{'\n'}))
	switch {
	case len(row.text) > record.MaxSize:
		row.fault = record.Oversized()
	case problem != wellQuoted:
		row.fault = record.Faultf(record.Malformed, "a quoted cell is not closed, or text follows its closing quote; write a quote inside one as \"\"")
	case !c.allValid && !utf8.Valid(row.text):
		row.fault = record.Faultf(record.Malformed, "the row is not UTF-8; name its `encoding`, such as windows-1252")
	case t.separator == 0:
		row.cells = t.splitFixed(row.cells[:0], row.text)
		if !format.IsBlank(row.text) {
			row.fault = t.checkLength(row.text, row.cells)
		}
	}
	return row
}

// sampleRows yields the cells of a stream's first lines, but for those that are empty or badly quoted.
func (t *table) sampleRows(sample []byte) iter.Seq2[[]byte, []cell] {
	return func(yield func([]byte, []cell) bool) {
		var row textRow
		for line := range bytes.Lines(sample) {
			problem := wellQuoted
			row.text = bytes.TrimRight(line, "\r\n")
			if t.separator == 0 {
				row.cells = t.splitFixed(row.cells[:0], row.text)
			} else {
				row.cells, _, problem = splitFirstRow(row.cells[:0], row.text, t.separator)
			}
			if problem == wellQuoted && !row.isEmpty() && !yield(row.text, row.cells) {
				return
			}
		}
	}
}
