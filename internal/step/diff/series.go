package diff

import (
	"bytes"
	"encoding/binary"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A series is one key's state.
type series struct {
	// seen is the time of its last record, and based that of the last to set a baseline.
	seen, based record.Time
	counters    []counter
	// only holds the usual single counter, to save an allocation and a cache miss.
	only [1]counter
	// previous holds the values for `previous` as JSON, each ended by a zero byte.
	previous []byte
}

type counter struct {
	baseline reading
	known    bool
	// suspect is a reading that awaits the next, or nil.
	suspect *reading
}

type reading struct {
	value record.Number
	at    record.Time
}

func (c *config) newSeries() *series {
	var s *series
	if len(c.previous) == 0 {
		s = new(series)
	} else {
		// A time fits beside its series, in the same allocation.
		roomy := new(struct {
			series
			room [16]byte
		})
		s, roomy.previous = &roomy.series, roomy.room[:0]
	}
	if s.counters = s.only[:]; len(c.counters) > 1 {
		s.counters = make([]counter, len(c.counters))
	}
	return s
}

// Times are stored as their distance before seen, which is mostly zero.
func (s *series) AppendState(dst []byte) []byte {
	appendReading := func(r *reading) {
		dst = binary.AppendVarint(r.value.AppendBinary(dst), int64(s.seen-r.at))
	}
	dst = binary.AppendVarint(binary.AppendVarint(dst, int64(s.seen)), int64(s.seen-s.based))
	for i := range s.counters {
		c := &s.counters[i]
		if dst = record.AppendBool(dst, c.known); c.known {
			appendReading(&c.baseline)
		}
		if dst = record.AppendBool(dst, c.suspect != nil); c.suspect != nil {
			appendReading(c.suspect)
		}
	}
	if len(s.previous) > 0 {
		dst = record.AppendBytes(dst, s.previous)
	}
	return dst
}

func (c *config) Decode(_ component.Sub, r *record.Reader) (component.Value, error) {
	s := c.newSeries()
	s.seen = r.Time()
	s.based = s.seen - r.Time()
	for i := range s.counters {
		stored := &s.counters[i]
		if stored.known = r.Bool(); stored.known {
			stored.baseline = reading{r.Number(), s.seen - r.Time()}
		}
		if r.Bool() {
			stored.suspect = &reading{r.Number(), s.seen - r.Time()}
		}
	}
	if len(c.previous) > 0 {
		if s.previous = append(s.previous, r.Bytes()...); bytes.Count(s.previous, []byte{0}) != len(c.previous) {
			return nil, record.ErrDamaged
		}
	}
	return s, nil
}

func (c *config) Describe(dst, _ []byte, _ component.Sub, v component.Value) []byte {
	s := v.(*series)
	appendReading := func(name string, r *reading) {
		dst = r.value.Append(append(record.AppendName(dst, name), `{"value":`...))
		dst = append(c.format.Append(record.AppendName(dst, "at"), r.at), '}')
	}
	dst = c.format.Append(record.AppendName(dst, "last_seen"), s.seen)
	dst = append(record.AppendName(dst, "counters"), '{')
	for i, field := range c.counters {
		if stored := &s.counters[i]; stored.known {
			dst = append(record.AppendName(dst, field.Name()), '{')
			if appendReading("baseline", &stored.baseline); stored.suspect != nil {
				appendReading("suspect", stored.suspect)
			}
			dst = append(dst, '}')
		}
	}
	return append(dst, '}')
}
