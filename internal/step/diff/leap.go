package diff

import (
	"time"

	"github.com/weir-stream/weir/internal/record"
)

// A leap is where a key's times last jumped far ahead, after a pause or because its clock went wrong.
// Only a later reading can tell which: one that has an earlier time, and counters that have gone on.
type leap struct {
	from record.Time
	// values has each counter's baseline before the leap.
	values []record.Number
}

// leapFactor is how many times the gap before it a leap is, at least.
const leapFactor = 4

// noteTime takes the time of a reading that is in order, before its counters are kept.
func (s *series) noteTime(at record.Time, maxJump time.Duration) {
	gap := time.Duration(at - s.seen)
	s.sinceLeap = min(s.sinceLeap+1, mostMisreads+1)
	if gap <= maxJump || gap/leapFactor <= s.gap {
		if gap > 0 {
			s.gap = gap
		}
		return
	}
	// A clock that is wrong may leap again and again.
	if s.leap == nil || s.sinceLeap > mostMisreads {
		s.leap = &leap{from: s.seen}
		for i := range s.counters {
			s.leap.values = append(s.leap.values, s.counters[i].baseline.value)
		}
	}
	s.gap, s.sinceLeap = gap, 0
}

// wasAhead reports whether a reading that is older than the key's last shows that the last had a wrong time.
func (o *operator) wasAhead(s *series, at record.Time) bool {
	isNew := s.leap == nil && s.sinceLeap <= mostMisreads
	if at >= s.seen.Add(-o.timing.MaxJump) || !isNew && (s.leap == nil || at < s.leap.from) {
		return false
	}
	evidence := false
	for i := range o.judgements {
		j, c := &o.judgements[i], &s.counters[i]
		if j.verdict == absent || !c.known {
			continue
		}
		evidence = true
		fell := j.now.value.Cmp(c.baseline.value) < 0
		switch {
		case isNew && fell:
			return false
		case isNew, o.rules.decrease == negative:
		case isBetween(j.now.value, s.leap.values[i], c.baseline.value):
			return false
		}
	}
	return evidence
}

// isBetween reports whether a counter passed a value on its way from one to another, perhaps by way of zero.
func isBetween(value, from, to record.Number) bool {
	afterFrom, beforeTo := value.Cmp(from) >= 0, value.Cmp(to) < 0
	if from.Cmp(to) <= 0 {
		return afterFrom && beforeTo
	}
	return afterFrom || beforeTo
}

// setBack returns a copy of the series that has no time after the last one before its leap, or else after at.
func (c *config) setBack(s *series, at record.Time) *series {
	if s.leap != nil {
		at = s.leap.from
	}
	back := c.newSeries()
	back.seen, back.based, back.sinceLeap = at, min(s.based, at), mostMisreads+1
	back.previous = append(back.previous, s.previous...)
	for i, counter := range s.counters {
		counter.baseline.at = min(counter.baseline.at, at)
		if counter.trouble != nil {
			t := *counter.trouble
			for _, moment := range []*record.Time{&t.doubt.since, &t.doubt.last.at, &t.higher.last.at, &t.lower.last.at} {
				*moment = min(*moment, at)
			}
			counter.trouble = &t
		}
		back.counters[i] = counter
	}
	return back
}
