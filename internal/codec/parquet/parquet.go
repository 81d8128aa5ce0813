// Package parquet reads and writes Parquet files.
package parquet

import (
	"bytes"
	"errors"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/codec/json"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Spec declares the format.
var Spec = format.Spec{
	Name:       "parquet",
	Extensions: []string{".parquet"},
	// The name alone could start a CSV header, so the first byte of any page header or footer goes with it.
	Magic:      []string{"PAR1\x15"},
	Binary:     true,
	ReadFiles:  func() format.FileReader { return new(reader) },
	WriteFiles: func() format.FileWriter { return new(writer) },
}

type reader struct {
	lines      json.Reader
	schema     *record.Schema
	needsWhole func() bool
}

func (r *reader) Settings() []component.Setting { return r.lines.Settings() }

func (r *reader) Prepare(setup format.Setup) error {
	r.schema, r.needsWhole = setup.Schema, setup.NeedsWhole
	return r.lines.Prepare(setup)
}

// Recognise claims an encrypted file, so as to say why it cannot be read. A page's header or length follows its mark.
func (*reader) Recognise(head format.Head) format.Evidence {
	if rest, ok := bytes.CutPrefix(head.Text, []byte(encryptedMark)); ok && len(rest) >= 4 && (rest[0] == 0x15 || rest[3] == 0) {
		return format.ByDeclaration
	}
	return format.NoEvidence
}

func (r *reader) Open(in *format.Input) (format.Chunks, error) {
	if r.lines.HasDocuments() {
		return nil, errors.New("it is Parquet, and `records` is for JSON; to take a list apart, add an `explode` step")
	}
	file, err := in.File()
	if err != nil {
		return nil, err
	}
	c := &chunks{reader: r, in: in, file: file}
	return c, c.open(false)
}

// A writer is the settings of an output. Its files are staged until they are complete.
type writer struct {
	lines   json.Writer
	columns format.Columns
	types   component.Map[string]

	schema *record.Schema
	times  record.TimeFormat
}

func (w *writer) Settings() []component.Setting {
	return append(w.lines.Settings(), w.columns.OfOutput(), component.Setting{
		Name: "types", Into: &w.types, OneOf: []string{textType, integerType, decimalType, doubleType, booleanType, timestampType},
		Doc: "Parquet: the type of some columns, such as `{cost: decimal}`, in place of the one that their first values give."})
}

func (w *writer) Prepare(setup format.Setup) error {
	w.schema, w.times = setup.Schema, setup.Timing.Format()
	return w.columns.RefuseWidths()
}

func (w *writer) NewFile(options format.FileOptions) format.File {
	return stagedFile{w.lines.NewFile(options)}
}
