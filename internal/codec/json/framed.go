package json

import (
	"context"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/codec/schemas"
	"github.com/weir-stream/weir/internal/codec/typed"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// withoutFrame returns the JSON in a message that may begin with a schema's id. JSON can be read without its schema.
func withoutFrame(body []byte) []byte {
	_, text, isFramed := schemas.CutFrame(body)
	if isFramed && len(text) > 0 && (text[0] == '{' || text[0] == '[') {
		return text
	}
	return body
}

// A framedReader is a MessageReader whose messages may be framed for a schema registry.
type framedReader struct {
	MessageReader
	registry *schemas.Registry
}

func (r *framedReader) Settings() []component.Setting {
	return append(r.MessageReader.Settings(), schemas.Setting(&r.registry))
}

func (r *framedReader) Prepare(setup format.Setup) error { return r.registry.Prepare(setup.Build) }

func (r *framedReader) DecodeMessage(m format.Message, into *component.Decoded) {
	m.Body = withoutFrame(m.Body)
	r.MessageReader.DecodeMessage(m, into)
}

func (r *framedReader) Split(m format.Message, skip int) []format.Piece {
	m.Body = withoutFrame(m.Body)
	return r.MessageReader.Split(m, skip)
}

// A framedWriter is a Writer that frames its messages, if it has a registry.
type framedWriter struct {
	Writer
	registry *schemas.Registry
	files    []component.Text

	schema schemas.Schema
	frame  []byte
}

func (w *framedWriter) Settings() []component.Setting {
	return append(w.Writer.Settings(), schemas.Setting(&w.registry), typed.SchemaSetting(&w.files, "JSON: a JSON Schema to register with `registry`."))
}

func (w *framedWriter) Prepare(setup format.Setup) (err error) {
	w.schema.Type = schemas.JSON
	switch {
	case len(w.files) == 0:
	case len(w.files) > 1 || w.registry == nil:
		return w.files[0].At.Errorf("for JSON, `schema` is one file, and needs a `registry`")
	default:
		w.schema.Text, err = typed.ReadSchema(setup.Build, w.files[0])
	}
	if err != nil {
		return err
	}
	return w.registry.PrepareOutput(setup)
}

// Open implements format.Opener.
func (w *framedWriter) Open(ctx context.Context, env *component.Env) error {
	if w.registry == nil {
		return nil
	}
	agreed, err := w.registry.Agree(ctx, env, w.schema)
	w.frame = agreed.Frame
	return err
}

func (w *framedWriter) AppendMessage(dst []byte, r *record.Record) ([]byte, *record.Fault) {
	return w.Writer.AppendMessage(append(dst, w.frame...), r)
}

func (w *framedWriter) Recover(body []byte) ([]byte, record.Extra) {
	return w.Writer.Recover(withoutFrame(body))
}
