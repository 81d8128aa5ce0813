package format

import (
	"bytes"
	"cmp"
	"errors"
	"log/slog"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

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
	decimal      string
	totals       string
	records      component.Text
	rowTypes     component.Map[rowType]
	typeAt       int
	encodingName component.Text

	schema        *record.Schema
	separatorByte byte
	fixed, timed  bool
	encoding      encoding.Encoding
	log           *slog.Logger
}

// Settings declares the settings that all inputs of bytes share.
func (r *Reading) Settings() []component.Setting {
	return []component.Setting{
		{Name: "format", Into: &r.format, OneOf: []string{jsonLines, jsonDocuments, csv, fixedWidth, parquetFile, rejectRows},
			Doc: "The default follows the other settings, the file's extension and its content. See [formats](../formats.md)."},
		{Name: "records", Into: &r.records, Doc: "JSON: the path of the array of records inside each document, such as `data.items`."},
		{Name: "envelope", Into: &r.envelope, Doc: "Each line is `{\"key\", \"meta\", \"payload\"}`."},
		{Name: "encoding", Into: &r.encodingName, Doc: "The text's encoding, such as `windows-1252`, `shift_jis` or `utf-16le`. The default is UTF-8, or what a byte-order mark says."},
		{Name: "columns", Into: &r.columns, Doc: "CSV: the names of the columns, for a file without a header. Fixed width: `{name: width}`, or `{name: 11-18}` for the first and last characters."},
		{Name: "header", Into: &r.headerLine, Positive: true, Doc: "CSV and fixed width: the line that the header is on. Lines above it are skipped, and `columns` replaces its names. By default a CSV header is found, below any title."},
		{Name: "record_types", Into: &r.rowTypes, Doc: "CSV and fixed width: for a file with several kinds of row, each kind's code and its columns."},
		{Name: "type_at", Into: &r.typeAt, Default: "1", Positive: true, Doc: "The cell that holds a row's code or, for fixed width, the character at which it starts."},
		{Name: "decimal", Into: &r.decimal, OneOf: []string{".", ","}, Doc: "CSV and fixed width: the decimal mark, which makes the other one a thousands mark. The default is found from the first rows."},
		{Name: "total_rows", Into: &r.totals, OneOf: []string{skipTotals, keepTotals},
			Doc: "CSV and fixed width: what to do with a row that has only a word such as `Total` and numbers. The default is to reject it if it could be counted."},
		{Name: "separator", Into: &r.separator, Doc: "CSV: the character between cells, or `tab`. The default is found from the header."},
		{Name: "types", Into: &r.types, OneOf: []string{textCell, numberCell, booleanCell},
			Doc: "CSV: the type of some columns, such as `{zip: text}`, in place of the type that each cell's spelling gives."},
		{Name: "nulls", Into: &r.nulls, Doc: "CSV: the unquoted cells that mean null. The default is an empty cell and `NULL`."},
	}
}

// Prepare checks the settings. Call it from Build.
func (r *Reading) Prepare(b *component.Build) (err error) {
	r.schema, r.log = b.Schema, cmp.Or(b.Log, slog.New(slog.DiscardHandler))
	r.timed = b.Timing.Field != nil
	if name := r.encodingName; name.Value != "" {
		if r.encoding, err = htmlindex.Get(name.Value); err != nil {
			return name.At.Errorf("unknown `encoding` %q; use a name such as windows-1252, iso-8859-2, shift_jis, gbk or utf-16le", name.Value)
		}
	}
	for _, column := range r.types {
		b.Schema.Literal(column.Name)
	}
	if r.separatorByte, err = separatorOf(r.separator); err != nil {
		return err
	}
	if r.fixed, err = checkRowTypes(r.rowTypes); err != nil {
		return err
	}
	r.fixed = r.fixed || len(r.columns.places) > 0
	return r.checkFormat(b.At)
}

func (r *Reading) checkFormat(at component.Position) error {
	switch {
	case len(r.columns.names) > 0 && len(r.rowTypes) > 0:
		return r.columns.at.Errorf("with `record_types`, each type has its own `columns`")
	case r.format == fixedWidth && !r.fixed:
		return at.Errorf("`format: fixed` needs `columns` with their widths, such as {caller: 12, seconds: 6}")
	case r.format == csv && r.fixed:
		return at.Errorf("CSV `columns` are a list of names; widths are for `format: fixed`")
	case r.isTabular() && (r.records.Value != "" || !slices.Contains([]string{"", csv, fixedWidth, rejectRows}, r.format)):
		return at.Errorf("`columns` and `record_types` are for CSV and fixed width; to pick fields from other formats, use a `keep` step")
	case r.records.Value != "" && !slices.Contains([]string{"", jsonDocuments, jsonLines, parquetFile}, r.format):
		return r.records.At.Errorf("`records` is for JSON, not %s", r.format)
	}
	return nil
}

