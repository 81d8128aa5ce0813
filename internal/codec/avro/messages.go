package avro

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/twmb/avro"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/codec/schemas"
	"github.com/weir-stream/weir/internal/codec/typed"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// messages has the settings that reading and writing share.
type messages struct {
	own
	registry *schemas.Registry
}

func (m *messages) Settings() []component.Setting {
	return append(m.own.Settings(), schemas.Setting(&m.registry))
}

func (m *messages) prepareSchema(setup format.Setup) error {
	if len(m.files) == 0 && m.registry == nil {
		return setup.At.Errorf("`format: avro` needs a `registry`, or a `schema` file")
	}
	return m.Prepare(setup)
}

type messageReader struct {
	messages
	// These are made at the first message, once the pipeline has named all its fields.
	once    sync.Once
	decoder *decoder
	// mark begins a message in Avro's single-object encoding.
	mark []byte
}

func (r *messageReader) Prepare(setup format.Setup) error {
	return cmp.Or(r.registry.Prepare(setup.Build), r.prepareSchema(setup))
}

// NewSession implements format.Follower.
func (r *messageReader) NewSession(env *component.Env, _ string) (format.Session, error) {
	return r.registry.NewSession(env, schemas.Avro, func(fetched schemas.Schema) (typed.Decoder, error) {
		written, err := parseFetched(fetched)
		if err != nil {
			return nil, err
		}
		return r.decoderOf(written)
	})
}

func (r *messageReader) DecodeMessage(m format.Message, into *component.Decoded) {
	if r.registry != nil {
		schemas.CountMessage(m, into)
		return
	}
	r.once.Do(func() {
		fingerprint := r.schema.Fingerprint(avro.NewRabin())
		slices.Reverse(fingerprint)
		r.decoder, r.mark = newDecoder(r.schema, r.fields), append([]byte{0xc3, 0x01}, fingerprint...)
	})
	typed.AddMessage(schemas.Unframed{Decoder: r.decoder}, bytes.TrimPrefix(m.Body, r.mark), m, into)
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
	chosen := w.schema
	if w.registry != nil {
		wanted := schemas.Schema{Type: schemas.Avro}
		if chosen != nil {
			wanted.Text = chosen.String()
		}
		agreed, err := w.registry.Agree(ctx, env, wanted)
		if err != nil {
			return err
		}
		if chosen, err = parseFetched(agreed.Schema); err != nil {
			return fmt.Errorf("the registry's schema cannot be used: %w", err)
		}
		w.frame = agreed.Frame
	}
	w.encoder = &encoder{schema: chosen, times: w.times, leftOut: typed.LeftOut{Warn: env.Warn}}
	return nil
}

func (w *messageWriter) AppendMessage(dst []byte, r *record.Record) ([]byte, *record.Fault) {
	return w.encoder.appendRecord(append(dst, w.frame...), r.Payload(nil))
}

func (w *messageWriter) Recover(body []byte) ([]byte, record.Extra) {
	return typed.Recovered(newDecoder(w.encoder.schema, record.NewSchema()), w.frame, body), record.Extra{}
}
