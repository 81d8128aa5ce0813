package csv

import (
	"unsafe"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Most rows are simple: a cell for each column, quotes only around whole cells,
// and nothing that JSON would escape. They are found many at a time.

// An outline describes simple rows. Each has its count of quotes, then -1, then
// the position in the row after each cell.
type outline struct {
	marks []int32
	most  int
}

const marksBeforeCells = 2

func newOutline(columns int) outline {
	const size, overrun = 1024, 80
	most := max(size/(columns+marksBeforeCells), 1)
	return outline{make([]int32, most*(columns+marksBeforeCells)+overrun), most}
}

// findRowsPortably outlines up to most simple rows at the start of text, and
// returns how many and where they end. text ends in a line feed or is followed
// by zeros, and has capacity for record.Padding more bytes.
func findRowsPortably(text []byte, separator byte, columns int, into []int32, most int) (rows, end int) {
	cells, quotes, cellStart := 0, 0, 0
	for i, c := range text {
		inside := quotes%2 == 1
		endsRow := c == '\n' || c == '\r' && i+1 < len(text) && text[i+1] == '\n'
		switch closed := !inside && i > cellStart && text[i-1] == '"'; {
		case i < end:
		case rows == most:
			return rows, end
		case !inside && (c == separator && cells < columns-1 || endsRow && cells == columns-1):
			into[marksBeforeCells+cells] = int32(i - end)
			cells, cellStart = cells+1, i+1
			if endsRow {
				into[0], into[1], into = int32(quotes), -1, into[marksBeforeCells+columns:]
				rows, end = rows+1, i+format.LineEnd(text[i:])+1
				cells, quotes, cellStart = 0, 0, end
			}
		case c == '"' && (inside || i == cellStart):
			quotes++
		case closed || c < ' ' || c == '"' || c == '\\' || c == separator && !inside:
			return rows, end
		}
	}
	return rows, end
}

// skipSimpleRows returns the length of the simple rows that start text.
func (t *table) skipSimpleRows(text []byte, o outline) (length int) {
	for rows := o.most; rows == o.most; {
		var end int
		rows, end = findRows(text[length:], t.separator, len(t.columns), o.marks, o.most)
		length += end
	}
	return length
}

// addSimpleRows adds the next simple rows as records, and reports whether there were any.
func (t *table) addSimpleRows(c *rowCursor, o outline, into *component.Decoded) bool {
	text, width := c.data[c.start:c.size], marksBeforeCells+len(t.columns)
	rows, end := findRows(text, t.separator, len(t.columns), o.marks, o.most)
	if end > record.MaxSize {
		return false
	}
	// The rows lie within text and their marks within the outline, so no index needs checking.
	at, marksAt := unsafe.Pointer(unsafe.SliceData(text)), unsafe.Pointer(unsafe.SliceData(o.marks))
	for i, start := 0, 0; i < rows; i++ {
		marks := unsafe.Add(marksAt, 4*i*width)
		size := int(*(*uint32)(unsafe.Add(marks, 4*(width-1))))
		row := unsafe.Slice((*byte)(unsafe.Add(at, start)), size+record.Padding)[:size]
		start += len(row) + 1
		if *(*byte)(unsafe.Add(at, start-1)) == '\r' {
			start++
		}
		if t.repeatsHeader(row) || t.mayBeTotals(row) && t.takeTotals(&textRow{text: row, line: c.line + int64(i)}, into) {
			continue
		}
		r, spans := into.Arena.Row(t.layout, row, t.origin, c.line+int64(i))
		if t.isUntyped(row) && t.locate(unsafe.SliceData(spans), unsafe.SliceData(row), (*int32)(marks)) {
			into.Add(r)
			continue
		}
		c.row = textRow{text: row, cells: appendOutlined(c.row.cells[:0], row, o.marks[i*width:][:width])}
		if !t.skips(&c.row) {
			into.Add(t.record(row, c.row.cells, into.Arena, r.Line))
		}
	}
	c.start, c.line = c.start+end, c.line+int64(rows)
	return rows > 0
}

// locate fills spans with cells that are typed only when they are used. It
// reports false if any needs a closer look: it might be null, or have space around it,
// or the whole row might be empty.
func (t *table) locate(spans *record.Span, row *byte, marks *int32) bool {
	// There is a mark for every column, each within the line, and a span for every slot, so no index needs checking.
	at := func(i int) byte { return *(*byte)(unsafe.Add(unsafe.Pointer(row), i)) }
	for _, w := range t.wanted {
		around := (*[marksBeforeCells + 1]int32)(unsafe.Add(unsafe.Pointer(marks), 4*w.column))
		start, end, form := int(around[1])+1, int(around[2]), record.FormCell
		if first := at(start); start == end || first <= '"' || first == 'N' || at(end-1) == ' ' {
			if quotesMeanText := int(*marks) < 2*len(t.columns); first != '"' || !quotesMeanText || end-start == len(`""`) {
				return false
			}
			start, end, form = start+1, end-1, record.FormPlain
		}
		*(*record.Span)(unsafe.Add(unsafe.Pointer(spans), 8*w.slot)) = record.NewSpan(start, end, form)
	}
	return len(t.wanted) > 0
}

// appendOutlined appends a simple row's cells.
func appendOutlined(cells []cell, row []byte, marks []int32) []cell {
	for i := marksBeforeCells; i < len(marks); i++ {
		c := cell{start: int(marks[i-1]) + 1, end: int(marks[i])}
		if c.start < c.end && row[c.start] == '"' {
			c = cell{start: c.start + 1, end: c.end - 1, quoted: true}
		}
		cells = append(cells, c)
	}
	return cells
}
