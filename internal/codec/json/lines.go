package json

import (
	"bytes"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A LineFraming has an object on each line.
type LineFraming struct {
	format.Lines
	Envelopes
	Origin *record.Origin
}

// Decode implements format.Decoder.
func (l *LineFraming) Decode(data []byte, line int64, into *component.Decoded) {
	size := len(data)
	data = record.Pad(data)
	for start := 0; start < size; line++ {
		spans := into.Arena.Spans()
		length := into.Lines.Object(data[start:], spans)
		end := start + length
		var r *record.Record
		if length > 0 && length <= record.MaxSize && (data[end] == '\n' || data[end] == '\r' && data[end+1] == '\n') {
			r = into.Arena.Indexed(data[start:end], spans, l.Origin, line)
			start = end + 1
			if data[end] == '\r' {
				start++
			}
		} else {
			// The last line, space around the object, a blank line or a bad one.
			text, _, _ := bytes.Cut(data[start:size], []byte{'\n'})
			start += len(text) + 1
			if format.IsBlank(text) {
				continue
			}
			r = parse(bytes.TrimPrefix(bytes.TrimSuffix(text, []byte{'\r'}), []byte(format.ByteOrderMark)), into.Arena, l.Origin, line)
		}
		into.Add(l.Open(r, into.Arena))
	}
}
