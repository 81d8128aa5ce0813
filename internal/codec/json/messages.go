package json

import (
	"bytes"
	"encoding/json"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A MessageReader reads a message that is an object, a list of objects or JSON Lines.
type MessageReader struct{ Envelopes }

// Prepare implements format.Config.
func (*MessageReader) Prepare(format.Setup) error { return nil }

// DecodeMessage implements format.MessageDecoder.
func (r *MessageReader) DecodeMessage(m format.Message, into *component.Decoded) {
	entries, text := m.Entries(into), bytes.TrimPrefix(m.Body, []byte(format.ByteOrderMark))
	add := func(text []byte) bool {
		return entries.Add(r.Open(parse(text, into.Arena, entries.Origin, entries.Line), into.Arena))
	}
	switch body, isList := shapeOf(m); {
	case m.Refusal != nil:
		entries.Refuse(m.Refusal)
	case hasLines(m, body, isList):
		for line := range bytes.Lines(text) {
			if line = bytes.TrimSpace(line); len(line) == 0 {
				entries.SkipLine()
			} else if !add(line) {
				return
			}
		}
	case isList && isValidList(&body):
		for element := range record.JSON(body).Elements() {
			if !add(entryOf(element)) {
				return
			}
		}
	default:
		add(body)
	}
}

// shapeOf returns a message without the space around it, and whether that starts as a list.
func shapeOf(m format.Message) (body []byte, isList bool) {
	body = bytes.TrimSpace(bytes.TrimPrefix(m.Body, []byte(format.ByteOrderMark)))
	return body, len(body) > 0 && body[0] == '['
}

// hasLines tells JSON Lines from an indented document, which, even broken, has no object at the start of a later line.
func hasLines(m format.Message, body []byte, isList bool) bool {
	return m.IsLines || !isList && bytes.Contains(body, []byte("\n{")) && !json.Valid(body)
}

func entryOf(element record.Value) []byte {
	if element.Kind() == record.KindObject {
		return element.Bytes()
	}
	return element.AppendJSON(nil)
}

// isValidList may put the list's bare words in quotes, to make it so.
func isValidList(list *[]byte) bool {
	if json.Valid(*list) {
		return true
	}
	quoted := quoteNonNumbers(*list)
	if quoted == nil || !json.Valid(quoted) {
		return false
	}
	*list = quoted
	return true
}
