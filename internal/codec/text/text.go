// Package text reads each line or message as one value.
package text

import (
	"bytes"
	"unicode/utf8"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Spec declares the format.
var Spec = format.Spec{
	Name:         "text",
	ReadFiles:    func() format.FileReader { return reader{} },
	ReadMessages: func() format.MessageReader { return reader{} },
}

type reader struct{ format.NoSettings }

func (reader) Open(in *format.Input) (format.Chunks, error) {
	if _, err := in.Head(); err != nil {
		return nil, err
	}
	return in.Stream(format.Layout{Framing: lines{origin: in.Origin}}), nil
}

func (reader) DecodeMessage(m format.Message, into *component.Decoded) {
	entries := m.Entries(into)
	entries.Add(recordOf(m.Body, into.Arena, m.Origin, m.Line))
}

type lines struct {
	format.Lines
	origin *record.Origin
}

func (l lines) Decode(data []byte, line int64, into *component.Decoded) {
	for text := range bytes.Lines(data) {
		if text = bytes.TrimRight(text, "\r\n"); !format.IsBlank(text) {
			into.Add(recordOf(text, into.Arena, l.origin, line))
		}
		line++
	}
}

func recordOf(text []byte, arena *record.Arena, origin *record.Origin, line int64) *record.Record {
	if len(text) > record.MaxSize {
		return arena.Unparsed(text, record.Oversized(), origin, line)
	}
	if !utf8.Valid(text) {
		return arena.Unparsed(text, record.Faultf(record.Malformed, "the text is not UTF-8; for a file, name its `encoding`"), origin, line)
	}
	// Firmware in C often sends the zero that ends its string.
	cell := bytes.Trim(bytes.TrimPrefix(text, []byte(format.ByteOrderMark)), " \t\r\n\x00")
	object := record.Cell(cell).AppendJSON(append(arena.Buffer(), `{"value":`...))
	r, err := arena.Build(append(object, '}'), &record.Record{Origin: origin, Line: line})
	if err != nil {
		return arena.Unparsed(text, record.Oversized(), origin, line)
	}
	return r
}
