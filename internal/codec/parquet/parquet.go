// Package parquet reads and writes Parquet files, by way of JSON Lines.
package parquet

import (
	"bytes"
	"context"
	"errors"
	"io"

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

type reader struct{ lines json.Reader }

func (r *reader) Settings() []component.Setting { return r.lines.Settings() }

func (r *reader) Prepare(setup format.Setup) error { return r.lines.Prepare(setup) }

// Recognise claims an encrypted file, so as to say why it cannot be read. A page's header or length follows its mark.
func (*reader) Recognise(head format.Head) format.Evidence {
	if rest, ok := bytes.CutPrefix(head.Text, []byte(encryptedMark)); ok && len(rest) >= 4 && (rest[0] == 0x15 || rest[3] == 0) {
		return format.ByDeclaration
	}
	return format.NoEvidence
}

func (r *reader) Open(in *format.Input) (format.Chunks, error) {
	file, err := in.File()
	if err != nil {
		return nil, err
	}
	c := &chunks{reader: r, in: in, file: file}
	return c, c.open(false)
}

// chunks has a position in the JSON Lines that the rows are spelled as.
type chunks struct {
	*format.Stream
	reader *reader
	in     *format.Input
	file   *io.SectionReader
	rows   *rowReader
}

func (c *chunks) open(asFormat1 bool) (err error) {
	if err = c.Close(); err != nil {
		return err
	}
	if c.rows, err = newRowReader(c.file, asFormat1); err != nil {
		return err
	}
	c.Stream = c.reader.lines.StreamLines(c.in.With(c.rows))
	return nil
}

// Resume also takes a position from state format 1, when a few types were spelled otherwise.
func (c *chunks) Resume(ctx context.Context, at format.Position) error {
	err := c.Stream.Resume(ctx, at)
	if !errors.Is(err, format.ErrChanged) || !c.rows.isRespelled {
		return err
	}
	if err := c.open(true); err != nil {
		return err
	}
	if err := c.Stream.Resume(ctx, at); err != nil {
		return err
	}
	if err := c.open(false); err != nil {
		return err
	}
	return c.SkipLines(at.Lines)
}

func (c *chunks) Close() error {
	rows := c.rows
	if rows == nil {
		return nil
	}
	c.rows = nil
	return rows.Close()
}

// A writer is the settings of an output. Its files are staged as JSON Lines.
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

func (w *writer) NewFile(options format.FileOptions) format.File { return w.lines.NewFile(options) }
