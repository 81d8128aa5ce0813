package format

import (
	"io"
	"slices"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/format/parquet"
	"github.com/weir-stream/weir/internal/record"
)

// Writing is how an output's records become bytes. Outputs embed it in their settings.
type Writing struct {
	format, compression string
	envelope            bool
	separator           component.Text
	columns             []string
	escapeFormulas      bool
	types               component.Map[string]

	separatorByte byte
	special       [256]uint8
	// codec is the compression inside a Parquet file.
	codec string
}

// Settings declares the settings that all outputs of bytes share.
func (w *Writing) Settings() []component.Setting {
	return []component.Setting{
		{Name: "format", Into: &w.format, OneOf: []string{jsonLines, csv, parquetFile}, Doc: "The default follows the file's extension, and is otherwise `jsonl`."},
		{Name: "compression", Into: &w.compression, OneOf: []string{gzipped, zstdPacked, "none"}, Doc: "The default follows the extension: `.gz` or `.zst`. Parquet is compressed inside, by default with Snappy."},
		{Name: "envelope", Into: &w.envelope, Doc: "Write `{\"key\", \"meta\", \"payload\"}` in place of the payload."},
		{Name: "separator", Into: &w.separator, Doc: "CSV: the character between cells, or `tab`. The default is a comma, or a tab for `.tsv`."},
		{Name: "columns", Into: &w.columns, Doc: "CSV and Parquet: exactly these columns. The summary names any field left out. The default is every field, in order of first appearance."},
		{Name: "types", Into: &w.types, OneOf: []string{parquet.Text, parquet.Decimal, parquet.Double},
			Doc: "Parquet: the type of some columns, such as `{cost: decimal}`, in place of the narrowest that holds the file's values."},
		{Name: "escape_formulas", Into: &w.escapeFormulas, Default: "true", Doc: "CSV: put `'` before text that a spreadsheet would run as a formula."},
	}
}

// Prepare checks the settings and completes them from a file's name, which may be empty.
func (w *Writing) Prepare(name string) (err error) {
	extension, compression := extensions(name)
	if w.format == "" {
		w.format = formatByExtension[extension]
	}
	if w.format == "" && slices.Contains([]string{".xlsx", ".xls", ".ods", ".xml", ".zip"}, extension) {
		return component.Usagef("%s: Weir does not write %s files; end the name in .csv, .jsonl or .parquet", name, extension)
	} else if w.format == "" {
		w.format = jsonLines
	}
	if w.Converts() && compression != "" {
		return component.Usagef("%s: Parquet is compressed inside; end the name in .parquet, and set `compression`", name)
	} else if w.Converts() {
		w.codec, w.compression = w.compression, ""
	} else if len(w.types) > 0 {
		return w.types[0].At.Errorf("an output's `types` are for Parquet")
	}
	switch w.compression {
	case "":
		w.compression = compression
	case "none":
		w.compression = ""
	}
	if w.separatorByte, err = separatorOf(w.separator); w.separatorByte == 0 {
		if w.separatorByte = ','; extension == ".tsv" {
			w.separatorByte = '\t'
		}
	}
	w.special = specialBytes(w.separatorByte)
	return err
}

// Signature is the same for settings under which one file can be added to.
func (w *Writing) Signature() string {
	signature := w.format
	if w.format == csv {
		signature += " separated by " + string(w.separatorByte)
	}
	if w.compression != "" {
		signature += ", " + w.compression
	}
	return signature
}

// A Stream writes records to one destination.
type Stream struct {
	*Writing
	// To takes the bytes. It may be changed between writes.
	To io.Writer
	// pending is text too short to be worth compressing yet.
	pending, packed []byte
	started         bool
	header          *header
}

// minCompressed is the least text that makes a gzip member or zstd frame of its own.
const minCompressed = 32 << 10

// NewStream returns a stream to a destination. If its CSV header can be
// rewritten, later records may bring new columns; otherwise those are rejected.
func (w *Writing) NewStream(to io.Writer, rewritable bool, warn func(string, ...any)) *Stream {
	s := &Stream{Writing: w, To: to}
	if w.format == csv {
		s.header = newHeader(w.columns, rewritable, warn)
	}
	return s
}

// Continue makes the stream add to text that is already there, which has these columns if it is CSV.
func (s *Stream) Continue(columns []string) error {
	if s.started = true; s.header != nil {
		return s.header.resume(columns)
	}
	return nil
}

// Columns returns those of the CSV header that was written, if any.
func (s *Stream) Columns() []string {
	if s.header == nil {
		return nil
	}
	return s.header.current().names[:s.header.written]
}

func (s *Stream) write(text []byte) error {
	if s.started = true; s.compression == "" {
		_, err := s.To.Write(text)
		return err
	}
	if s.pending = append(s.pending, text...); len(s.pending) < 4*minCompressed {
		return nil
	}
	return s.Flush()
}

// Flush writes what is held back for compression.
func (s *Stream) Flush() error {
	if len(s.pending) == 0 {
		return nil
	}
	s.packed, s.pending = appendCompressed(s.packed[:0], s.pending, s.compression), s.pending[:0]
	_, err := s.To.Write(s.packed)
	return err
}

// End flushes, and makes a stream that had no records a valid file.
func (s *Stream) End() error {
	switch {
	case s.started:
	case s.header != nil && s.header.exact:
		if err := s.write(s.appendHeader(nil)); err != nil {
			return err
		}
	case s.compression != "":
		s.started = true
		_, err := s.To.Write(appendCompressed(nil, nil, s.compression))
		return err
	}
	return s.Flush()
}

// NewWriter returns one worker's way into the stream.
func (s *Stream) NewWriter() component.Writer { return &writer{stream: s} }

type writer struct {
	stream       *Stream
	text, packed []byte
	rows         rowEncoder
}

func (w *writer) Encode(records []*record.Record) {
	s := w.stream
	w.text, w.packed = w.text[:0], w.packed[:0]
	switch {
	case s.header != nil:
		w.text = w.rows.encode(w.text, s, records)
	case s.envelope:
		for _, r := range records {
			w.text = append(r.AppendEnvelope(w.text), '\n')
		}
	default:
		for _, r := range records {
			w.text = append(r.AppendPayload(w.text), '\n')
		}
	}
	if s.compression != "" && len(w.text) >= minCompressed {
		w.packed = appendCompressed(w.packed, w.text, s.compression)
	}
}

func (w *writer) Write(reject func(*record.Record, *record.Fault)) error {
	s := w.stream
	if s.header != nil && !w.rows.isCurrent(s) {
		w.text, w.packed = w.rows.encodeInTurn(w.text[:0], s, reject), w.packed[:0]
	}
	if len(w.packed) == 0 {
		return s.write(w.text)
	}
	if err := s.Flush(); err != nil {
		return err
	}
	s.started = true
	_, err := s.To.Write(w.packed)
	return err
}
