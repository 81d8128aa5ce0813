package format

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf8"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A table is the layout of a CSV stream. Its records stay rows, with the wanted
// cells located, until something needs their JSON.
type table struct {
	origin    *record.Origin
	separator byte
	columns   []column
	// wanted lists the columns that the pipeline names.
	wanted []int
	nulls  *[]string
}

type column struct {
	name string
	lead []byte // `,"name":`
	slot int
	kind string // from `types`, or empty
}

func (t *table) decode(data []byte, line int64, into *component.Decoded) {
	size, allValid := len(data), utf8.Valid(data)
	data = record.Pad(data)
	cells := make([]cell, 0, len(t.columns)+1)
	nextQuote := -1
	for start := 0; start < size; line++ {
		if nextQuote < start {
			if nextQuote = bytes.IndexByte(data[start:size], '"') + start; nextQuote < start {
				nextQuote = size
			}
		}
		length, problem := lineEnd(data[start:size]), wellQuoted
		hasQuote := nextQuote < start+length
		if hasQuote {
			length, problem = rowEnd(data[start:size], t.separator)
		}
		row, first := data[start:start+length], line
		if start += length + 1; length > 0 && row[length-1] == '\r' {
			row = row[:length-1]
		}

		var fault *record.Fault
		switch {
		case problem != wellQuoted:
			fault = record.Faultf(record.Malformed, "a quoted cell is not closed, or text follows its closing quote; write a quote inside one as \"\"")
		case len(row) > record.MaxSize:
			fault = record.Oversized()
		case !allValid && !utf8.Valid(row):
			fault = record.Faultf(record.Malformed, "the row is not UTF-8; name its `encoding`")
		case hasQuote:
			cells = splitRow(cells[:0], row, t.separator)
		default:
			cells = splitUnquoted(cells[:0], row, t.separator)
		}
		if hasQuote {
			line += int64(bytes.Count(row, []byte{'\n'}))
		}
		if fault != nil {
			into.Add(into.Arena.Unparsed(row, fault, t.origin, first))
		} else if !isEmptyRow(row, cells) {
			into.Add(t.record(row, cells, into.Arena, first))
		}
	}
}

// splitUnquoted is splitRow, a word at a time, for a row that has no quote and is followed by padding.
func splitUnquoted(cells []cell, row []byte, separator byte) []cell {
	const lowBits = 0x7f7f7f7f7f7f7f7f
	pattern, padded := uint64(separator)*0x0101010101010101, row[:len(row)+8]
	start := 0
	for i := 0; i < len(row); i += 8 {
		word := binary.LittleEndian.Uint64(padded[i:]) ^ pattern
		for found := ^(word&lowBits + lowBits | word | lowBits); found != 0; found &= found - 1 {
			end := i + bits.TrailingZeros64(found)>>3
			if end >= len(row) {
				break
			}
			cells, start = append(cells, cell{start: start, end: end}), end+1
		}
	}
	return append(cells, cell{start: start, end: len(row)})
}

func isEmptyRow(row []byte, cells []cell) bool {
	for _, c := range cells {
		if c.end > c.start && (row[c.start] > ' ' || !isBlank(row[c.start:c.end])) {
			return false
		}
	}
	return true
}

func allQuoted(cells []cell) bool {
	return cells[0].quoted && !slices.ContainsFunc(cells, func(c cell) bool { return !c.quoted })
}

func (t *table) record(row []byte, cells []cell, arena *record.Arena, line int64) *record.Record {
	if len(cells) > len(t.columns) {
		fault := record.Faultf(record.Malformed, "the row has %d cells and the header %d; put a cell that holds %q in quotes",
			len(cells), len(t.columns), t.separator)
		return arena.Unparsed(row, fault, t.origin, line)
	}
	spans, quotesMeanText, inPlace := arena.Spans(), !allQuoted(cells), true
	for _, i := range t.wanted {
		col := &t.columns[i]
		if i >= len(cells) {
			spans[col.slot] = record.NewSpan(0, 0, record.FormNull)
			continue
		}
		span, converted := t.read(row, cells[i], col, quotesMeanText)
		spans[col.slot] = span
		if span == 0 && !converted.Exists() {
			fault := record.Faultf(record.BadValue, "%s: %s is not a %s", col.name, record.TextBytes(cells[i].text(row)).Excerpt(), col.kind)
			return arena.Unparsed(row, fault, t.origin, line)
		}
		inPlace = inPlace && span != 0
	}
	if inPlace {
		return arena.Row(row, spans, t.origin, line)
	}
	object := t.AppendJSON(arena.Buffer(), row, spans)
	arena.Keep(object)
	return arena.Indexed(object, spans, t.origin, line)
}

// AppendJSON implements record.Rows. Cells that a short row lacks are null.
func (t *table) AppendJSON(dst, row []byte, spans []record.Span) []byte {
	var buf [64]cell
	var cells []cell
	if bytes.IndexByte(row, '"') < 0 && cap(row)-len(row) >= 8 {
		cells = splitUnquoted(buf[:0], row, t.separator)
	} else {
		cells = splitRow(buf[:0], row, t.separator)
	}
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
