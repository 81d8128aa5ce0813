package format

import (
	"slices"

	"github.com/dustin/go-humanize/english"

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
	// columnOf holds each slot's column, or -1.
	columnOf []int
	// untyped says that only the default rules apply to them.
	untyped bool
	nulls   *[]string
	// mark is from the setting if markIsSet, and otherwise from the first rows.
	mark      decimalMark
	markIsSet bool

	places []place
	// length is that of a fixed-width line, if it is known. lastPlace is where the last column ends.
	length, lastPlace int
}

type column struct {
	name string
	lead []byte // `,"name":`
	slot int
	kind string // from `types`, or empty
}

type wantedColumn struct{ column, slot int }

func (t *table) decode(data []byte, line int64, into *component.Decoded) {
	rows, simple := t.newCursor(data, line), newOutline(len(t.columns))
	rows.data = record.Pad(data)
	for rows.start < rows.size {
		if rows.allValid && t.separator != 0 && t.addSimpleRows(rows, simple, into) {
			continue
		}
		switch row := rows.next(); {
		case row.fault != nil:
			into.Add(into.Arena.Unparsed(row.text, row.fault, t.origin, row.line))
		case t.skips(row), t.repeatsHeader(row.text):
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
	if len(cells) > len(t.columns) {
		return arena.Unparsed(row, t.check(row, cells), t.origin, line)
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
			return arena.Unparsed(row, t.check(row, cells), t.origin, line)
		}
		inPlace = inPlace && span != 0
	}
	if inPlace {
		return arena.Row(row, spans, t.origin, line)
	}
	object := t.appendCells(arena.Buffer(), row, cells, nil, spans)
	arena.Keep(object)
	return arena.Indexed(object, spans, t.origin, line)
}

// check returns what keeps a row from being a record, if anything.
func (t *table) check(row []byte, cells []cell) *record.Fault {
	if len(cells) > len(t.columns) {
		advice := ""
		if last := cells[len(cells)-1]; len(cells) == len(t.columns)+1 && last.start == last.end {
			advice = " or, if every row ends with one, give `columns` one more name"
		}
		return record.Faultf(record.Malformed, "the row has %d cells for %s; put a cell that holds %q in quotes%s",
			len(cells), english.Plural(len(t.columns), "column", ""), t.separator, advice)
	}
	for _, w := range t.wanted {
		if w.column >= len(cells) {
			break
		}
		c, col := cells[w.column], &t.columns[w.column]
		if span, v := t.read(row, c, col, !allQuoted(cells)); span != 0 || v.Exists() {
			continue
		}
		text := record.TextBytes(c.text(row))
		if n, ok := parseLocal(text.Bytes()); ok && n.mark == 0 && col.kind != booleanCell {
			return record.Faultf(record.BadValue, "%s: %s could have a decimal mark or a thousands mark; set `decimal` to \",\" or \".\"", col.name, text.Excerpt())
		}
		return record.Faultf(record.BadValue, "%s: %s is not a %s", col.name, text.Excerpt(), col.kind)
	}
	return nil
}
