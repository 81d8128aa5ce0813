package avro

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/codec/typed"
	"github.com/weir-stream/weir/internal/record"
)

// A fileWriter stages its records as JSON Lines, since without `schema` their types are known only at the end.
type fileWriter struct{ own }

func (w *fileWriter) NewFile(options format.FileOptions) format.File {
	e := &encoder{schema: w.schema, times: w.times, leftOut: typed.LeftOut{Warn: options.Warn}}
	return format.AppendRecord(func(dst []byte, r *record.Record) ([]byte, *record.Fault) {
		staged := r.AppendPayload(dst)
		var fault *record.Fault
		if w.schema != nil { // this is the last moment at which a record can be rejected
			_, fault = e.appendRecord(staged[len(staged):], staged[len(dst):])
		}
		return append(staged, '\n'), fault
	})
}

// A converter writes one output's files. Each has a schema that holds all that the output has written so far.
type converter struct {
	*fileWriter
	format.ConverterOptions
	seen shape
}

// NewConverter implements format.Stager.
func (w *fileWriter) NewConverter(options format.ConverterOptions) (format.Converter, error) {
	c := &converter{fileWriter: w, ConverterOptions: options}
	if options.Memory == nil {
		return c, nil
	}
	if err := json.Unmarshal(options.Memory, &c.seen); err != nil {
		return nil, fmt.Errorf("the stored types of an Avro output are damaged: %w", err)
	}
	return c, nil
}

func (c *converter) Memory() []byte {
	text, _ := json.Marshal(&c.seen) // it holds only text and numbers
	return text
}

func eachLine(staged *io.SectionReader, take func(line []byte) error) error {
	lines := bufio.NewScanner(io.NewSectionReader(staged, 0, staged.Size()))
	lines.Buffer(make([]byte, 128<<10), int(min(staged.Size(), 1<<30))+1)
	for lines.Scan() {
		if err := take(lines.Bytes()); err != nil {
			return err
		}
	}
	return lines.Err()
}

func (c *converter) Survey(staged *io.SectionReader) error {
	if c.schema != nil {
		return nil
	}
	s := survey{isKey: c.fields.IsKey}
	return eachLine(staged, func(line []byte) error {
		s.add(&c.seen, record.JSON(line), "", 0)
		return nil
	})
}

func (c *converter) Convert(to io.Writer, staged *io.SectionReader) error {
	chosen := c.schema
	if chosen == nil {
		var err error
		if chosen, err = c.infer(); err != nil {
			return err
		}
	}
	// The mark is usually random. This one makes the same records the same file.
	options := []ocf.WriterOpt{ocf.WithSyncMarker(xxh3.HashString128(chosen.String()).Bytes())}
	switch c.Compression {
	case "zstd":
		options = append(options, ocf.WithCodec(ocf.MustZstdCodec(nil, nil)))
	case "gzip", "":
		options = append(options, ocf.WithCodec(ocf.DeflateCodec(flate.BestSpeed)))
	}
	file, err := ocf.NewWriter(to, chosen.Schema, options...)
	if err != nil {
		return err
	}
	e := &encoder{schema: chosen, times: c.times}
	var encoded []byte
	err = eachLine(staged, func(line []byte) (err error) {
		var fault *record.Fault
		if encoded, fault = e.appendRecord(encoded[:0], line); fault != nil {
			return fmt.Errorf("a record that has been written does not fit the Avro schema (%s); if `schema` has changed, put it back until this file is complete", fault.Detail)
		}
		_, err = file.Write(encoded)
		return err
	})
	return errors.Join(err, file.Close())
}

func (c *converter) infer() (*schema, error) {
	d := describer{several: c.Several, warn: c.Warn}
	text, _ := json.Marshal(d.object(&c.seen)) // it holds only text and numbers
	inferred, err := parse(new(avro.SchemaCache), string(text))
	if err != nil {
		return nil, fmt.Errorf("no Avro schema can be made for these records (%w); give the output a `schema`", err)
	}
	d.restoreNames(inferred.root)
	return inferred, nil
}
