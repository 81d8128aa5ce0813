// Package xlsx reads one sheet of an Excel workbook (ECMA-376) as a stream.
//
// A sheetReader spells each row as a line that no setting changes, so that a position stays good. Workers then make records of those.
package xlsx

import (
	"bytes"
	"fmt"

	"github.com/weir-stream/weir/internal/codec/csv"
	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

const (
	zipMagic = "PK\x03\x04"
	// compoundMagic starts an .xls file, and a workbook of any kind that has a password.
	compoundMagic = "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
)

// Spec declares the format.
var Spec = format.Spec{
	Name:       "xlsx",
	Extensions: []string{".xlsx", ".xlsm"},
	Magic:      []string{zipMagic, compoundMagic},
	Binary:     true,
	ReadFiles:  func() format.FileReader { return new(reader) },
}

type reader struct {
	tables csv.Tables
	sheet  string
}

func (r *reader) Settings() []component.Setting {
	own := component.Setting{Name: "sheet", Into: &r.sheet, Doc: "xlsx: the name of the sheet, which is needed if several have data. The settings of a CSV header and its cells apply too."}
	return append(r.tables.GridSettings(), own)
}

func (r *reader) Prepare(setup format.Setup) error {
	if err := r.tables.Prepare(setup); err != nil || !setup.Named || !r.tables.HasWidths() {
		return err
	}
	return setup.At.Errorf("a sheet's `columns` are a list of names; widths are for `format: fixed`")
}

func (r *reader) Open(in *format.Input) (format.Chunks, error) {
	file, err := in.File()
	if err != nil {
		return nil, err
	}
	book, err := openWorkbook(file)
	if err != nil {
		return nil, err
	}
	s, err := book.choose(r.sheet)
	if err != nil {
		return nil, err
	}
	rows, err := book.read(s)
	if err != nil {
		return nil, err
	}
	in = in.With(rows)
	grid, err := r.findHeader(in, rows.merges)
	if err != nil {
		return nil, fmt.Errorf("sheet %s: %w", s.name, err)
	}
	return in.Stream(format.Layout{Framing: grid, Overhead: grid.Overhead()}), nil
}

// findHeader looks at as many rows as would make the head of a CSV file.
func (r *reader) findHeader(in *format.Input, merges []area) (*lines, error) {
	const headSize, mostCells = 4 * format.HeadSize, 1 << 20
	var head format.Head
	for size := headSize; !head.Ended && bytes.Count(bytes.TrimLeft(head.Text, "\n"), []byte("\n")) < 2 && size <= record.MaxSize; size *= 2 {
		var err error
		if head, err = in.Peek(size); err != nil {
			return nil, err
		}
	}
	var rows [][]record.Value
	width := 1
	for line := range bytes.Lines(head.Text) {
		if line[len(line)-1] != '\n' || len(rows)*width > mostCells {
			head.Ended = false
			break
		}
		cells := parseRow(nil, line).Cells
		rows, width = append(rows, cells), max(width, len(cells))
	}
	dropTitles(rows, merges)
	grid, err := r.tables.NewGrid(in.Origin, rows, head.Ended)
	if err == nil && joinHeadings(rows, grid.Skipped, merges) {
		grid, err = r.tables.NewGrid(in.Origin, rows, head.Ended)
	}
	return &lines{Grid: grid, origin: in.Origin}, err
}

// lines is the framing of what a sheetReader gives.
type lines struct {
	format.Lines
	*csv.Grid
	origin *record.Origin
}

func (l *lines) Decode(data []byte, number int64, into *component.Decoded) {
	var row csv.GridRow
	for line := range bytes.Lines(data) {
		switch {
		case number <= int64(l.Skipped):
		case line[0] == tooLargeMark:
			into.Add(into.Arena.Unparsed(bytes.TrimSpace(line[1:]), record.Oversized(), l.origin, number))
		default:
			row = parseRow(row.Cells, line)
			l.Add(row, number, into)
		}
		number++
	}
}
