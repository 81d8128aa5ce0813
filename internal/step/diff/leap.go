package diff

import (
	"slices"
	"time"

	"github.com/weir-stream/weir/internal/component"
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
	s.sinceLeap, s.disputes = min(s.sinceLeap+1, mostMisreads+1), 0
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

// An olderReading is what a reading that is older than its key's last shows.
type olderReading uint8

const (
	// delayed has counters that lie in the key's past.
	delayed olderReading = iota
	// behind has counters that have gone on, so its own clock is wrong.
	behind
	// disputed may be behind, or may show that the key's few readings so far were ahead.
	disputed
	// sane shows that the key's last was ahead.
	sane
)

// resetGap is how far behind a clock is, at least, once it has been reset to a date such as 1 January 2000.
// A clock that is so far ahead is past the wall clock, and its records are refused, in all but very old data.
const resetGap = 5 * 365 * 24 * time.Hour

// takeOlder returns the series that goes on from a reading that is older than the key's last, or else rejects it and returns nil.
func (o *operator) takeOlder(c *component.Context, r *record.Record, s *series, at record.Time) *series {
	kind := o.judgeOlder(s, at, c.Watermark)
	if kind == sane || kind == disputed && s.disputes >= mostMisreads {
		return o.setBack(s, at)
	}
	if kind == disputed {
		s.disputes++
	}
	advice := "a later difference covers its use, and an `order` step before this one would sort such readings"
	if kind != delayed {
		advice = "one of those times is from a wrong clock, and a later difference covers this reading's use; if none follows, correct its time and feed this reject back"
	}
	c.Reject(r, record.Faultf(record.OutOfOrder, "this reading is from %s, and the key's last from %s; %s", o.format.Spell(at), o.format.Spell(s.seen), advice))
	return nil
}

func (o *operator) judgeOlder(s *series, at, watermark record.Time) olderReading {
	withinLeap := s.leap != nil && at >= s.leap.from
	isNew := s.leap == nil && s.sinceLeap <= mostMisreads
	isLongBefore := at < s.seen.Add(-resetGap)
	switch {
	case at >= s.seen.Add(-o.timing.MaxJump):
		return delayed
	case !o.hasGoneOn(s, withinLeap):
		return delayed
	case !withinLeap && !isNew:
		return behind
	case o.isAheadOfStream(s.seen, watermark) && at >= watermark:
		return sane
	case isLongBefore, isNew && at < watermark:
		return behind
	case isNew:
		return disputed
	}
	return sane
}

// isAheadOfStream reports whether the watermark shows that a time is a jump that other records have not confirmed.
func (o *operator) isAheadOfStream(at, watermark record.Time) bool {
	if o.timing.Lateness == nil || watermark == record.BeginningOfTime {
		return false
	}
	return at > watermark.Add(o.timing.Delay()).Add(o.timing.MaxJump)
}

// hasGoneOn reports whether a reading has counters, and none has a value that it had before the key's last reading.
func (o *operator) hasGoneOn(s *series, withinLeap bool) (hasAny bool) {
	for i := range o.judgements {
		j, c := &o.judgements[i], &s.counters[i]
		if j.verdict == absent || !c.known {
			continue
		}
		switch {
		case !withinLeap && j.now.value.Cmp(c.baseline.value) < 0:
			return false
		case withinLeap && o.rules.decrease != negative && isBetween(j.now.value, s.leap.values[i], c.baseline.value):
			return false
		}
		hasAny = true
	}
	return hasAny
}

// followsSortedResets reports whether a key's readings so far were really taken after this one, by a
// clock that had been reset, and came first because they were sorted by its times.
func (o *operator) followsSortedResets(s *series, at record.Time) bool {
	if !o.rules.timed || at <= s.seen.Add(resetGap) {
		return false
	}
	for i := range o.judgements {
		j, c := &o.judgements[i], &s.counters[i]
		if j.verdict != absent && c.known && j.now.value.Cmp(c.baseline.value) < 0 {
			return true
		}
	}
	return false
}

// rejectIfCountedTwice says so if such readings have billed what the key's true series will bill again.
func (o *operator) rejectIfCountedTwice(c *component.Context, r *record.Record, s *series) {
	hasRisen := slices.ContainsFunc(s.counters, func(c counter) bool { return !c.past.isBlank() })
	if !hasRisen && o.first != zeroFirst {
		return
	}
	c.Reject(r, record.Faultf(record.OutOfOrder, "the key's readings up to %s are higher than this one, so their clock had been reset, and their differences "+
		"count some use twice; run again with a `filter` before this step that leaves them out", o.format.Spell(s.seen)))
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
