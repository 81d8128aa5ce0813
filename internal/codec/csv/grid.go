package csv

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// CellTypes are the values of `types`.
var CellTypes = []string{textCell, numberCell, booleanCell}

// Typed returns the value of an unquoted cell whose column has one of those types, or a missing one if it does not fit.
func Typed(text []byte, kind string) record.Value {
	t := table{separator: ','}
	return t.typed(text, &column{kind: kind})
}

func (t *table) typed(text []byte, col *column) record.Value {
	span, v := t.read(text, cell{end: len(text)}, col, false)
	if span != 0 {
		return span.In(text)
	}
	return v
}

// A Grid makes records of rows whose cells are already apart and typed, as a spreadsheet's are.
// Its header, its names and its rows of totals are those that the same rows would have as CSV.
type Grid struct {
	table *table
	// Skipped is the number of rows up to the header's.
	Skipped int
	header  []record.Value
	// isUnnamed marks the columns that a record has only if it has a value there.
	isUnnamed []bool
	// totals is the setting `total_rows`.
	totals string
}

// A GridRow is one row of a Grid.
type GridRow struct {
	Cells []record.Value
	// Fault makes it a reject.
	Fault *record.Fault
	// Totals lists the columns whose other rows it is known to add up.
	Totals []int
}

// GridSettings are those that mean something for a Grid.
func (r *Tables) GridSettings() []component.Setting {
	return slices.DeleteFunc(r.Settings(), func(s component.Setting) bool {
		return slices.Contains([]string{"separator", "record_types", "type_at"}, s.Name)
	})
}

// NewGrid takes the first rows, and whether they are all.
func (r *Tables) NewGrid(origin *record.Origin, rows [][]record.Value, areAll bool) (*Grid, error) {
	width := 1
	for _, row := range rows {
		width = max(width, len(row))
	}
	var text []byte
	for _, row := range rows {
		text = append(appendAsCSV(text, row, width), '\n')
	}
	commas := *r
	commas.separatorByte, commas.rowTypes = ',', nil
	found, end, err := commas.readHeader(origin, format.Head{Text: text, Ended: areAll})
	if err != nil {
		return nil, err
	}
	g := &Grid{table: found.(*table), Skipped: lineAt(text, end) - 1, totals: r.totals}
	g.table.origin = origin
	if !g.table.markIsSet {
		g.table.findMarks(textCellsOf(rows[g.Skipped:], width))
	}
	names := r.columns.Names
	if g.table.header != "" {
		g.header = rows[g.Skipped-1]
	}
	for i := range g.table.columns {
		if len(names) > 0 {
			g.isUnnamed = append(g.isUnnamed, names[i] == "")
		} else {
			g.isUnnamed = append(g.isUnnamed, g.Skipped == 0 || isBlank(rows[g.Skipped-1], i))
		}
	}
	return g, nil
}

// textCellsOf gives rows as CSV without their numbers, which are stored with a point whatever mark the sheet shows.
func textCellsOf(rows [][]record.Value, width int) (text []byte) {
	for _, row := range rows {
		row = slices.Clone(row)
		for i, v := range row {
			if v.Kind() == record.KindNumber {
				row[i] = record.Null()
			}
		}
		text = append(appendAsCSV(text, row, width), '\n')
	}
	return text
}

func isBlank(row []record.Value, i int) bool { return i >= len(row) || row[i].IsNil() }

// appendAsCSV puts a row on one line, so a name that was wrapped in its cell has a space there.
func appendAsCSV(dst []byte, row []record.Value, width int) []byte {
	for i := range width {
		if i > 0 {
			dst = append(dst, ',')
		}
		if !isBlank(row, i) {
			text := bytes.Join(bytes.FieldsFunc(row[i].AppendBytes(nil), func(c rune) bool { return c == '\n' || c == '\r' }), []byte(" "))
			dst = append(append(append(dst, '"'), bytes.ReplaceAll(text, []byte(`"`), []byte(`""`))...), '"')
		}
	}
	return dst
}

// Overhead is how much its names add to a row.
func (g *Grid) Overhead() int { return g.table.overhead() }

// Add adds a row's record, if it is one.
func (g *Grid) Add(given GridRow, line int64, into *component.Decoded) {
	t, row, fault := g.table, given.Cells, given.Fault
	first := slices.IndexFunc(row, func(v record.Value) bool { return !v.IsNil() })
	if first < 0 || slices.EqualFunc(row, g.header, isSameCell) {
		return
	}
	if t.mayBeTotals(row[first].Bytes()) && t.takeTotals(&textRow{text: appendAsCSV(nil, withAmounts(row), len(row)), line: line}, into) {
		return
	}
	if len(given.Totals) > 0 && g.totals == skipTotals {
		return
	}
	if g.totals != keepTotals && slices.ContainsFunc(given.Totals, t.wants) {
		fault = record.Faultf(record.Malformed, "a formula in this row adds up the others"+totalsAdvice)
	}
	object, misfit := g.appendObject(into.Arena.Buffer(), row)
	r := format.Translated(object, object, into.Arena, t.origin, line)
	r.Fault = cmp.Or(r.Fault, fault, misfit)
	into.Add(r)
}

// withAmounts puts a number in place of each formula that lacks its result.
func withAmounts(row []record.Value) []record.Value {
	row = slices.Clone(row)
	for i, v := range row {
		if bytes.HasPrefix(v.Bytes(), []byte("=")) {
			row[i] = record.Int(0).Value()
		}
	}
	return row
}

func isSameCell(a, b record.Value) bool {
	return a.Kind() == b.Kind() && bytes.Equal(a.Bytes(), b.Bytes())
}

// appendObject keeps a cell that does not have its column's type as it is, and returns the fault.
func (g *Grid) appendObject(dst []byte, row []record.Value) (_ []byte, misfit *record.Fault) {
	t := g.table
	dst = append(dst, '{')
	for i := range max(len(row), len(t.columns)) {
		switch {
		case isBlank(row, i) && (i >= len(t.columns) || g.isUnnamed[i]):
		case isBlank(row, i):
			dst = append(append(record.AppendComma(dst), t.columns[i].lead[1:]...), "null"...)
		case i >= len(t.columns):
			dst = row[i].AppendJSON(record.AppendName(dst, "column"+strconv.Itoa(i+1)))
		default:
			col := &t.columns[i]
			v := g.value(row[i], col)
			if !v.Exists() {
				v, misfit = row[i], col.fault(row[i], false)
			}
			dst = v.AppendJSON(append(record.AppendComma(dst), col.lead[1:]...))
		}
	}
	return append(dst, '}'), misfit
}

// value applies `nulls`, `decimal` and `types`. A cell that is a number has no decimal mark to be in doubt about.
func (g *Grid) value(v record.Value, col *column) record.Value {
	t := g.table
	switch isText := v.Kind() == record.KindText; {
	case (isText || t.nulls != nil) && t.isNull(v.Bytes()):
		return record.Null()
	case col.kind == "" && isText && t.markIsSet && bytes.ContainsAny(v.Bytes(), ".,"):
	case isText && col.misreadsText(v.Bytes()):
		return record.Value{}
	case col.kind == "" || col.kind == numberCell && v.Kind() == record.KindNumber:
		return v
	}
	return t.typed(v.AppendBytes(nil), col)
}
