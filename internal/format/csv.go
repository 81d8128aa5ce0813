package format

import (
	"bytes"
	"slices"
	"unicode/utf8"
	"unsafe"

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
	wanted []wantedColumn
	// untyped says that only the default rules apply to them, with no decimal comma.
	untyped bool
	nulls   *[]string
}

type column struct {
	name string
	lead []byte // `,"name":`
	slot int
	kind string // from `types`, or empty
}

type wantedColumn struct{ column, slot int }

func (t *table) decode(data []byte, line int64, into *component.Decoded) {
	size, allValid := len(data), utf8.Valid(data)
	data = record.Pad(data)
	cells := make([]cell, 0, len(t.columns)+1)
	bounds := newBounds(len(t.columns))
	for start := 0; start < size; line++ {
		if allValid {
			if r, length := t.simpleRecord(data[start:], bounds, into.Arena, line); r != nil {
				into.Add(r)
				start += length
				continue
			}
		}
		var length int
		var problem quoteProblem
		cells, length, problem = splitFirstRow(cells[:0], data[start:size], t.separator)
		row, first := bytes.TrimSuffix(data[start:start+length], []byte{'\r'}), line
		start += length + 1
		line += int64(bytes.Count(row, []byte{'\n'}))

		var fault *record.Fault
		switch {
		case problem != wellQuoted:
			fault = record.Faultf(record.Malformed, "a quoted cell is not closed, or text follows its closing quote; write a quote inside one as \"\"")
		case len(row) > record.MaxSize:
			fault = record.Oversized()
		case !allValid && !utf8.Valid(row):
			fault = record.Faultf(record.Malformed, "the row is not UTF-8; name its `encoding`")
		}
		if fault != nil {
			into.Add(into.Arena.Unparsed(row, fault, t.origin, first))
		} else if !isEmptyRow(row, cells) {
			into.Add(t.record(row, cells, into.Arena, first))
		}
	}
}

// simpleRecord is record for the usual row: one cell for each column, and no
// quotes or anything else that JSON would escape. It returns the line's length,
// or nil for any other row. text ends in padding.
func (t *table) simpleRecord(text []byte, bounds []int32, arena *record.Arena, line int64) (*record.Record, int) {
	separators, end := findSeparators(text, t.separator, bounds[1:], len(t.columns))
	length := end + 1
	if separators != len(t.columns)-1 || end > record.MaxSize {
		return nil, 0
	}
	if text[end] == '\r' {
		length++
	}
	bounds[separators+1] = int32(end)
	if text[length-1] != '\n' || text[0] <= ' ' || text[0] == t.separator && len(bytes.Trim(text[:end], string(t.separator)+" ")) == 0 {
		return nil, 0
	}
	row, spans := text[:end], arena.Spans()
	if !t.untyped || !locate(spans, t.wanted, row, bounds) {
		for _, w := range t.wanted {
			c := cell{start: int(bounds[w.column]) + 1, end: int(bounds[w.column+1])}
			if spans[w.slot], _ = t.read(row, c, &t.columns[w.column], true); spans[w.slot] == 0 {
				return nil, 0
			}
		}
	}
	return arena.Row(row, spans, t.origin, line), length
}

// locate fills spans with cells that are typed only when they are used. It
// reports false if any might be null or have space around it.
func locate(spans []record.Span, wanted []wantedColumn, row []byte, bounds []int32) bool {
	// The row has a bound for every column, each within it, so neither index needs checking.
	text, first := unsafe.Pointer(&row[0]), unsafe.Pointer(&bounds[0])
	for i := range wanted {
		w := &wanted[i]
		around := (*[2]int32)(unsafe.Add(first, 4*w.column))
		start, end := int(around[0])+1, int(around[1])
		if start == end || *(*byte)(unsafe.Add(text, end-1)) == ' ' {
			return false
		}
		if c := *(*byte)(unsafe.Add(text, start)); c == ' ' || c == 'N' {
			return false
		}
		spans[w.slot] = record.NewSpan(start, end, record.FormCell)
	}
	return true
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
	for _, w := range t.wanted {
		i, col := w.column, &t.columns[w.column]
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
	cells := splitRow(buf[:0], row, t.separator)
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