// isTabular reports whether the settings name the columns.
func (r *Reading) isTabular() bool { return len(r.columns.names)+len(r.rowTypes) > 0 }

// Resumes is the value for component.Input.Resumes.
func (r *Reading) Resumes() bool { return r.format == rejectRows }

// A layout is one stream's format, once its beginning has been seen.
type layout interface {
	// cut returns the length of the whole records at the start of data. With
	// final set, no more data will come, or can be waited for.
	cut(data []byte, final bool) int
	// decode reads whole records, the first of which is on line. It runs on any
	// worker, and may use data's spare capacity.
	decode(data []byte, line int64, into *component.Decoded)
}

// A carrier is a layout whose records depend on those before them.
type carrier interface {
	// follow takes whole records, in order, and returns the layout that decodes them.
	follow(data []byte, line int64) layout
}

// A streamHead is the start of a stream.
type streamHead struct {
	text []byte
	// starved says that more may come later, and ended that this is all.
	starved, ended bool
}

// sample returns the whole lines from start on, of those that every head would have.
func (h streamHead) sample(start int) []byte {
	if h.ended && len(h.text) < headSize {
		return h.text[start:]
	}
	text := h.text[start:max(start, min(len(h.text), headSize))]
	return text[:bytes.LastIndexByte(text, '\n')+1]
}

// These would otherwise be taken for CSV.
var (
	markup       = regexp.MustCompile(`(?i)^<(\?xml|!doctype|html)[\s>]`)
	otherArchive = regexp.MustCompile(`^(BZh\d1AY&SY|.7zXZ\x00)`)
)

// layoutOf looks at the start of a stream, and returns the length of its header.
func (r *Reading) layoutOf(origin *record.Origin, head streamHead) (l layout, header int, err error) {
	extension, _ := extensions(origin.Source)
	format, start := cmp.Or(r.format, formatByExtension[extension]), bytes.TrimLeft(head.text, " \t\r\n")
	isJSON := len(start) == 0 || start[0] == '{' || start[0] == '[' || start[0] == recordEnd
	switch {
	case format == rejectRows && bytes.HasPrefix(bytes.TrimPrefix(start, []byte{'"'}), []byte("reason")):
		return nil, 0, errors.New("it is CSV, and mended rejects are read as JSON Lines; " +
			"convert it to a .jsonl file through the step jq: '(.record, .meta) |= (fromjson? // .)'")
	case format == rejectRows:
		return &rejectsLayout{jsonLinesLayout{origin: origin}, r}, 0, nil
	case format == parquetFile && len(start) > 0 && start[0] != '{':
		return nil, 0, errors.New("it is not a Parquet file")
	case r.format == "" && bytes.HasPrefix(start, []byte("PK\x03\x04")):
		return nil, 0, errors.New("it is a zip archive or a spreadsheet; unpack it, or save it as CSV")
	case r.format == "" && otherArchive.Match(head.text[:min(len(head.text), 512)]):
		return nil, 0, errors.New("it is a bzip2 or xz file; unpack it, or compress it with gzip or zstd")
	case r.format == "" && markup.Match(start[:min(len(start), 512)]):
		return nil, 0, errors.New("it is XML or a web page, such as a failed download leaves; get it as CSV or JSON")
	case r.isTabular() || format == csv && r.records.Value == "" || format == "" && !isJSON && !r.envelope && r.records.Value == "":
		return r.tableLayout(origin, head)
	case len(start) > 1 && (start[0] == 0 || start[1] == 0) && r.encoding == nil && bytes.ContainsAny(start[:2], "{["):
		return nil, 0, errors.New("it is not UTF-8 text; name its `encoding`, such as utf-16le")
	case r.records.Value != "" || r.format == jsonDocuments || r.format == "" && isDocument(head, format == jsonLines && extension != ".json"):
		target := strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(r.records.Value, "$."), "."), "[]")
		return &documentLayout{origin: origin, envelope: r.envelope, target: target}, 0, nil
	}
	return &jsonLinesLayout{origin: origin, envelope: r.envelope}, 0, nil
}

// FileOrigin returns the origin of a file's records.
func FileOrigin(path string) *record.Origin {
	valid := func(text string) []byte { return bytes.ToValidUTF8([]byte(text), []byte("\ufffd")) }
	meta := record.AppendQuoted([]byte(`{"file":`), valid(filepath.Base(path)))
	meta = record.AppendQuoted(append(meta, `,"path":`...), valid(filepath.ToSlash(path)))
	return &record.Origin{Source: path, Meta: append(meta, '}')}
}
