package csv

import (
	"bytes"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A table is the layout of CSV or fixed-width rows. Its records stay rows, with
// the wanted cells located, until something needs their JSON.
type table struct {
	origin *record.Origin
	schema *record.Schema
	// separator is 0 for fixed width.
	separator byte
	columns   []column
	// header is that row's text, if there is one.
	header string
	// wanted lists the columns that the pipeline names.
	wanted []wantedColumn
	// layout is what its records know of it.
	layout *record.Table
	// untyped says that only the default rules apply to them.
	untyped bool
	nulls   *[]string
	// markIsSet says that the columns' decimal mark is from the setting, not from the first rows.
	markIsSet bool
	// doubtsPoints is set if it is for any column.
	doubtsPoints bool
	// mayTrail accepts a separator after a row's last cell.
	mayTrail bool
	// badUntil is the offset in the stream that a bad quote is known to reach. Only Cut uses it.
	badUntil int64
	// totals is what to do with a row of totals.
	totals string

	places []format.Range
	// length is that of a fixed-width line, if it is known. lastPlace is where the last column ends.
	length, lastPlace int
	// byteLength is that of every line in a file whose widths may count bytes, or 0.
	byteLength int
}

type column struct {
	name string
	lead []byte // `,"name":`
	slot int
	kind string // from `types`, or empty
	mark decimalMark
	// doubtsPoints says that 1.234 is not known to have decimals.
	doubtsPoints bool
}

type wantedColumn struct{ column, slot int }

func (t *table) wants(column int) bool {
	return slices.ContainsFunc(t.wanted, func(w wantedColumn) bool { return w.column == column })
}

func (t *table) overhead() (size int) {
	const spanSize = 8
	for _, col := range t.columns {
		size += len(col.lead) + len("null")
	}
	return size + spanSize*t.schema.Slots()
}

func (t *table) Decode(data []byte, line int64, into *component.Decoded) {
	rows, simple := t.newCursor(data, line), newOutline(len(t.columns))
	defer spareOutlines.Put(simple)
	rows.data = record.Pad(data)
	for rows.start < rows.size {
		if rows.allValid && t.separator != 0 && t.addSimpleRows(rows, simple, into) {
			continue
		}
		switch row := rows.next(); {
		case row.fault != nil:
			into.Add(into.Arena.Unparsed(row.text, row.fault, t.origin, row.line))
		case t.skips(row), t.repeatsHeader(row.text):
		case t.mayBeTotals(row.text) && t.takeTotals(row, into):
		case rows.start > rows.size && t.separator != 0 && len(row.cells) < len(t.columns):
			fault := record.Faultf(record.Malformed, "the last row has %s for %d columns and no line end; the file may have been cut short",
				english.Plural(len(row.cells), "cell", ""), len(t.columns))
			into.Add(into.Arena.Unparsed(row.text, fault, t.origin, row.line))
		default:
			into.Add(t.record(row.text, row.cells, into.Arena, row.line))
		}
	}
}

func allQuoted(cells []cell) bool {
	return cells[0].quoted && !slices.ContainsFunc(cells, func(c cell) bool { return !c.quoted })
}

func (t *table) record(row []byte, cells []cell, arena *record.Arena, line int64) *record.Record {
	cells = t.withoutTrailing(row, cells)
	if len(cells) > len(t.columns) {
		return arena.Unparsed(row, t.check(row, cells), t.origin, line)
	}
	r, spans := arena.Row(t.layout, row, t.origin, line)
	quotesMeanText := !allQuoted(cells)
	for _, w := range t.wanted {
		if w.column >= len(cells) {
			spans[w.slot] = record.NewSpan(0, 0, record.FormNull)
			continue
		}
		switch span, converted := t.read(row, cells[w.column], &t.columns[w.column], quotesMeanText); {
		case span != 0:
			spans[w.slot] = span
		case converted.Exists():
			arena.Hold(r, w.slot, converted)
		default:
			return arena.Unparsed(row, t.check(row, cells), t.origin, line)
		}
	}
	return r
}

// withoutTrailing drops the empty cell that a separator at the end of a row makes.
func (t *table) withoutTrailing(row []byte, cells []cell) []cell {
	if last := len(t.columns); t.mayTrail && len(cells) == last+1 && len(cells[last].text(row)) == 0 {
		return cells[:last]
	}
	return cells
}

// allowsTrailing reports whether some rows always fill their last column. If they do
// not, an empty extra cell may be the last column's, pushed along by a stray separator.
func (t *table) allowsTrailing(sample []byte) bool {
	for line := range bytes.Lines(sample) {
		row := bytes.TrimRight(line, " \r\n")
		if len(row) == 0 || row[len(row)-1] != t.separator && !bytes.HasSuffix(row, []byte(`""`)) {
			continue
		}
		for row, cells := range t.sampleRows(row) {
			if len(cells) == len(t.columns) && len(cells[len(cells)-1].text(row)) == 0 {
				return false
			}
		}
	}
	return true
}

// check returns what keeps a row from being a record, if anything.
func (t *table) check(row []byte, cells []cell) *record.Fault {
	cells = t.withoutTrailing(row, cells)
	if len(cells) > len(t.columns) {
		return record.Faultf(record.Malformed, "the row has %d cells for %s; put a cell that holds %q in quotes",
			len(cells), english.Plural(len(t.columns), "column", ""), t.separator)
	}
	quotesMeanText := !allQuoted(cells)
	for _, w := range t.wanted {
		if w.column >= len(cells) {
			break
		}
		c, col := cells[w.column], &t.columns[w.column]
		if span, v := t.read(row, c, col, quotesMeanText); span == 0 && !v.Exists() {
			return col.fault(record.TextBytes(c.text(row)), c.quoted && quotesMeanText)
		}
	}
	return nil
}
