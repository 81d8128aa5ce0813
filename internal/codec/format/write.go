package format

import (
	"io"

	"github.com/weir-stream/weir/internal/record"
)

// A FileWriter writes files and pipes. Compression is not its concern.
type FileWriter interface {
	Config
	NewFile(FileOptions) File
}

// FileOptions describe a file that is about to be written.
type FileOptions struct {
	// Rewritable says that a header can still be changed, if the file is a Widener.
	Rewritable bool
	// Warn adds a line to the summary.
	Warn func(format string, args ...any)
}

// A Signer is a FileWriter some of whose settings cannot change within a file. Signature spells those, and is stored.
type Signer interface {
	Signature() string
}

// A File is one file that is being written.
type File interface {
	// NewEncoder is called once for each worker.
	NewEncoder() Encoder
}

// An Encoder encodes a batch alongside other workers and, where that was not enough, again in the file's turn.
type Encoder interface {
	Encode(dst []byte, records []*record.Record) []byte
	// IsFinal is called in turn. It reports false if a record must be rejected, or the header written or changed.
	IsFinal() bool
	// EncodeInTurn then gives the text that replaces what Encode gave.
	EncodeInTurn(dst []byte, reject func(*record.Record, *record.Fault)) []byte
}

// A Condenser is an Encoder whose bytes stand for a longer text, by which its files are rolled.
type Condenser interface {
	// TextSize is the length of that text for what was last encoded.
	TextSize() int
}

// A Headed file starts with a header, which its first EncodeInTurn writes. The methods are called in turn.
type Headed interface {
	// Columns returns what must be stored of the header that was written, and Continue takes it back, to add to that file.
	Columns() []string
	Continue(columns []string) error
	// AppendHeader appends the header again, for rows that go on in a new file.
	AppendHeader(dst []byte) []byte
	// AppendEmpty appends all of a file that has no records.
	AppendEmpty(dst []byte) []byte
}

// A Widener is a Headed file whose records may bring new columns.
type Widener interface {
	// Outgrown reports whether rows have more columns than the header that was written.
	Outgrown() bool
	// Widen gives write all of the old text again, under the present header.
	Widen(old io.Reader, write func([]byte) error) error
}

// AppendRecord is the File of a format whose records are each written on their own. It may run on any worker.
type AppendRecord func(dst []byte, r *record.Record) ([]byte, *record.Fault)

// NewEncoder implements File.
func (a AppendRecord) NewEncoder() Encoder { return &recordEncoder{appendRecord: a} }

type recordEncoder struct {
	appendRecord AppendRecord
	records      []*record.Record
	hasFaults    bool
}

func (e *recordEncoder) Encode(dst []byte, records []*record.Record) []byte {
	e.records, e.hasFaults = records, false
	return e.EncodeInTurn(dst, func(*record.Record, *record.Fault) { e.hasFaults = true })
}

func (e *recordEncoder) IsFinal() bool { return !e.hasFaults }

func (e *recordEncoder) EncodeInTurn(dst []byte, reject func(*record.Record, *record.Fault)) []byte {
	for _, r := range e.records {
		if longer, fault := e.appendRecord(dst, r); fault == nil {
			dst = longer
		} else {
			reject(r, fault)
		}
	}
	return dst
}

// A Stager is a FileWriter whose files cannot be begun until all their records are known, or added to
// afterwards. Its File only stages the records. It compresses inside the file, in place of around it.
type Stager interface {
	NewConverter(ConverterOptions) (Converter, error)
}

// ConverterOptions describe an output whose files are staged.
type ConverterOptions struct {
	// Several says that it may write more than one file. Those must be fit to be read together.
	Several bool
	// Memory is what the last run's converter gave, or nil.
	Memory []byte
	// Compression is gzip, zstd, none, or empty for the format's usual one.
	Compression string
	Warn        func(format string, args ...any)
}

// A Converter gives one output's staged files their final form, one call at a time.
type Converter interface {
	// Survey looks at a complete file. All that are complete are surveyed before any of them is converted.
	Survey(staged *io.SectionReader) error
	Convert(to io.Writer, staged *io.SectionReader) error
	// Memory returns what later files must agree with, as JSON. It is stored with the files converted so far.
	Memory() []byte
}
