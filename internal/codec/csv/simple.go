package csv

import (
	"slices"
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
	// lines has where each row lies, and odd marks those that need a closer look.
	lines []record.Span
	odd   []bool
}

const (
	marksBeforeCells = 2
	// overrun is how many marks past the last may be written.
	overrun = 80
)

func newOutline(columns int) outline {
	const size = 1024
	most := max(size/(columns+marksBeforeCells), 1)
	return outline{make([]int32, most*(columns+marksBeforeCells)+overrun), most, make([]record.Span, most), make([]bool, most)}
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
	text := c.data[c.start:c.size]
	rows, end := findRows(text, t.separator, len(t.columns), o.marks, o.most)
	if rows == 0 || end > record.MaxSize {
		return false
	}
	o.lines, o.odd = o.lines[:rows], o.odd[:rows]
	t.findLines(text, o)
	before := len(into.Records)
	var spans []record.Span
	into.Records, spans = into.Arena.Rows(into.Records, t.layout, text, o.lines, t.origin, c.line)
	for _, w := range t.wanted {
		t.locate(text, &o, w, spans)
	}
	if slices.Contains(o.odd, true) {
		t.mendOddRows(c, o, into, before)
	}
	c.start, c.line = c.start+end, c.line+int64(rows)
	return true
}

// findLines fills in an outline's lines, and marks those that may be no record or have cells of their own kind.
func (t *table) findLines(text []byte, o outline) {
	width, start := marksBeforeCells+len(t.columns), 0
	marks, odd, header := o.marks[width-1:], o.odd[:len(o.lines)], uint(len(t.header))
	for i := range o.lines {
		end := start + int(marks[i*width])
		o.lines[i] = record.NewSpan(start, end, record.FormRaw)
		odd[i] = uint(end-start)-header <= uint(len(format.ByteOrderMark)) // it may be the header again
		start = end + 1
		if text[end] == '\r' {
			start++
		}
	}
	areUsual := len(t.wanted) > 0 && t.totals == "" && t.isAlwaysUntyped()
	for i, mayBeHeader := range odd {
		if mayBeHeader || !areUsual {
			row := o.lines[i].In(text).Bytes()
			odd[i] = t.repeatsHeader(row) || len(t.wanted) == 0 || t.mayBeTotals(row) || !t.isUntyped(row)
		}
	}
}

// locate fills one slot of each row with a cell that is typed only when it is used. It marks a row as odd if the
// cell needs a closer look: it might be null, or have space around it, or the whole row might be empty.
func (t *table) locate(text []byte, o *outline, w wantedColumn, spans []record.Span) {
	rows := len(o.lines)
	width, slots := marksBeforeCells+len(t.columns), len(spans)/rows
	for i := 0; i < rows; i++ {
		marks := o.marks[i*width:][:width]
		start, end := int(marks[w.column+1])+1, int(marks[w.column+2])
		if start < end && text[int(o.lines[i]>>32)+start] == '"' {
			quotesMeanText := int(marks[0]) < 2*len(t.columns)
			o.odd[i] = o.odd[i] || !quotesMeanText || end-start == len(`""`)
			spans[i*slots+w.slot] = record.NewSpan(start+1, end-1, record.FormPlain)
			continue
		}
		bare := locateBare(&text[0], o.lines[i:], &marks[w.column+1], width, &spans[i*slots+w.slot], slots)
		o.odd[i] = o.odd[i] || bare == 0
		i += max(bare-1, 0)
	}
}

// locateBare locates a cell in the first lines, for as long as it is bare text, and counts them. It goes on from
// a pair of marks and a span, by so many for each line. Every mark is within its line, so no index needs checking.
func locateBare(text *byte, lines []record.Span, marks *int32, width int, span *record.Span, slots int) int {
	var markAt, spanAt int
	for i, line := range lines {
		row := unsafe.Add(unsafe.Pointer(text), line>>32)
		around := (*[2]uint32)(unsafe.Add(unsafe.Pointer(marks), markAt))
		start, end := record.Span(around[0]+1), record.Span(around[1])
		if start == end || needsLook[*(*byte)(unsafe.Add(row, start))] || *(*byte)(unsafe.Add(row, end-1)) == ' ' {
			return i
		}
		*(*record.Span)(unsafe.Add(unsafe.Pointer(span), spanAt)) = record.NewSpan(int(start), int(end), record.FormCell)
		markAt += 4 * width
		spanAt += 8 * slots
	}
	return len(lines)
}

// needsLook marks the bytes with which space, a quoted cell or NULL may begin in a simple row.
var needsLook = [256]bool{' ': true, '"': true, 'N': true}

// mendOddRows reads those rows again, among the records from first on, a cell at a time.
func (t *table) mendOddRows(c *rowCursor, o outline, into *component.Decoded, first int) {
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
