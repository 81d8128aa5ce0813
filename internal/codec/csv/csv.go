// Package csv reads and writes separated values. Its tables also read rows of fixed width, whose cells are typed alike.
package csv

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/codec/json"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Spec declares CSV.
var Spec = format.Spec{
	Name:          "csv",
	Extensions:    []string{".csv", ".tsv"},
	ReadFiles:     func() format.FileReader { return new(reader) },
	ReadMessages:  func() format.MessageReader { return new(reader) },
	WriteFiles:    func() format.FileWriter { return new(writer) },
	WriteMessages: func() format.MessageWriter { return new(messageWriter) },
}

type reader struct{ Tables }

func (r *reader) Prepare(setup format.Setup) error {
	if err := r.Tables.Prepare(setup); err != nil || !setup.Named || !r.fixed {
		return err
	}
	return setup.At.Errorf("CSV `columns` are a list of names; widths are for `format: fixed`")
}

func (r *reader) Recognise(format.Head) format.Evidence {
	if r.NamesColumns() && !r.fixed {
		return format.BySettings
	}
	return format.AnyText
}

// Tables is the settings for reading rows, whether separated or of fixed width.
type Tables struct {
	separator  component.Text
	types      component.Map[string]
	nulls      *[]string
	columns    format.Columns
	headerLine int
	decimal    string
	totals     string
	rowTypes   component.Map[rowType]
	typeAt     int

	setup         format.Setup
	schema        *record.Schema
	separatorByte byte
	fixed         bool
}

// Settings implements format.Config.
func (r *Tables) Settings() []component.Setting {
	return []component.Setting{
		{Name: "columns", Into: &r.columns, Doc: "CSV: the names of the columns, for a file without a header. Fixed width: `{name: width}`, or `{name: 11-18}` for the first and last characters."},
		{Name: "header", Into: &r.headerLine, Positive: true, Doc: "CSV and fixed width: the line that the header is on. Lines above it are skipped, and `columns` replaces its names. By default a CSV header is found, below any title."},
		{Name: "record_types", Into: &r.rowTypes, Doc: "CSV and fixed width: for a file with several kinds of row, each kind's code and its columns."},
		{Name: "type_at", Into: &r.typeAt, Default: "1", Positive: true, Doc: "The cell that holds a row's code or, for fixed width, the character at which it starts."},
		{Name: "decimal", Into: &r.decimal, OneOf: []string{".", ","}, Doc: "CSV and fixed width: the decimal mark, which makes the other one a thousands mark. The default is found from the first rows."},
		{Name: "total_rows", Into: &r.totals, OneOf: []string{skipTotals, keepTotals},
			Doc: "CSV and fixed width: what to do with a row that has only a word such as `Total` and numbers. The default is to reject it if it could be counted."},
		{Name: "separator", Into: &r.separator, Doc: "CSV: the character between cells, or `tab`. The default is found from the header."},
		{Name: "types", Into: &r.types, OneOf: CellTypes,
			Doc: "CSV: the type of some columns, such as `{zip: text}`, in place of the type that each cell's spelling gives."},
		{Name: "nulls", Into: &r.nulls, Doc: "CSV: the unquoted cells that mean null. The default is an empty cell and `NULL`."},
	}
}

// Prepare implements format.Config.
func (r *Tables) Prepare(setup format.Setup) (err error) {
	r.setup, r.schema = setup, setup.Schema
	for _, column := range r.types {
		r.schema.Literal(column.Name)
	}
	if r.separatorByte, err = separatorOf(r.separator); err != nil {
		return err
	}
	if len(r.columns.Names) > 0 && len(r.rowTypes) > 0 {
		return r.columns.At.Errorf("with `record_types`, each type has its own `columns`")
	}
	r.fixed, err = checkRowTypes(r.rowTypes)
	r.fixed = r.fixed || len(r.columns.Places) > 0
	return err
}

// NamesColumns reports whether the settings name the columns.
func (r *Tables) NamesColumns() bool { return len(r.columns.Names)+len(r.rowTypes) > 0 }

// HasWidths reports whether they give their widths too.
func (r *Tables) HasWidths() bool { return r.fixed }

// Open implements format.FileReader.
func (r *Tables) Open(in *format.Input) (format.Chunks, error) {
	head, err := in.Head()
	if err != nil {
		return nil, err
	}
	layout, err := r.Layout(in.Origin, head)
	if err != nil {
		return nil, err
	}
	return in.Stream(layout), nil
}

// separatorOf checks a `separator` setting. It returns 0 if there is none.
func separatorOf(setting component.Text) (byte, error) {
	switch text := setting.Value; {
	case text == "":
		return 0, nil
	case text == "tab" || text == `\t`:
		return '\t', nil
	case len(text) == 1 && text[0] < utf8.RuneSelf && !strings.Contains("\"\r\n\x00", text):
		return text[0], nil
	}
	return 0, setting.At.Errorf("`separator` takes one ASCII character, such as \";\", or tab")
}

// A writer is the settings of an output.
type writer struct {
	json.Writer
	separator      component.Text
	columns        format.Columns
	columnNames    bool
	escapeFormulas bool

	separatorByte byte
	special       [256]uint8
}

func (w *writer) Settings() []component.Setting {
	return slices.Concat(w.Writer.Settings(), []component.Setting{
		{Name: "separator", Into: &w.separator, Doc: "CSV: the character between cells, or `tab`. The default is a comma, or a tab for `.tsv`."},
		w.columns.OfOutput(),
		{Name: "column_names", Into: &w.columnNames, Default: "true", Doc: "CSV: begin with a row of the columns' names."},
		{Name: "escape_formulas", Into: &w.escapeFormulas, Default: "true", Doc: "CSV: put `'` before text that a spreadsheet would run as a formula."},
	})
}

func (w *writer) Prepare(setup format.Setup) (err error) {
	if w.separatorByte, err = separatorOf(w.separator); err != nil {
		return err
	}
	switch {
	case w.separatorByte != 0:
	case setup.Extension == ".tsv":
		w.separatorByte = '\t'
	default:
		w.separatorByte = ','
	}
	w.special = specialBytes(w.separatorByte)
	return w.columns.RefuseWidths()
}

func (w *writer) Signature() string {
	signature := "separated by " + string(w.separatorByte)
	if !w.columnNames {
		signature += " without names"
	}
	return signature
}

// A file is CSV that is being written.
type file struct {
	*writer
	header *header
}

func (w *writer) NewFile(options format.FileOptions) format.File {
	return &file{w, newHeader(w.columns.Names, options.Rewritable, options.Warn)}
}

func (f *file) NewEncoder() format.Encoder { return &rowEncoder{file: f} }
