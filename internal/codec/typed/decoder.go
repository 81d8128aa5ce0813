package typed

import (
	"bytes"
	"encoding/base64"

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

// ChunkSize is smaller than the input's, since these records are denser than text.
func ChunkSize(in *format.Input) int { return max(in.ChunkSize/4, 1) }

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
