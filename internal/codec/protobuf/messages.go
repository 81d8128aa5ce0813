package protobuf

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"sync"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/codec/schemas"
	"github.com/weir-stream/weir/internal/codec/typed"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// messages has the settings that reading and writing share.
type messages struct {
	own      own
	registry *schemas.Registry
}

func (m *messages) Settings() []component.Setting {
	return append(m.own.Settings(), schemas.Setting(&m.registry))
}

func (m *messages) prepareSchema(setup format.Setup) error {
	switch {
	case len(m.own.files) > 0:
		return m.own.Prepare(setup)
	case m.registry == nil:
		return setup.At.Errorf("`format: protobuf` needs a `registry`, or a `schema` file")
	}
	m.own.fields, m.own.times, m.own.source.Type = setup.Schema, setup.Timing.Format(), schemas.Protobuf
	return nil
}

// appendPath appends what follows a registry's frame: the message's index in its file, and those of the messages around it.
func appendPath(dst []byte, m protoreflect.Descriptor) []byte {
	var path []int64
	for ; m.Parent() != nil; m = m.Parent() {
		path = append(path, int64(m.Index()))
	}
	if slices.Equal(path, []int64{0}) {
		return append(dst, 0)
	}
	dst = binary.AppendVarint(dst, int64(len(path)))
	for _, index := range slices.Backward(path) {
		dst = binary.AppendVarint(dst, index)
	}
	return dst
}

// cutPath returns the message that a path names, or nil, and the data after the path.
func cutPath(file protoreflect.FileDescriptor, data []byte) (m protoreflect.MessageDescriptor, rest []byte) {
	length, size := binary.Varint(data)
	within := file.Messages()
	if size <= 0 || within.Len() == 0 {
		return nil, nil
	}
	data = data[size:]
	if length == 0 {
		return within.Get(0), data
	}
	for range length {
		index, size := binary.Varint(data)
		if size <= 0 || uint64(index) >= uint64(within.Len()) {
			return nil, nil
		}
		m = within.Get(int(index))
		within, data = m.Messages(), data[size:]
	}
	return m, data
}

type messageReader struct {
	messages
	// decoder is made at the first message, once the pipeline has named all its fields.
	once    sync.Once
	decoder *decoder
}

func (r *messageReader) Prepare(setup format.Setup) error {
	return cmp.Or(r.registry.Prepare(setup.Build), r.prepareSchema(setup))
}

// ReadsEmpty implements format.EmptyReader: zero values are not written, so a message that has only those is empty.
func (r *messageReader) ReadsEmpty() bool { return r.registry == nil }

// NewSession implements format.Follower.
func (r *messageReader) NewSession(env *component.Env, _ string) (format.Session, error) {
	return r.registry.NewSession(env, schemas.Protobuf, func(fetched schemas.Schema) (typed.Decoder, error) {
		file, err := compileFetched(fetched)
		return &fileDecoder{own: &r.own, file: file}, err
	})
}

func (r *messageReader) DecodeMessage(m format.Message, into *component.Decoded) {
	if r.registry != nil {
		schemas.CountMessage(m, into)
		return
	}
	r.once.Do(func() { r.decoder = newDecoder(r.own.root, r.own.fields) })
	typed.AddMessage(schemas.Unframed{Decoder: r.decoder}, m.Body, m, into)
}

// A fileDecoder reads the messages of a registry's schema, each of which says which one it is.
type fileDecoder struct {
	*own
	file protoreflect.FileDescriptor
	// decoders has one for each protoreflect.MessageDescriptor that has been met.
	decoders sync.Map
}

// Decode implements typed.Decoder.
func (d *fileDecoder) Decode(data []byte, arena *record.Arena, origin *record.Origin, line int64) (*record.Record, *record.Fault) {
	m, data := cutPath(d.file, data)
	if m == nil {
		return nil, record.Faultf(record.Malformed, "the message does not say which of its schema's messages it is")
	}
	known, isKnown := d.decoders.Load(m)
	if !isKnown {
		wanted := strings.TrimPrefix(d.name.Value, ".")
		read := d.root
		if read != nil {
			wanted = string(d.descriptor.FullName())
		} else {
			read = newSchema(m)
		}
		if wanted != "" && wanted != string(m.FullName()) {
			return nil, record.Faultf(record.Malformed, "the message is a %s and not a %s; to read all kinds, leave out `message` and `schema`", m.FullName(), wanted)
		}
		known, _ = d.decoders.LoadOrStore(m, newDecoder(read, d.fields))
	}
	return known.(*decoder).Decode(data, arena, origin, line)
}

type messageWriter struct {
	messages
	format.Single
	// frame is empty without a registry.
	frame   []byte
	encoder *encoder
}

func (w *messageWriter) Prepare(setup format.Setup) error {
	return cmp.Or(w.registry.PrepareOutput(setup), w.prepareSchema(setup))
}

// Open implements format.Opener.
func (w *messageWriter) Open(ctx context.Context, env *component.Env) error {
	chosen := w.own.descriptor
	if w.registry != nil {
		agreed, err := w.registry.Agree(ctx, env, w.own.source)
		if err != nil {
			return err
		}
		if chosen == nil {
			if chosen, err = w.messageIn(agreed.Schema); err != nil {
				return fmt.Errorf("the registry's schema %w", err)
			}
		}
		w.frame = appendPath(agreed.Frame, chosen)
	}
	w.encoder = &encoder{schema: newSchema(chosen), times: w.own.times, leftOut: typed.LeftOut{Warn: env.Warn}}
	return nil
}

func (w *messageWriter) messageIn(fetched schemas.Schema) (protoreflect.MessageDescriptor, error) {
	file, err := compileFetched(fetched)
	if err != nil {
		return nil, fmt.Errorf("cannot be used: %w", err)
	}
	m, err := findMessage(file, w.own.name.Value)
	if err == nil && m.ParentFile().Path() != file.Path() {
		return nil, fmt.Errorf("only imports %s; name the `subject` that has it", m.FullName())
	}
	return m, err
}

func (w *messageWriter) AppendMessage(dst []byte, r *record.Record) ([]byte, *record.Fault) {
	return w.encoder.appendRecord(append(dst, w.frame...), r)
}

func (w *messageWriter) Recover(body []byte) ([]byte, record.Extra) {
	return typed.Recovered(newDecoder(w.encoder.schema, record.NewSchema()), w.frame, body), record.Extra{}
}
