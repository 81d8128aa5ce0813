// Package protobuf reads and writes Protocol Buffers: files in which each message follows its length, and a broker's messages.
// A library compiles the schemas. Values are read here, so that only the fields that a pipeline names are made.
package protobuf

import (
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/codec/schemas"
	"github.com/weir-stream/weir/internal/codec/typed"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Spec declares the format.
var Spec = format.Spec{
	Name:          "protobuf",
	Binary:        true,
	ReadFiles:     func() format.FileReader { return new(own) },
	WriteFiles:    func() format.FileWriter { return new(own) },
	ReadMessages:  func() format.MessageReader { return new(messageReader) },
	WriteMessages: func() format.MessageWriter { return &messageWriter{Single: "application/x-protobuf"} },
}

// own is the settings `schema` and `message`, which are all that a file needs.
type own struct {
	files []component.Text
	name  component.Text

	// descriptor is that of the message, which is root, and source has its file.
	descriptor protoreflect.MessageDescriptor
	root       *schema
	source     schemas.Schema
	fields     *record.Schema
	times      record.TimeFormat
}

func (o *own) Settings() []component.Setting {
	return []component.Setting{
		typed.SchemaSetting(&o.files, "Protobuf: a `.proto` file."),
		{Name: "message", Into: &o.name, Doc: "Protobuf: the message's full name, such as `billing.Use`. It is needed if the schema has several."},
	}
}

func (o *own) Prepare(setup format.Setup) error {
	if len(o.files) != 1 {
		return setup.At.Errorf("`format: protobuf` needs a `schema`: the one `.proto` file that has the message, or imports it")
	}
	o.fields, o.times = setup.Schema, setup.Timing.Format()
	file, texts, err := compileFile(setup.Build, o.files[0])
	if err != nil {
		return o.files[0].At.Errorf("cannot use %s: %v", o.files[0].Value, err)
	}
	if o.descriptor, err = findMessage(file, o.name.Value); err != nil {
		return setup.At.Errorf("%s %v", o.files[0].Value, err)
	}
	o.root, o.source = newSchema(o.descriptor), sourceOf(o.descriptor.ParentFile(), texts)
	return nil
}
