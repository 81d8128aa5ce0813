package diff

import (
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A series is one key's state.
type series struct {
	// seen is the time of its last record, and based that of the last to set a baseline.
	seen, based record.Time
	// gap is the last between two of its times.
	gap time.Duration
	// sinceLeap counts readings, up to one more than mostMisreads, since the last leap or the key's first.
	sinceLeap int32
	// disputes counts the readings in a row that were rejected as older than a new key's last, with counters that had gone on.
	disputes int32
	counters []counter
	// only holds the usual single counter, to save an allocation and a cache miss.
	only [1]counter
	// previous holds the values for `previous` as JSON, each ended by a zero byte.
	previous []byte
	leap     *leap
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
	s.counters = s.only[:]
	if len(c.counters) > 1 {
		s.counters = make([]counter, len(c.counters))
	}
	return s
}

func (s *series) isInDoubt() bool {
	for i := range s.counters {
		if t := s.counters[i].trouble; t != nil && t.doubt.readings > 0 {
			return true
		}
	}
	return false
}

// HeldAt implements component.Delayer. A span to come begins no earlier than its counter's baseline.
func (c *config) HeldAt(v component.Value) record.Time {
	s, at := v.(*series), record.EndOfTime
	if c.holdsSpans {
		at = s.based
	}
	if c.holdsSpans && s.leap != nil {
		at = min(at, s.leap.from) // its clock may be set back
	}
	for i := range s.counters {
		counter := &s.counters[i]
		if counter.known && c.holdsSpans || counter.trouble != nil && counter.trouble.doubt.readings > 0 {
			at = min(at, counter.baseline.at)
		}
	}
	return at.Add(1) // which the step's own lag takes off again
}

func (c *config) Describe(dst, _ []byte, _ component.Sub, v component.Value) []byte {
	s := v.(*series)
	appendReading := func(name string, r reading) {
		dst = r.value.Append(append(record.AppendName(dst, name), `{"value":`...))
		dst = append(c.format.Append(record.AppendName(dst, "at"), r.at), '}')
	}
	dst = c.format.Append(record.AppendName(dst, "last_seen"), s.seen)
	dst = append(record.AppendName(dst, "counters"), '{')
	for i, field := range c.counters {
		stored := &s.counters[i]
		if !stored.known {
			continue
		}
		dst = append(record.AppendName(dst, field.Name()), '{')
		appendReading("baseline", stored.baseline)
		if t := stored.trouble; t != nil && t.doubt.readings > 0 {
			appendReading("suspect", t.doubt.last)
			if owed := t.doubt.owed(); owed.Sign() > 0 {
				dst = owed.Append(record.AppendName(dst, "in_doubt"))
			}
		}
		if t := stored.trouble; t != nil && t.higher.lasting {
			appendReading("before_restart", t.higher.last)
		}
		dst = append(dst, '}')
	}
	return append(dst, '}')
}
