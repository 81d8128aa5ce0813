package format

import (
	"bytes"
	"cmp"
	"log/slog"
	"path/filepath"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Reading is how an input's bytes become records. Inputs embed it in their settings.
type Reading struct {
	format       string
	envelope     bool
	separator    component.Text
	types        component.Map[string]
	nulls        *[]string
	columns      columnList
	headerLine   int
	encodingName component.Text

	schema        *record.Schema
	separatorByte byte
	encoding      encoding.Encoding
	log           *slog.Logger
}

// Settings declares the settings that all inputs of bytes share.
func (r *Reading) Settings() []component.Setting {
	return []component.Setting{
		{Name: "format", Into: &r.format, OneOf: []string{jsonLines, csv},
			Doc: "The default follows the file's extension or, failing that, its first character."},
		{Name: "envelope", Into: &r.envelope, Doc: "Each line is `{\"key\", \"meta\", \"payload\"}`."},
		{Name: "encoding", Into: &r.encodingName, Doc: "The text's encoding, such as `windows-1252`, `shift_jis` or `utf-16le`. The default is UTF-8, or what a byte-order mark says."},
		{Name: "columns", Into: &r.columns, Doc: "CSV: the names of the columns, for a file without a header. Fixed width: `{name: width}`, or `{name: 11-18}` for the first and last characters."},
		{Name: "header", Into: &r.headerLine, Positive: true, Doc: "CSV and fixed width: the line that the header is on. Lines above it are skipped, and `columns` replaces its names. By default a CSV header is found, below any title."},
		{Name: "separator", Into: &r.separator, Doc: "CSV: the character between cells, or `tab`. The default is found from the header."},
		{Name: "types", Into: &r.types, OneOf: []string{textCell, numberCell, booleanCell},
			Doc: "CSV: the type of some columns, such as `{zip: text}`, in place of the type that each cell's spelling gives."},
		{Name: "nulls", Into: &r.nulls, Doc: "CSV: the unquoted cells that mean null. The default is an empty cell and `NULL`."},
	}
}

// Prepare checks the settings. Call it from Build.
func (r *Reading) Prepare(b *component.Build) (err error) {
	r.schema, r.log = b.Schema, cmp.Or(b.Log, slog.New(slog.DiscardHandler))
	if name := r.encodingName; name.Value != "" {
		if r.encoding, err = htmlindex.Get(name.Value); err != nil {
			return name.At.Errorf("unknown `encoding` %q; use a name such as windows-1252, iso-8859-2, shift_jis, gbk or utf-16le", name.Value)
		}
	}
	for _, column := range r.types {
		b.Schema.Literal(column.Name)
	}
	r.separatorByte, err = separatorOf(r.separator)
	return err
}

// A layout is one stream's format, once its beginning has been seen.
type layout interface {
	// cut returns the length of the whole records at the start of data. With
	// final set, no more data will come, or can be waited for.
	cut(data []byte, final bool) int
	// decode reads whole records, the first of which is on line. It runs on any
	// worker, and may use data's spare capacity.
	decode(data []byte, line int64, into *component.Decoded)
}

// A streamHead is the start of a stream.
type streamHead struct {
	text []byte
	// starved says that more may come later, and ended that this is all.
	starved, ended bool
}

// layoutOf looks at the start of a stream, and returns the length of its header.
func (r *Reading) layoutOf(origin *record.Origin, head streamHead) (l layout, header int, err error) {
	format := r.format
	if extension, _ := extensions(origin.Source); format == "" && len(r.columns.names) > 0 {
		format = csv
	} else if format == "" {
		format = formatByExtension[extension]
	}
	if start := bytes.TrimLeft(head.text, " \t\r\n"); format == "" && (r.envelope || len(start) == 0 || start[0] == '{' || start[0] == '[') {
		format = jsonLines
	}
	if format == jsonLines {
		return &jsonLinesLayout{origin: origin, envelope: r.envelope}, 0, nil
	}
	return r.readHeader(origin, head)
}

// FileOrigin returns the origin of a file's records.
func FileOrigin(path string) *record.Origin {
	valid := func(text string) []byte { return bytes.ToValidUTF8([]byte(text), []byte("\ufffd")) }
	meta := record.AppendQuoted([]byte(`{"file":`), valid(filepath.Base(path)))
	meta = record.AppendQuoted(append(meta, `,"path":`...), valid(filepath.ToSlash(path)))
	return &record.Origin{Source: path, Meta: append(meta, '}')}
}
