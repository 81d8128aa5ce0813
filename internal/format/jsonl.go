package format

import (
	"bytes"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

type jsonLinesLayout struct {
	origin   *record.Origin
	envelope bool
}

func (*jsonLinesLayout) cut(data []byte, _ bool) int { return bytes.LastIndexByte(data, '\n') + 1 }

func (l *jsonLinesLayout) decode(data []byte, line int64, into *component.Decoded) {
	size := len(data)
	data = record.Pad(data)
	for start := 0; start < size; line++ {
		spans := into.Arena.Spans()
		length := into.Lines.Object(data[start:], spans)
		end := start + length
		var r *record.Record
		if length > 0 && length <= record.MaxSize && (data[end] == '\n' || data[end] == '\r' && data[end+1] == '\n') {
			r = into.Arena.Indexed(data[start:end], spans, l.origin, line)
			if start = end + 1; data[end] == '\r' {
				start++
			}
		} else {
			// The last line, space around the object, a blank line or a bad one.
			text, _, _ := bytes.Cut(data[start:size], []byte{'\n'})
			if start += len(text) + 1; isBlank(text) {
				continue
			}
			r = into.Arena.Parse(bytes.TrimPrefix(bytes.TrimSuffix(text, []byte{'\r'}), byteOrderMark), l.origin, line)
		}
		if l.envelope && r.Fault == nil {
			r = OpenEnvelope(r, into.Arena)
		}
		into.Add(r)
	}
}

// byteOrderMark is found in the middle of files that were joined.
var byteOrderMark = []byte("\ufeff")

// isBlank also takes the end-of-file mark that DOS programs write.
func isBlank(line []byte) bool { return len(bytes.Trim(line, " \t\r\x1a")) == 0 }

// OpenEnvelope returns the record that {"key", "meta", "payload"} stands for.
func OpenEnvelope(envelope *record.Record, arena *record.Arena) *record.Record {
	text := envelope.Payload(nil)
	refuse := func(problem string) *record.Record {
		fault := record.Faultf(record.Malformed, "an envelope is {\"key\", \"meta\", \"payload\"}, but %s", problem)
		return arena.Unparsed(text, fault, envelope.Origin, envelope.Line)
	}
	var payload record.Value
	var extra record.Extra
	for name, v := range record.JSON(text).Members() {
		switch name := string(name.Bytes()); {
		case name == "payload":
			payload = v
		case name != "key" && name != "meta":
			return refuse("this has " + record.Text(name).Excerpt())
		case v.IsNil():
		case name == "key":
			extra.Key = v.AppendJSON(nil)
		case v.Kind() == record.KindObject:
			extra.Meta = v.Bytes()
		default:
			return refuse("its meta is not an object")
		}
	}
	if payload.Kind() != record.KindObject {
		return refuse("its payload is not an object")
	}
	r := arena.Parse(payload.Bytes(), envelope.Origin, envelope.Line)
	if extra.Key != nil || extra.Meta != nil {
		r.Extra = &extra
	}
	return r
}
