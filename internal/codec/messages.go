package codec

import (
	"context"
	"iter"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A Message is a broker's message or a request's body, and what its records share.
type Message = format.Message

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
func (r *MessageReading) Prepare(b *component.Build) (err error) {
	r.reader, err = r.choice.prepareNamed(readsMessages, b)
	return err
}

func (c *choice[T]) prepareNamed(u use[T], b *component.Build) (config T, err error) {
	chosen, err := c.prepare(u, format.Setup{Build: b}, func(f configured[T]) bool { return f.Name == c.name })
	if err != nil {
		return config, err
	}
	return chosen[0].config, nil
}

// Unpack replaces a chunk's records with those that they hold, if the format has any.
func (r *MessageReading) Unpack(into *component.Decoded) {
	if unpacker, ok := r.reader.(format.Unpacker); ok {
		unpacker.Unpack(into)
	}
}

// A Session is one run of an input of messages.
type Session struct {
	reader format.MessageReader
	own    format.Session
}

// NewSession takes the start of the keys of any notes that the format keeps for this input.
func (r *MessageReading) NewSession(env *component.Env, prefix string) (s Session, err error) {
	s.reader = r.reader
	if follower, ok := r.reader.(format.Follower); ok {
		s.own, err = follower.NewSession(env, prefix)
	}
	return s, err
}

// Follow returns the decoder of a chunk's messages, and may add to its notes. It is called
// in order, from Source.Read. Most formats do not look at the messages yet.
func (s Session) Follow(ctx context.Context, c *component.Chunk, messages iter.Seq[Message]) (MessageDecoder, error) {
	if s.own == nil {
		return s.reader, nil
	}
	decoder, notes, err := s.own.Follow(ctx, messages)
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
func (w *MessageWriting) Prepare(b *component.Build) (err error) {
	w.writer, err = w.choice.prepareNamed(writesMessages, b)
	return err
}

// AppendBody appends a record as a message's body.
func (w *MessageWriting) AppendBody(dst []byte, r *record.Record) ([]byte, *record.Fault) {
	return w.writer.AppendMessage(dst, r)
}

// Recover returns the record that AppendBody made a body of.
func (w *MessageWriting) Recover(body []byte) (payload []byte, extra record.Extra) {
	return w.writer.Recover(body)
}
