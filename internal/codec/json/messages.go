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
	body := bytes.TrimSpace(text)
	switch isList := len(body) > 0 && body[0] == '['; {
	// An indented document, even a broken one, has no object at the start of a later line.
	case m.IsLines, !isList && bytes.Contains(body, []byte("\n{")) && !json.Valid(body):
		for line := range bytes.Lines(text) {
			if line = bytes.TrimSpace(line); len(line) == 0 {
				entries.SkipLine()
			} else if !add(line) {
				return
			}
		}
	case isList && isValidList(&body):
		for element := range record.JSON(body).Elements() {
			text := element.Bytes()
			if element.Kind() != record.KindObject {
				text = element.AppendJSON(nil)
			}
			if !add(text) {
				return
			}
		}
	default:
		add(body)
	}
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
