package codec

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A Message is a broker's message or a request's body, and what its records share.
type Message = format.Message

// A Channel is what messages travel by.
type Channel = format.Channel

// A MessageDecoder adds a message's records. Unpack must follow, once for the whole chunk.
type MessageDecoder = format.MessageDecoder

// MessageReading is how an input's messages become records. Inputs embed it in their settings.
type MessageReading struct {
	choice choice[format.MessageReader]
	reader format.MessageReader
}

func readsMessages(s *format.Spec) func() format.MessageReader { return s.ReadMessages }

const messageDefault = "json"

// Settings declares the settings that all inputs of messages share.
func (r *MessageReading) Settings() []component.Setting {
	return r.choice.settings(readsMessages, messageDefault, "What a message holds. See [formats](../formats.md#messages).")
}

// Prepare checks the settings. Call it from Build.
func (r *MessageReading) Prepare(b *component.Build, channel Channel) (err error) {
	r.reader, err = r.choice.prepareNamed(readsMessages, b, channel)
	return err
}

func (c *choice[T]) prepareNamed(u use[T], b *component.Build, channel Channel) (config T, err error) {
	chosen, err := c.prepare(u, format.Setup{Build: b, Channel: channel}, func(f configured[T]) bool { return f.Name == cmp.Or(c.name, messageDefault) })
	if err != nil {
		return config, err
	}
	return chosen[0].config, nil
}

// Skips reports whether a message is empty, in a format to which that is no record.
func (r *MessageReading) Skips(body []byte) bool {
	if len(body) > 0 {
		return false
	}
	reader, ok := r.reader.(format.EmptyReader)
	return !ok || !reader.ReadsEmpty()
}

// Unpack replaces a chunk's records with those that they hold, if the format has any.
func (r *MessageReading) Unpack(into *component.Decoded) {
	if unpacker, ok := r.reader.(format.Unpacker); ok {
		unpacker.Unpack(into)
	}
}

// A Piece is part of a long message. An input gives each a chunk of its own.
type Piece = format.Piece

// Split returns the pieces of a long message, but for its first skip entries, or nil if it is to be decoded whole.
func (r *MessageReading) Split(m Message, skip int) []Piece {
	if splitter, ok := r.reader.(format.Splitter); ok {
		return splitter.Split(m, skip)
	}
	return nil
}

// Decoder returns one for messages that have been through a Session before.
func (r *MessageReading) Decoder() MessageDecoder { return r.reader }

// A Session is one run of an input of messages.
type Session struct {
	ctx    context.Context
	reader format.MessageReader
	// own is nil for a format that decodes each message by itself.
	own format.Session
}

// NewSession takes the context that the input was opened with, and the id that tells its notes from other inputs'.
func (r *MessageReading) NewSession(ctx context.Context, env *component.Env, id string) (s Session, err error) {
	s.ctx, s.reader = ctx, r.reader
	if follower, ok := r.reader.(format.Follower); ok {
		s.own, err = follower.NewSession(env, "format/"+id+"/")
	}
	return s, err
}

// Follow returns the decoder of a chunk's messages, and may add to its notes. Source.Read calls it, in order,
// and returns its error. Once the run is stopping that may be component.ErrNotYet, and the messages stay unread.
func (s Session) Follow(c *component.Chunk, messages iter.Seq[Message]) (MessageDecoder, error) {
	if s.own == nil {
		return s.reader, nil
	}
	decoder, notes, err := s.own.Follow(s.ctx, messages)
	if s.ctx.Err() != nil {
		return nil, component.ErrNotYet
	}
	c.Notes = append(c.Notes, notes...)
	return decoder, err
}

// MessageWriting is how an output's records become messages. Outputs embed it in their settings.
type MessageWriting struct {
	choice choice[format.MessageWriter]
	writer format.MessageWriter
}

func writesMessages(s *format.Spec) func() format.MessageWriter { return s.WriteMessages }

// Settings declares the settings that all outputs of messages share.
func (w *MessageWriting) Settings() []component.Setting {
	return w.choice.settings(writesMessages, messageDefault, "How a record is written. See [formats](../formats.md#messages).")
}

// Prepare checks the settings. Call it from Build.
func (w *MessageWriting) Prepare(b *component.Build, channel Channel) (err error) {
	w.writer, err = w.choice.prepareNamed(writesMessages, b, channel)
	return err
}

// OpenFormat must be called before the first record, and may wait for a schema registry.
func (w *MessageWriting) OpenFormat(ctx context.Context, env *component.Env) error {
	if opener, ok := w.writer.(format.Opener); ok {
		return opener.Open(ctx, env)
	}
	return nil
}

// BatchSettings is Settings for an output that sends several messages at once. The output has ways
// of its own to batch JSON, which its `format` names. Other formats are added to those.
func (w *MessageWriting) BatchSettings(own component.Setting) []component.Setting {
	for _, f := range use[format.MessageWriter](writesMessages).all() {
		if _, batches := f.config.(format.Batcher); batches && f.Name != messageDefault {
			own.OneOf = append(slices.Clip(own.OneOf), f.Name)
		}
	}
	return append([]component.Setting{own}, w.Settings()[1:]...)
}

// PrepareBatches is Prepare for such an output, given the value of its `format`.
func (w *MessageWriting) PrepareBatches(b *component.Build, name string) (format.Batcher, error) {
	if slices.ContainsFunc(formats, func(s *format.Spec) bool { return s.Name == name && s.WriteMessages != nil }) {
		w.choice.name = name
	}
	if err := w.Prepare(b, Channel{}); err != nil {
		return nil, err
	}
	if !w.IsSingle() && slices.Contains(w.choice.given(), "registry") {
		return nil, b.At.Errorf("a request can be framed for a `registry` only as avro or protobuf")
	}
	return w.writer.(format.Batcher), nil
}

// IsSingle reports whether each message needs a request of its own.
func (w *MessageWriting) IsSingle() bool {
	_, isSingle := w.writer.(interface{ IsSingle() })
	return isSingle
}

// A Batcher joins messages into the body of a request.
type Batcher = format.Batcher

// AppendBody appends a record as a message's body.
func (w *MessageWriting) AppendBody(dst []byte, r *record.Record) ([]byte, *record.Fault) {
	return w.writer.AppendMessage(dst, r)
}

// Recover returns the record that AppendBody made a body of.
func (w *MessageWriting) Recover(body []byte) (payload []byte, extra record.Extra) {
	return w.writer.Recover(body)
}
