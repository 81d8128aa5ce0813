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
	first := len(into.Records)
	for start := 0; start < size; line++ {
		before := len(into.Records)
		var length int
		into.Records, length = into.Arena.Lines(into.Records, into.Lines, data[start:], l.Origin, line)
		start += length
		line += int64(len(into.Records) - before)

		// The last line, space around the object, a blank line or a bad one.
		text, _, _ := bytes.Cut(data[start:size], []byte{'\n'})
		start += len(text) + 1
		if !format.IsBlank(text) {
			into.Add(parse(bytes.TrimPrefix(bytes.TrimSuffix(text, []byte{'\r'}), []byte(format.ByteOrderMark)), into.Arena, l.Origin, line))
		}
	}
	for i := first; i < len(into.Records) && l.HasEnvelopes(); i++ {
		into.Records[i] = l.Open(into.Records[i], into.Arena)
	}
}
