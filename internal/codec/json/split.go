package json

import (
	"bytes"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/record"
)

// A piece ends at this many entries or bytes. A message is split if it may have twice as many entries, or has four times the bytes.
const pieceEntries, pieceSize = 8 << 10, 512 << 10

// Split implements format.Splitter. Its pieces are JSON Lines.
func (*MessageReader) Split(m format.Message, skip int) []format.Piece {
	if skip == 0 && !isLong(m) {
		return nil
	}
	text, isLines := asLines(m)
	if !isLines {
		return nil
	}
	var pieces []format.Piece
	var entries, faults, start, end int
	next := format.Piece{Message: m, Through: skip}
	next.IsLines = true
	line := m.Line
	for entry := range bytes.Lines(text) {
		end += len(entry)
		if m.CountLines {
			line++
		}
		if entry = bytes.TrimSpace(entry); len(entry) > 0 {
			entries++
			if entry[0] != '{' || entry[len(entry)-1] != '}' {
				faults++
			}
		}
		// The pieces are each within the limits, which are for the whole.
		if m.Refusal = format.CheckEntries(entries, faults, len(m.Body)); m.Refusal != nil {
			return []format.Piece{{Message: m}}
		}
		if entries > skip && entries-next.Through < pieceEntries && end-start < pieceSize && end < len(text) {
			continue
		}
		if entries > next.Through {
			next.Body, next.Through = text[start:end:end], entries
			pieces = append(pieces, next)
		}
		start, next.Line = end, line
	}
	return pieces
}

func isLong(m format.Message) bool {
	const most = 2 * pieceEntries
	switch body := m.Body; {
	case len(body) <= most:
		return false
	case len(body) > 4*pieceSize, bytes.Count(body, []byte{'\n'}) > most:
		return true
	default:
		_, isList := shapeOf(m)
		return isList && bytes.Count(body, []byte{','}) > most
	}
}

// asLines returns a message's entries, one to a line, unless it has only one.
func asLines(m format.Message) (text []byte, ok bool) {
	body, isList := shapeOf(m)
	switch {
	case hasLines(m, body, isList):
		return bytes.TrimPrefix(m.Body, []byte(format.ByteOrderMark)), true
	case !isList || !isValidList(&body):
		return nil, false
	}
	text = make([]byte, 0, len(body))
	for element := range record.JSON(body).Elements() {
		start := len(text)
		text = append(text, entryOf(element)...)
		// In valid JSON, a line feed is only space.
		for rest := text[start:]; bytes.IndexByte(rest, '\n') >= 0; {
			rest = rest[bytes.IndexByte(rest, '\n'):]
			rest[0] = ' '
		}
		text = append(text, '\n')
	}
	return text, true
}
