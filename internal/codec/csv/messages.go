package csv

import (
	"bytes"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// DecodeMessage implements format.MessageDecoder. A message is read as a small file is.
func (r *Tables) DecodeMessage(m format.Message, into *component.Decoded) {
	entries := m.Entries(into)
	// A message is whole, so its last row has not been cut short.
	text := append(append(into.Arena.Buffer(), bytes.TrimPrefix(m.Body, []byte(format.ByteOrderMark))...), '\n')
	text = record.Pad(text)
	into.Arena.Keep(text)
	text = text[:len(text)-record.Padding]

	layout, err := r.Layout(m.Origin, format.Head{Text: text, Ended: true})
	if err != nil {
		entries.Refuse(record.Faultf(record.Malformed, "%v", err))
		return
	}
	rows, line := text[layout.Header:], int64(lineAt(text, layout.Header))
	if !r.NamesColumns() && format.IsBlank(bytes.TrimSpace(rows)) && !format.IsBlank(bytes.TrimSpace(m.Body)) {
		entries.Refuse(record.Faultf(record.Malformed, "the message has no rows under a header; if it has no header, name the `columns`"))
		return
	}
	size, decoder := len(rows), format.Decoder(layout.Framing)
	if carrier, ok := layout.Framing.(format.Carrier); ok {
		size, decoder = carrier.Follow(rows, line)
	}
	if size < len(rows) || bytes.Count(rows, []byte{'\n'})*(layout.Overhead+format.RowOverhead) > format.MaxExpansion {
		entries.Refuse(record.Faultf(record.TooLarge, "the rows of this message would take too much memory; send fewer in each"))
		return
	}
	decoded := component.Decoded{Arena: into.Arena}
	decoder.Decode(rows, line, &decoded)
	for _, row := range decoded.Records {
		if m.CountLines {
			row.Line += m.Line - 1
		} else {
			row.Line = m.Line
		}
		if !entries.Add(row) {
			return
		}
	}
}
