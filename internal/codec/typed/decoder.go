package typed

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A Decoder reads the records of one schema. It runs on any worker.
type Decoder interface {
	// Decode returns a record that borrows the data, or else why there is none.
	Decode(data []byte, arena *record.Arena, origin *record.Origin, line int64) (*record.Record, *record.Fault)
}

// A schema supplies names and defaults, so a few bytes could stand for any amount of text.
const (
	// MaxGrowth is how much text each byte of a record may stand for, beyond the schema's own names.
	MaxGrowth = 256
	// ValueWeight is what a value counts for, besides its name and its own bytes.
	ValueWeight = 8
)

// Budget returns the text that a record of some size may come to. weight is that of all its schema's fields.
func Budget(size, weight int) int {
	return min(Overhead(weight)+MaxGrowth*size, record.MaxSize-size)
}

// Overhead allows for a schema's types being used several times.
func Overhead(weight int) int { return 4 * weight }

// Overgrown is the fault of a record that has spent its Budget.
func Overgrown() *record.Fault {
	return record.Faultf(record.TooLarge, "with its names the record would be over %d MiB, or over %d times its size; split it into smaller records", record.MaxSize>>20, MaxGrowth)
}

// TooDeep is the fault of a record past record.MaxDepth.
func TooDeep() *record.Fault {
	return record.Faultf(record.TooLarge, "the record is nested over %d levels deep", record.MaxDepth)
}

// AddMessage adds the record in a message's data, which is all of its body but for any framing.
func AddMessage(d Decoder, data []byte, m format.Message, into *component.Decoded) {
	entries := m.Entries(into)
	if len(m.Body) > record.MaxSize {
		entries.Refuse(record.Oversized())
		return
	}
	own := append(into.Arena.Buffer(), data...)
	into.Arena.Keep(own)
	r, fault := d.Decode(own, into.Arena, m.Origin, m.Line)
	if fault != nil {
		entries.Refuse(fault)
		return
	}
	entries.Add(r)
}

// Recovered returns the payload that a message was made from. One of an earlier run, with another frame, is left Opaque.
func Recovered(d Decoder, frame, body []byte) []byte {
	data, isOwn := bytes.CutPrefix(body, frame)
	r, fault := d.Decode(data, record.NewArena(record.NewSchema()), nil, 0)
	if !isOwn || fault != nil {
		return Opaque(body)
	}
	return r.AppendPayload(nil)
}

// Opaque returns the payload that stands for a message that cannot be read back.
func Opaque(body []byte) []byte {
	return append(base64.StdEncoding.AppendEncode([]byte(`{"base64":"`), body), `"}`...)
}

// Stream reads records that each follow their length, as a varint. header is how many bytes come first.
func Stream(in *format.Input, d Decoder, header, weight int) *format.Stream {
	// These records are denser than text, and a chunk is to stand for about as many.
	const density = 4
	dense := in.With(in.Rest())
	dense.ChunkSize = max(in.ChunkSize/density, 1)
	if header > 0 {
		_, _ = dense.Peek(header) // the caller has these bytes at hand
	}
	return dense.Stream(format.Layout{Framing: delimited{d, in.Origin}, Header: header, Overhead: Overhead(weight)})
}

type delimited struct {
	decoder Decoder
	origin  *record.Origin
}

// longestRecord is beyond what any writer of these formats allows.
const longestRecord = 1<<31 - 1 - binary.MaxVarintLen64

func (delimited) Cut(w format.Window) (int, error) {
	end := 0
	for end < len(w.Data) {
		length, n := binary.Uvarint(w.Data[end:])
		switch next := end + n + int(length); {
		case n == 0:
			return end, nil
		case end > 0 && (n < 0 || length > longestRecord || next > w.Want):
			return end, nil
		case n < 0 || length > longestRecord:
			return 0, fmt.Errorf("byte %d does not begin a record's length, so the file is damaged or has another format", w.Offset+1)
		case next >= w.Want:
			return next, nil
		default:
			end = next
		}
	}
	return end, nil
}

func (delimited) Count(data []byte) (count int) {
	for at := 0; at < len(data); count++ {
		length, n := binary.Uvarint(data[at:])
		at += n + int(length)
	}
	return count
}

func (d delimited) Decode(data []byte, line int64, into *component.Decoded) {
	for ; len(data) > 0; line++ {
		length, n := binary.Uvarint(data)
		encoded := data[n : n+int(length)]
		data = data[n+int(length):]
		if len(encoded) > record.MaxSize {
			into.Add(into.Arena.Unparsed(encoded, record.Oversized(), d.origin, line))
			continue
		}
		r, fault := d.decoder.Decode(encoded, into.Arena, d.origin, line)
		if fault != nil {
			r = into.Arena.Unparsed(encoded, fault, d.origin, line)
		}
		into.Add(r)
	}
}

// Build returns the record for a schema that is no table. A value that is not an object becomes {"value": ...}.
func Build(value []byte, arena *record.Arena, origin *record.Origin, line int64) (*record.Record, *record.Fault) {
	object := arena.Buffer()
	if value[0] == '{' {
		object = append(object, value...)
	} else {
		object = append(append(append(object, `{"value":`...), value...), '}')
	}
	r, err := arena.Build(object, &record.Record{Origin: origin, Line: line})
	if err != nil {
		return nil, record.Faultf(record.TooLarge, "%v", err)
	}
	return r, nil
}
