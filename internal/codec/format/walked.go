package format

import (
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Walked is a framing that finds its records inside a structure, by going through all of it in order.
type Walked interface {
	Framing
	Counter
	Carrier
}

// A Room is what is left of a chunk. An empty chunk takes one step of any size.
type Room struct {
	Size    int
	isEmpty bool
}

// RoomAfter returns what is left once some bytes have been taken.
func (w Window) RoomAfter(taken int) Room { return Room{w.Want - taken, taken == 0} }

// Takes reports whether a step of some size belongs in the chunk.
func (r Room) Takes(size int) bool { return r.isEmpty || size <= r.Size }

// AddWalked reads a message's body as a small file is read. Damage makes all of it one reject.
func (e *Entries) AddWalked(body []byte, framing Walked) {
	if fault := e.walk(body, framing); fault != nil {
		e.Refuse(fault)
	}
}

func (e *Entries) walk(body []byte, framing Walked) *record.Fault {
	arena := e.into.Arena
	decoded, used := component.Decoded{Arena: arena}, arena.Used()
	for offset := 0; ; {
		rest := body[offset:]
		size, err := framing.Cut(Window{Data: rest, Want: min(len(rest), HeadSize), Offset: int64(offset), Final: true})
		switch {
		case err != nil:
			return record.Faultf(record.Malformed, "%v", err)
		case len(rest) == 0:
			for _, figure := range decoded.Counted {
				e.into.Counted.Add(figure.Name, figure.N)
			}
			return nil
		case size == 0 || size > len(rest):
			return record.Faultf(record.Malformed, "the message ends inside a value")
		}
		_, decoder := framing.Follow(rest[:size], e.Line)
		decoded.Records, offset = decoded.Records[:0], offset+size
		decoder.Decode(rest[:size], e.Line, &decoded)
		for _, r := range decoded.Records {
			r.Line = e.Line
			if !e.Add(r) {
				return nil
			}
		}
		if arena.Used()-used > MaxExpansion {
			return record.Faultf(record.TooLarge, "the records of this message come to over %d MiB; send fewer in each", MaxExpansion>>20)
		}
	}
}
