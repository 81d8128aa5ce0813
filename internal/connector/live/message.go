package live

import (
	"bytes"
	"encoding/json"

	envelopes "github.com/weir-stream/weir/internal/codec/json"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Reading is how an input's messages become records. Inputs embed it in their settings.
type Reading struct {
	format   string
	envelope bool
}

// Settings declares the settings that all inputs of messages share.
func (r *Reading) Settings() []component.Setting {
	return []component.Setting{
		{Name: "format", Into: &r.format, Default: "json", OneOf: []string{"json", "evb"},
			Doc: "With `json`, a message is an object, a list of objects or JSON Lines. With `evb`, each object holds measurements, whose rows are the records."},
		{Name: "envelope", Into: &r.envelope, Doc: "Each object is `{\"key\", \"meta\", \"payload\"}`."},
	}
}

// A Message is a body of JSON, and what its records share.
type Message struct {
	Body   []byte
	Origin *record.Origin
	Line   int64
	Extra  *record.Extra
	// CountLines numbers the records from Line, where otherwise all would have it.
	CountLines bool

	// entries and faults count what has been parsed.
	entries, faults int
}

// An entry of two bytes takes hundreds in memory, and a reject more, so their number is bounded.
const (
	maxFaults = 100_000
	// A message may have maxEntries, or one for every smallEntry bytes if that is more.
	maxEntries, smallEntry = 1_000_000, 16
)

// refuseIfCrowded replaces the entries of a message that has too many with one reject.
func (m *Message) refuseIfCrowded(firstLine int64, into *component.Decoded) bool {
	var fault *record.Fault
	switch limit := max(maxEntries, len(m.Body)/smallEntry); {
	case m.faults > maxFaults:
		fault = record.Faultf(record.Malformed, "over %d entries of this message cannot be read, so none of it was taken; each must be a JSON object", maxFaults)
	case m.entries > limit:
		fault = record.Faultf(record.TooLarge, "this message has over %d entries, so none of it was taken; send fewer in each", limit)
	default:
		return false
	}
	into.Records = into.Records[:len(into.Records)-m.entries]
	into.Add(into.Arena.Unparsed(m.Body, fault, m.Origin, firstLine))
	return true
}

// Parse adds a message's objects. Unpack must follow, once for the whole chunk.
func (r *Reading) Parse(m Message, into *component.Decoded) {
	body := bytes.TrimSpace(bytes.TrimPrefix(m.Body, []byte("\ufeff")))
	switch isList := len(body) > 0 && body[0] == '['; {
	case isList && json.Valid(body):
		firstLine := m.Line
		for element := range record.JSON(body).Elements() {
			if element.Kind() == record.KindObject {
				r.add(&m, element.Bytes(), into)
			} else {
				r.add(&m, element.AppendJSON(nil), into)
			}
			if m.refuseIfCrowded(firstLine, into) {
				return
			}
		}
	// An indented document, even a broken one, has no object at the start of a later line.
	case !isList && bytes.Contains(body, []byte("\n{")) && !json.Valid(body):
		r.ParseLines(m, into)
	default:
		r.add(&m, body, into)
	}
}

// ParseLines is Parse for a message that is known to be JSON Lines.
func (r *Reading) ParseLines(m Message, into *component.Decoded) {
	firstLine := m.Line
	for line := range bytes.Lines(bytes.TrimPrefix(m.Body, []byte("\ufeff"))) {
		if line = bytes.TrimSpace(line); len(line) > 0 {
			r.add(&m, line, into)
		} else if m.CountLines {
			m.Line++
		}
		if m.refuseIfCrowded(firstLine, into) {
			return
		}
	}
}

func (r *Reading) add(m *Message, text []byte, into *component.Decoded) {
	parsed := into.Arena.Parse(text, m.Origin, m.Line)
	if r.envelope && parsed.Fault == nil {
		parsed = envelopes.OpenEnvelope(parsed, into.Arena)
	}
	if parsed.Extra == nil {
		parsed.Extra = m.Extra
	}
	if m.entries++; parsed.Fault != nil {
		m.faults++
	}
	if into.Add(parsed); m.CountLines {
		m.Line++
	}
}

// Unpack replaces each object with the records that it holds in this format.
func (r *Reading) Unpack(into *component.Decoded) {
	if r.format == "evb" {
		unpackEVB(into)
	}
}

// TopicOrigin returns the origin of a topic's records. more is further members of its metadata, each after a comma.
func TopicOrigin(source, topic, more string) *record.Origin {
	meta := record.AppendQuoted([]byte(`{"topic":`), bytes.ToValidUTF8([]byte(topic), []byte("\ufffd")))
	return &record.Origin{Source: source, Meta: append(append(meta, more...), '}')}
}

// Writing is how an output's records become messages. Outputs embed it in their settings.
type Writing struct{ envelope bool }

// Settings declares the settings that all outputs of messages share.
func (w *Writing) Settings() []component.Setting {
	return []component.Setting{{Name: "envelope", Into: &w.envelope, Doc: "Write `{\"key\", \"meta\", \"payload\"}` in place of the payload."}}
}

// AppendBody appends a record as JSON.
func (w *Writing) AppendBody(dst []byte, r *record.Record) []byte {
	if w.envelope {
		return r.AppendEnvelope(dst)
	}
	return r.AppendPayload(dst)
}
