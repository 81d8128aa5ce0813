package schemas

import (
	"context"
	"errors"
	"iter"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/codec/typed"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A Compiler returns the decoder of what follows the frame in a schema's messages.
type Compiler func(Schema) (typed.Decoder, error)

// NewSession returns one that fetches each schema when a message first names it. With no registry it returns nil.
func (r *Registry) NewSession(env *component.Env, language Type, compile Compiler) (format.Session, error) {
	if r == nil {
		return nil, nil
	}
	c, err := r.connect(env)
	if err != nil {
		return nil, err
	}
	return &session{client: c, language: language, compile: compile, known: decoders{}}, nil
}

type session struct {
	*client
	language Type
	compile  Compiler
	known    decoders
}

// maxKnown bounds the schemas that are kept. Any other is fetched again.
const maxKnown = 1000

// Follow implements format.Session.
func (s *session) Follow(ctx context.Context, messages iter.Seq[format.Message]) (format.MessageDecoder, []component.Note, error) {
	named := decoders{}
	for m := range messages {
		id, _, isFramed := CutFrame(m.Body)
		if !isFramed || named[id] != nil {
			continue
		}
		decoder, err := s.decoderOf(ctx, id)
		if err != nil {
			return named, nil, err
		}
		named[id] = decoder
	}
	return named, nil, nil
}

func (s *session) decoderOf(ctx context.Context, id int) (typed.Decoder, error) {
	if decoder := s.known[id]; decoder != nil {
		return decoder, nil
	}
	schema, err := s.byID(ctx, id)
	switch {
	case errors.Is(err, errAbsent): // it may yet be registered, so this is not remembered
		return refusal{record.Faultf(record.Malformed, "the message names schema %d, and %s has none with that id; check `registry`", id, s.server())}, nil
	case err != nil:
		return nil, err
	}
	if len(s.known) == maxKnown {
		clear(s.known)
	}
	s.known[id] = s.prepare(id, schema)
	return s.known[id], nil
}

func (s *session) prepare(id int, schema Schema) typed.Decoder {
	if schema.Type != s.language {
		return refusal{record.Faultf(record.Malformed, "the message names schema %d, which is %s and not %s; check `format`", id, schema.Type, s.language)}
	}
	decoder, err := s.compile(schema)
	if err != nil {
		return refusal{record.Faultf(record.Malformed, "the message names schema %d, which cannot be used: %v", id, err)}
	}
	return decoder
}

// A refusal is the decoder of a schema whose messages cannot be read.
type refusal struct{ fault *record.Fault }

func (r refusal) Decode([]byte, *record.Arena, *record.Origin, int64) (*record.Record, *record.Fault) {
	return nil, new(*r.fault)
}

// decoders has one for each id.
type decoders map[int]typed.Decoder

func (d decoders) DecodeMessage(m format.Message, into *component.Decoded) {
	id, data, isFramed := CutFrame(m.Body)
	if !isFramed {
		refuseUnframed(m, into)
		return
	}
	typed.AddMessage(d[id], data, m, into)
}

func refuseUnframed(m format.Message, into *component.Decoded) {
	entries := m.Entries(into)
	entries.Refuse(record.Faultf(record.Malformed, "the message does not begin with a schema's id; if its writer uses no registry, give `schema` in place of `registry`"))
}

// CountMessage is a Follower's own DecodeMessage, which serves only to count: a message that has a frame is one record.
func CountMessage(m format.Message, into *component.Decoded) {
	if _, _, isFramed := CutFrame(m.Body); !isFramed {
		refuseUnframed(m, into)
		return
	}
	into.Add(into.Arena.Parse([]byte("{}"), m.Origin, m.Line))
}
