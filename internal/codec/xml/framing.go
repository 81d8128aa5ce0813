package xml

import (
	"errors"
	"fmt"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/codec/xml/markup"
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
	shapes
	origin *record.Origin
	offset int64
	spans  []span
}

type span struct {
	step
	start   int
	line    int64
	dtd     *markup.DTD
	carried []byte
}

func newFraming(w walker, origin *record.Origin) *framing {
	return &framing{walker: w, piece: &piece{origin: origin}}
}

func (f *framing) Cut(window format.Window) (int, error) {
	f.ahead = f.walker.clone()
	w := &f.ahead
	f.piece = &piece{shapes: w.shapes, origin: f.origin, offset: window.Offset, spans: make([]span, 0, len(f.spans)*9/8)}
	if len(window.Data) == 0 && window.Final {
		return 0, w.finish()
	}
	end := 0
	for added := 0; end < window.Want && added < format.DecodedChunk; {
		line := w.line
		s, err := w.advance(window.Data[end:], window.RoomAfter(end))
		switch {
		case s.size == 0 && end > 0, err != nil && end > 0:
			return end, nil // what comes before any damage is read whatever the size of a chunk
		case err != nil:
			return 0, fmt.Errorf("line %d: %w", line, err)
		case s.size == 0 && window.Final:
			return 0, fmt.Errorf("it ends inside what begins on line %d, %s", line, cutShort)
		case s.size == 0:
			return 0, nil
		case s.isRecord:
			f.spans = append(f.spans, span{s, end, line, w.dtd, w.carriedObject()})
			added += len(w.object)
			if w.dtd != nil {
				added += baseAllowance
			}
		}
		end += s.size
	}
	return end, nil
}

func (f *framing) Count([]byte) int { return len(f.spans) }

func (f *framing) Follow(data []byte, _ int64) (int, format.Decoder) {
	f.walker = f.ahead
	return len(data), f.piece
}

// Decode gives each record the line of its start tag.
func (p *piece) Decode(data []byte, _ int64, into *component.Decoded) {
	d := decoder{shapes: p.shapes}
	for _, s := range p.spans {
		into.Add(format.WithCarried(p.record(&d, s, data, into.Arena), s.carried, into))
	}
}

func (p *piece) record(d *decoder, s span, data []byte, arena *record.Arena) *record.Record {
	element := data[s.start : s.start+s.size]
	object, err := s.appendObject(arena.Buffer(), d, element)
	if err == nil {
		return format.Translated(object, element, arena, p.origin, s.line)
	}
	reason := record.Malformed
	switch {
	case errors.Is(err, errTooLarge), errors.Is(err, errTooDeep), errors.Is(err, markup.ErrTooLarge):
		reason = record.TooLarge
	case errors.Is(err, errType):
		reason = record.BadValue
	}
	// Many files are all one line.
	return arena.Unparsed(element, record.Faultf(reason, "the element at byte %d: %v", p.offset+int64(s.start), err), p.origin, s.line)
}

func (s span) appendObject(dst []byte, d *decoder, element []byte) ([]byte, error) {
	if s.isOversized {
		return nil, errTooLarge
	}
	dst, err := d.appendWhole(dst, element, s.dtd)
	switch {
	case err != nil:
		return nil, err
	case string(dst) == "null":
		dst = append(dst[:0], "{}"...)
	case dst[0] != '{':
		d.scratch = append(d.scratch[:0], dst...)
		dst = append(append(append(dst[:0], `{"value":`...), d.scratch...), '}')
	}
	return dst, nil
}

// DecodeMessage implements format.MessageDecoder. A message is read as a small file is.
func (r *reader) DecodeMessage(m format.Message, into *component.Decoded) {
	entries := m.Entries(into)
	text, err := inUTF8(m.Body)
	if err != nil {
		entries.Refuse(record.Faultf(record.Malformed, "%v", err))
		return
	}
	entries.AddWalked(text, newFraming(newWalker(r), m.Origin))
}
