package csv

import (
	"slices"
	"sync"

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
	// lines has where each row lies, and odd marks those that need a closer look.
	lines []record.Span
	odd   []bool
}

const (
	marksBeforeCells = 2
	// overrun is how many marks past the last may be written.
	overrun = 80
)

var spareOutlines sync.Pool

// newOutline returns one that may be put among the spare ones afterwards.
func newOutline(columns int) *outline {
	const size = 1024
	most := max(size/(columns+marksBeforeCells), 1)
	o, _ := spareOutlines.Get().(*outline)
	if marks := most*(columns+marksBeforeCells) + overrun; o == nil || len(o.marks) != marks || o.most != most {
		o = &outline{make([]int32, marks), most, make([]record.Span, most), make([]bool, most)}
	}
	return o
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

// outlineRow returns the marks of a row that is simple and still lies before its line end, and otherwise nil. It uses room if that is enough.
func (t *table) outlineRow(row []byte, room []int32) []int32 {
	const lineEnd = len("\r\n")
	if t.separator == 0 || cap(row)-len(row) < lineEnd+record.Padding {
		return nil
	}
	line, width := row[:len(row)+lineEnd], marksBeforeCells+len(t.columns)
	if line[len(row)] != '\n' && line[len(row)] != '\r' {
		return nil
	}
	room = slices.Grow(room[:0], width+overrun)[:width+overrun]
	if rows, _ := findRows(line, t.separator, len(t.columns), room, 1); rows == 0 || int(room[width-1]) != len(row) {
		return nil
	}
	return room[:width]
}

// skipSimpleRows returns the length of the simple rows that start text.
func (t *table) skipSimpleRows(text []byte, o *outline) (length int) {
	for rows := o.most; rows == o.most; {
		var end int
		rows, end = findRows(text[length:], t.separator, len(t.columns), o.marks, o.most)
		length += end
	}
	return length
}

// addSimpleRows adds the next simple rows as records, and reports whether there were any.
func (t *table) addSimpleRows(c *rowCursor, o *outline, into *component.Decoded) bool {
	text := c.data[c.start:c.size]
	rows, end := findRows(text, t.separator, len(t.columns), o.marks, o.most)
	if rows == 0 || end > record.MaxSize {
		return false
	}
	o.lines, o.odd = o.lines[:rows], o.odd[:rows]
	spans, before := into.Arena.SpansOfRows(rows), len(into.Records)
	locate(text, len(t.columns), t.wanted, spans, o)
	t.markOddRows(text, o)
	into.Records = into.Arena.Rows(into.Records, t.layout, text, o.lines, spans, t.origin, c.line)
	if slices.Contains(o.odd, true) {
		t.mendOddRows(c, o, into, before)
	}
	c.start, c.line = c.start+end, c.line+int64(rows)
	return true
}

// locatePortably fills in an outline's lines, and each one's spans with cells that are typed only when they are used. It
// marks a row as odd if a cell needs a closer look: it might be null, or have space around it, or the whole row might be empty.
func locatePortably(text []byte, columns int, wanted []wantedColumn, spans []record.Span, o *outline) {
	width, slots, start := marksBeforeCells+columns, len(spans)/len(o.lines), 0
	for i := range o.lines {
		marks := o.marks[i*width:][:width]
		end := start + int(marks[width-1])
		o.lines[i] = record.NewSpan(start, end, record.FormRaw)
		o.odd[i] = !locateInRow(text[start:end], marks, wanted, spans[i*slots:])
		start = end + 1
		if text[end] == '\r' {
			start++
		}
	}
}

func locateInRow(row []byte, marks []int32, wanted []wantedColumn, spans []record.Span) (isUsual bool) {
	quotesMeanText := int(marks[0]) < 2*(len(marks)-marksBeforeCells)
	for _, w := range wanted {
		start, end := int(marks[w.column+1])+1, int(marks[w.column+2])
		switch {
		case start == end:
			return false
		case row[start] == '"' && quotesMeanText && end-start > len(`""`):
			spans[w.slot] = record.NewSpan(start+1, end-1, record.FormPlain)
		case row[start] <= '"' || row[start] == 'N' || row[end-1] == ' ':
			return false
		default:
			spans[w.slot] = record.NewSpan(start, end, record.FormCell)
		}
	}
	return len(wanted) > 0
}

// markOddRows adds those that may be no record, or have cells of their own kind.
func (t *table) markOddRows(text []byte, o *outline) {
	if t.totals != "" || !t.isAlwaysUntyped() {
		for i, line := range o.lines {
			row := line.Of(text)
			o.odd[i] = o.odd[i] || t.mayBeTotals(row) || !t.isUntyped(row)
		}
	}
	shortest := len(t.header)
	for i, line := range o.lines {
		if uint(line.Len()-shortest) <= uint(len(format.ByteOrderMark)) && t.repeatsHeader(line.Of(text)) {
			o.odd[i] = true
		}
	}
}

// mendOddRows reads those rows again, among the records from first on, a cell at a time.
func (t *table) mendOddRows(c *rowCursor, o *outline, into *component.Decoded, first int) {
	width, made := marksBeforeCells+len(t.columns), into.Records[first:]
	into.Records = into.Records[:first]
	for i, r := range made {
		if !o.odd[i] {
			into.Add(r)
			continue
		}
		row, _ := r.Row()
		if t.repeatsHeader(row) || t.mayBeTotals(row) && t.takeTotals(&textRow{text: row, line: r.Line}, into) {
			continue
		}
		c.row = textRow{text: row, cells: appendOutlined(c.row.cells[:0], row, o.marks[i*width:][:width])}
		if !t.skips(&c.row) {
			into.Add(t.record(row, c.row.cells, into.Arena, r.Line))
		}
	}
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
