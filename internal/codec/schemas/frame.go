package schemas

import (
	"encoding/binary"

	"github.com/weir-stream/weir/internal/codec/typed"
	"github.com/weir-stream/weir/internal/record"
)

// frameSize is that of a zero and then a schema's id, which is big-endian.
const frameSize = 5

// CutFrame returns the id that a message begins with, and the rest of it.
func CutFrame(body []byte) (id int, data []byte, isFramed bool) {
	if len(body) < frameSize || body[0] != 0 {
		return 0, body, false
	}
	id32 := int32(binary.BigEndian.Uint32(body[1:]))
	if id32 < 0 {
		return 0, body, false
	}
	return int(id32), body[frameSize:], true
}

func appendFrame(dst []byte, id int) []byte {
	return binary.BigEndian.AppendUint32(append(dst, 0), uint32(id))
}

// Unframed is the decoder of an input that has no registry. It points out a message that seems to need one.
type Unframed struct{ typed.Decoder }

// Decode implements typed.Decoder.
func (u Unframed) Decode(data []byte, arena *record.Arena, origin *record.Origin, line int64) (*record.Record, *record.Fault) {
	r, fault := u.Decoder.Decode(data, arena, origin, line)
	if _, _, isFramed := CutFrame(data); isFramed && fault != nil {
		fault.Detail += "; it begins as if its writer used a schema registry, so set `registry`"
	}
	return r, fault
}
