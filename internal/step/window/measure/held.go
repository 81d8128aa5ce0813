package measure

import (
	"bytes"
	"encoding/binary"
	"iter"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// held keeps a source's readings, for the measures that need them all. The newest
// are in the pane, and the rest in the engine's lists, which can spill.
//
// A reading is stored as a number; as a value and how often it occurs; or as the
// other half of a pair and then a value.
type held struct {
	tail []byte
	// lists are each named by the time of one of the pane's records, which no
	// other pane of the key can have.
	lists []int64
}

const longestTail = 4 << 10

// The flags that start a stored occurrence.
const (
	isText = 1 << iota
	isRepeated
)

func (h *held) add(in *reading, s *source) {
	if h.tail == nil {
		h.tail = make([]byte, 0, 256)
	}
	switch {
	case s.take == nil:
		h.tail = in.number.AppendBinary(h.tail)
	case s.holdsPoints():
		h.tail = record.AppendBytes(in.other.AppendBinary(h.tail), in.json())
	default:
		h.tail = appendOccurrence(h.tail, occurrence{in.identity(in.value), in.value.Kind() == record.KindText, 1})
	}
}

func (s *source) holdsPoints() bool { return s.pairing == withTime || s.pairing == withNumber }

// json returns the value as JSON, which is valid until the next call of json or identity.
func (in *reading) json() []byte {
	in.spelled = in.value.AppendJSON(in.spelled[:0])
	return in.spelled
}

// An occurrence is a value, by its identity, and how often it was seen.
type occurrence struct {
	identity []byte
	text     bool
	count    int64
}

func (o occurrence) value() record.Value {
	switch {
	case o.text:
		return record.TextBytes(o.identity)
	case bytes.Equal(o.identity, nullIdentity):
		return record.Null()
	}
	return record.JSON(o.identity)
}

func appendOccurrence(dst []byte, o occurrence) []byte {
	var flags byte
	if o.text {
		flags |= isText
	}
	if o.count > 1 {
		flags |= isRepeated
	}
	dst = record.AppendBytes(append(dst, flags), o.identity)
	if o.count > 1 {
		dst = binary.AppendVarint(dst, o.count)
	}
	return dst
}

func readOccurrence(r *record.Reader) occurrence {
	flags := r.Uint()
	o := occurrence{r.Bytes(), flags&isText != 0, 1}
	if flags&isRepeated != 0 {
		o.count = r.Int()
	}
	return o
}

// shorten moves the tail to a list, unless counting its repeats makes it short enough.
func (h *held) shorten(c *component.Context, v *view, at record.Time) {
	if s := v.source; s.take != nil && !s.holdsPoints() {
		v.tally.reset(0, 1, false)
		v.tally.addStored(h.tail)
		counted := v.scratch[:0]
		for _, o := range v.tally.items {
			counted = appendOccurrence(counted, o)
		}
		h.tail, v.scratch = append(h.tail[:0], counted...), counted
		if len(counted) < longestTail/2 {
			return
		}
	}
	if len(h.lists) == 0 {
		h.lists = append(h.lists, int64(at))
	}
	c.State.Append(c.Key, v.list(h.lists[len(h.lists)-1]), h.tail)
	if h.tail = h.tail[:0]; cap(h.tail) > 2*longestTail {
		h.tail = nil
	}
}

func (v *view) list(id int64) component.Sub {
	return component.Sub{Kind: v.meter.plan.lists[v.source.index], ID: id}
}

// chunks yields all the stored readings.
func (h *held) chunks(c *component.Context, v *view) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, id := range h.lists {
			for chunk := range c.State.Items(c.Key, v.list(id)) {
				if !yield(chunk) {
					return
				}
			}
		}
		yield(h.tail)
	}
}

func (h *held) release(c *component.Context, v *view) {
	for _, id := range h.lists {
		c.State.Clear(c.Key, v.list(id))
	}
}

func (h *held) merge(other *held) {
	h.tail, h.lists = append(h.tail, other.tail...), append(h.lists, other.lists...)
}

func (h *held) appendState(dst []byte) []byte {
	dst = binary.AppendUvarint(record.AppendBytes(dst, h.tail), uint64(len(h.lists)))
	for _, id := range h.lists {
		dst = binary.AppendVarint(dst, id)
	}
	return dst
}

func (h *held) decode(r *record.Reader) {
	h.tail = bytes.Clone(r.Bytes())
	decodeEach(r, func() { h.lists = append(h.lists, r.Int()) })
}
