package exchange

import (
	"encoding/binary"
	"slices"

	"github.com/weir-stream/weir/internal/record"
)

// docs/state-format.md describes these bytes.

// An edge is where a stream stands: nothing later on it has an earlier sequence number or watermark.
type edge struct {
	frontier  Sequence
	watermark record.Time
}

var noEdge = edge{nowhere, record.BeginningOfTime}

func (e *edge) set(other edge) {
	e.frontier.set(other.frontier)
	e.watermark = other.watermark
}

func (e edge) equal(other edge) bool {
	return e.watermark == other.watermark && e.frontier.compare(other.frontier) == 0
}

func (e edge) append(dst []byte) []byte {
	return binary.AppendVarint(e.frontier.append(dst), int64(e.watermark))
}

func readEdge(r *record.Reader) edge { return edge{readSequence(r), r.Time()} }

// A packed record's head is its origin's number, from 1, and a bit for having an Extra.
// The first record with each number is followed by that origin.
// A message has too few records for a number to reach the bit for a source's watermark.
const hasExtra, hasSourceWatermark = 1, 1 << 20

// A packer writes records that go one way, each in terms of the one before.
type packer struct {
	data    []byte
	clock   record.Time
	origins []*record.Origin
}

func (p *packer) add(r *record.Record, seq Sequence, withSource bool, scratch *[]byte) {
	number := slices.Index(p.origins, r.Origin) + 1
	isNew := number == 0 && r.Origin != nil
	if isNew {
		p.origins = append(p.origins, r.Origin)
		number = len(p.origins)
	}
	head := uint64(number) << 1
	if r.Extra != nil {
		head |= hasExtra
	}
	if withSource && r.SourceWatermark != record.BeginningOfTime {
		head |= hasSourceWatermark
	}
	// These differences may overflow, and are undone in the same arithmetic.
	data := Sequence{seq.era, seq.Clock - p.clock, seq.rest}.append(p.data)
	data = binary.AppendUvarint(binary.AppendVarint(data, int64(seq.Clock-r.Watermark)), head)
	data = binary.AppendVarint(binary.AppendVarint(data, int64(seq.Clock-r.Time)), r.Line)
	if head&hasSourceWatermark != 0 {
		data = binary.AppendVarint(data, int64(r.Time-r.SourceWatermark))
	}
	if isNew {
		data = append(binary.AppendUvarint(data, uint64(len(r.Origin.Source))), r.Origin.Source...)
		data = record.AppendBytes(data, r.Origin.Meta)
	}
	if r.Extra != nil {
		data = record.AppendBytes(record.AppendBytes(data, r.Extra.Key), r.Extra.Meta)
	}
	p.data, p.clock = record.AppendBytes(data, r.Payload(scratch)), seq.Clock
}

// An unpacker reverses a packer. Its fields are those of the current record, and borrow from the message.
type unpacker struct {
	reader record.Reader

	seq                              Sequence
	watermark, sourceWatermark, time record.Time
	line                             int64
	origin                           *record.Origin
	hasExtra                         bool
	extra                            record.Extra
	payload                          []byte

	// numbered are the section's origins so far, and known those of all sections.
	numbered []*record.Origin
	known    origins
}

// next moves to the next record, and reports whether there was one.
func (u *unpacker) next() bool {
	r := &u.reader
	if !r.More() {
		return false
	}
	before := u.seq.Clock
	u.seq = readSequence(r)
	u.seq.Clock += before
	u.watermark = u.seq.Clock - r.Time()
	head := r.Uint()
	u.time, u.line = u.seq.Clock-r.Time(), r.Int()
	u.sourceWatermark = record.BeginningOfTime
	if head&hasSourceWatermark != 0 {
		u.sourceWatermark, head = u.time-r.Time(), head&^hasSourceWatermark
	}
	if head>>1 > uint64(len(u.numbered)) {
		u.numbered = append(u.numbered, u.known.find(r.Bytes(), r.Bytes()))
	}
	u.origin = nil
	if head>>1 > 0 {
		u.origin = u.numbered[min(head>>1, uint64(len(u.numbered)))-1]
	}
	if u.hasExtra = head&hasExtra != 0; u.hasExtra {
		u.extra = record.Extra{Key: nilIfEmpty(r.Bytes()), Meta: nilIfEmpty(r.Bytes())}
	}
	u.payload = r.Bytes()
	return r.Err() == nil
}

func nilIfEmpty(b []byte) []byte {
	if len(b) == 0 {
		return nil
	}
	return b
}

// origins lets the records of one source share an Origin again.
type origins map[string]*record.Origin

func (o origins) find(source, meta []byte) *record.Origin {
	const most = 1 << 14
	found := o[string(source)]
	if found == nil || string(found.Meta) != string(meta) {
		if len(o) >= most {
			clear(o)
		}
		found = &record.Origin{Source: string(source), Meta: append([]byte(nil), meta...)}
		o[found.Source] = found
	}
	return found
}
