package json

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A documentFraming reads what a framer makes of JSON arrays, and of objects
// that are not one to a line.
type documentFraming struct {
	origin *record.Origin
	Envelopes
	target  string
	carries bool
	// carried is the object whose members the first records get, or nil.
	carried []byte
}

// isDocument tells JSON documents from JSON Lines, whose first line may be a bad one.
func isDocument(head format.Head, namedLines bool) bool {
	text := head.Start()
	for bytes.HasPrefix(text, []byte("//")) || bytes.HasPrefix(text, []byte("```")) {
		text = bytes.TrimLeft(text[format.LineEnd(text):], " \t\r\n")
	}
	first := bytes.TrimSpace(text[:format.LineEnd(text)])
	switch {
	case len(first) == 0:
		return false
	case first[0] == '[':
		inside := bytes.TrimSpace(first[1:])
		return len(inside) == 0 || inside[0] == '{' || inside[0] == ']'
	case first[0] != '{':
		return first[0] == recordEnd
	case len(first) == 1:
		return true
	}
	const enough = 1 << 20
	text = text[:min(len(text), enough)]
	if quoted := quoteNonNumbers(text); quoted != nil {
		text, first = quoted, bytes.TrimSpace(quoted[:format.LineEnd(quoted)])
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	var value json.RawMessage
	if err := decoder.Decode(&value); err != nil {
		return errors.Is(err, io.ErrUnexpectedEOF) && !head.Ended && !namedLines
	}
	return len(value) > len(first) || len(value) < len(first) && !namedLines
}

func unquoted(inside []byte) []byte {
	var text string
	if json.Unmarshal(append(append([]byte{'"'}, inside...), '"'), &text) != nil {
		return inside
	}
	return []byte(text)
}

func (*documentFraming) Cut(w format.Window) (int, error) {
	rest := w.Data[w.Ends(recordEnd):]
	return len(w.Data) - len(bytes.TrimLeft(rest, "\n")), nil
}

func (l *documentFraming) Decode(data []byte, line int64, into *component.Decoded) {
	size, carried := len(data), l.carried
	data = record.Pad(data)
	for start := 0; start < size; {
		if data[start] == '\n' {
			start, line = start+1, line+1
			continue
		}
		spans := into.Arena.Spans()
		text, _, _ := bytes.Cut(data[start:size], []byte{recordEnd})
		lines := bytes.Count(text, []byte{'\n'})
		var r *record.Record
		switch {
		case lines == 0 && len(text) <= record.MaxSize && into.Lines.Object(data[start:], spans) == len(text):
			r = into.Arena.Indexed(text, spans, l.origin, line)
		case l.carries && bytes.HasPrefix(text, []byte(carryMark)):
			carried = text[len(carryMark):]
		case string(text) == noRecords:
			r = into.Arena.Unparsed(nil, record.Faultf(record.Malformed, "the document that ends here has no array or object at %q", l.target), l.origin, line)
		default:
			r = l.parse(text, into.Arena, line)
		}
		if r != nil {
			into.Add(format.WithCarried(l.Open(r, into.Arena), carried, into))
		}
		start, line = start+len(text)+1, line+int64(lines)
	}
}

func (l *documentFraming) parse(text []byte, arena *record.Arena, line int64) *record.Record {
	if len(text) > record.MaxSize || text[0] != '{' {
		return arena.Parse(text, l.origin, line)
	}
	base := &record.Record{Origin: l.origin, Line: line}
	if r, err := arena.Build(appendCompact(arena.Buffer(), text), base); err == nil {
		return r
	}
	if quoted := quoteNonNumbers(text); quoted != nil {
		if r, err := arena.Build(appendCompact(arena.Buffer(), quoted), base); err == nil {
			return r
		}
	}
	return arena.Parse(text, l.origin, line)
}

var isPunctuation = [256]bool{'{': true, '}': true, '[': true, ']': true, ',': true, ':': true}

// appendCompact takes out the space beside punctuation, which is all that valid JSON has. text starts with {.
func appendCompact(dst, text []byte) []byte {
	copied := 0
	for i := 0; i < len(text); i++ {
		if text[i] == '"' {
			i = closingQuote(text, i)
		} else if start := i; isSpace[text[i]] {
			for i+1 < len(text) && isSpace[text[i+1]] {
				i++
			}
			if isPunctuation[text[start-1]] || i+1 < len(text) && isPunctuation[text[i+1]] {
				dst, copied = append(dst, text[copied:start]...), i+1
			}
		}
	}
	return append(dst, text[copied:]...)
}
