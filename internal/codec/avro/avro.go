// Package avro reads and writes Avro: container files, and messages with a schema file or a registry.
// A library parses and resolves schemas. Values are read here, so that only the fields that a pipeline names are made.
package avro

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/twmb/avro"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/codec/schemas"
	"github.com/weir-stream/weir/internal/codec/typed"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Spec declares the format.
var Spec = format.Spec{
	Name:          "avro",
	Extensions:    []string{".avro"},
	Magic:         []string{magic},
	Binary:        true,
	ReadFiles:     func() format.FileReader { return new(fileReader) },
	WriteFiles:    func() format.FileWriter { return new(fileWriter) },
	ReadMessages:  func() format.MessageReader { return new(messageReader) },
	WriteMessages: func() format.MessageWriter { return &messageWriter{Single: "application/avro"} },
}

// own is the `schema` setting.
type own struct {
	files []component.Text

	// schema is nil if there are no files.
	schema *schema
	fields *record.Schema
	times  record.TimeFormat
}

func (o *own) Settings() []component.Setting {
	return []component.Setting{typed.SchemaSetting(&o.files, "Avro: an `.avsc` file, after any whose types it uses.")}
}

func (o *own) Prepare(setup format.Setup) error {
	o.fields, o.times = setup.Schema, setup.Timing.Format()
	var cache avro.SchemaCache
	for _, file := range o.files {
		text, err := typed.ReadSchema(setup.Build, file)
		if err != nil {
			return err
		}
		if o.schema, err = parse(&cache, text); err != nil {
			return file.At.Errorf("%s is not an Avro schema: %v", file.Value, err)
		}
	}
	return nil
}

// decoderOf returns the decoder of what was written with a schema. The user's own schema, if any, says what its records become.
func (o *own) decoderOf(written *schema) (typed.Decoder, error) {
	if o.schema == nil || written.String() == o.schema.String() {
		return newDecoder(written, o.fields), nil
	}
	resolved, err := avro.Resolve(written.Schema, o.schema.Schema)
	if err != nil {
		return nil, fmt.Errorf("its records cannot be read as `schema` says: %w", err)
	}
	return &resolver{written: written, resolved: resolved, wanted: newDecoder(o.schema, o.fields)}, nil
}

type fileReader struct{ own }

// Prepare refuses a `schema` that is meant for a format that has not been named.
func (r *fileReader) Prepare(setup format.Setup) error {
	if !setup.Named && len(r.files) > 0 && !strings.EqualFold(filepath.Ext(r.files[0].Value), ".avsc") {
		return r.files[0].At.Errorf("say what this `schema` is for, with `format`: protobuf, asn1 or avro")
	}
	return r.own.Prepare(setup)
}

func parseFetched(fetched schemas.Schema) (*schema, error) {
	var cache avro.SchemaCache
	for _, source := range fetched.Imports {
		if _, err := parse(&cache, source.Text); err != nil {
			return nil, fmt.Errorf("%s: %w", source.Name, err)
		}
	}
	return parse(&cache, fetched.Text)
}
