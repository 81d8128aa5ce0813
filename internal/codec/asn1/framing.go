package asn1

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A framing is format.Walked. Cut walks a copy of the walker, which Follow then adopts.
type framing struct {
	walker, ahead walker
	*piece
}

// A piece is where the records of a chunk are.
type piece struct {
	origin *record.Origin
	offset int64
	spans  []span
	others component.Tally
}

type span struct {
	node       *node
	start, end int
	carried    []byte
	problem    error
}

func newFraming(r *route, origin *record.Origin) *framing {
	return &framing{walker: newWalker(r), piece: &piece{origin: origin}}
}

func (f *framing) Cut(window format.Window) (int, error) {
	f.ahead = f.walker.clone()
	f.piece = &piece{origin: f.origin, offset: window.Offset, spans: make([]span, 0, len(f.spans)*9/8)}
	w := &f.ahead
	if err := w.moveTo(window.Offset); err != nil {
		return 0, damage(err, w.offset)
	}
	if len(window.Data) == 0 && window.Final {
		return 0, damage(w.finish(), w.offset)
	}
	end, copied := 0, 0
	for end < window.Want && copied < format.DecodedChunk {
		s, err := w.advance(window.Data[end:], window.RoomAfter(end))
		switch {
		case err != nil && end > 0:
			return end, nil // what comes before the damage is read whatever the size of a chunk
		case errors.Is(err, errShort):
			return s.size, nil
		case err != nil:
			return 0, damage(err, w.offset)
		case s.other != "":
			f.others.Add("values passed over as "+s.other, 1)
		case s.node != nil:
			carried := w.carriedMembers()
			f.spans = append(f.spans, span{s.node, end + s.start, end + s.size, carried, s.problem})
			copied += len(carried)
		}
		end += s.size
	}
	return end, nil
}

func damage(err error, offset int64) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("byte %d: %w", offset, err)
}

func (f *framing) Count([]byte) int { return len(f.spans) }

func (f *framing) Follow(data []byte, _ int64) (int, format.Decoder) {
	f.walker = f.ahead
	return len(data), f.piece
}

func (p *piece) Decode(data []byte, line int64, into *component.Decoded) {
	var d decoder
	for i, s := range p.spans {
		into.Add(p.record(&d, s, data, into.Arena, line+int64(i)))
	}
	for _, other := range p.others {
		into.Counted.Add(other.Name, other.N)
	}
}

// scalarField holds a record that is not an object.
const scalarField = "value"

func (p *piece) record(d *decoder, s span, data []byte, arena *record.Arena, line int64) *record.Record {
	ber := data[s.start:s.end]
	object, err := s.appendObject(arena.Buffer(), d, ber)
	if err == nil {
		return format.Translated(object, ber, arena, p.origin, line)
	}
	reason := record.Malformed
	if errors.Is(err, errTooLarge) || errors.Is(err, errTooDeep) {
		reason = record.TooLarge
	}
	return arena.Unparsed(ber, record.Faultf(reason, "the record at byte %d: %v", p.offset+int64(s.start), err), p.origin, line)
}

func (s span) appendObject(dst []byte, d *decoder, ber []byte) (_ []byte, err error) {
	switch {
	case s.problem != nil:
		return nil, s.problem
	case len(ber) > record.MaxSize:
		return nil, errTooLarge
	}
	dst = append(dst, s.carried...)
	if s.node.bare().structure == nil {
		if dst, err = d.appendWhole(append(dst, `,"`+scalarField+`":`...), s.node, ber); err != nil {
			return nil, err
		}
		return closed(dst, 0, '{', '}'), nil
	}
	own := len(dst)
	if dst, err = d.appendWhole(dst, s.node, ber); err != nil || own == 0 {
		return dst, err
	}
	dst[0], dst[own] = '{', ','
	if dst[own+1] == '}' {
		dst = slices.Delete(dst, own, own+1)
	}
	return dst, nil
}

// DecodeMessage implements format.MessageDecoder. A message is read as a small file is.
func (r *reader) DecodeMessage(m format.Message, into *component.Decoded) {
	entries := m.Entries(into)
	entries.AddWalked(m.Body, newFraming(r.route, m.Origin))
}
