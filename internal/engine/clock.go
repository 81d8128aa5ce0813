package engine

import (
	"encoding/binary"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A clock turns a stream's times into its watermark.
type clock struct {
	timing *component.Timing
	// name is the clock's key among the engine's notes.
	name string

	watermark record.Time
	// latest is the greatest time seen, and trusted the greatest that may move
	// the watermark. suspect is a jump that awaits the next record, or unset.
	latest, trusted, suspect record.Time

	// idleFrom is the trusted time at which the present quiet began, or unset.
	idleFrom record.Time
}

const unset = record.BeginningOfTime

func newClock(name string, timing *component.Timing, m *manifest) (*clock, error) {
	c := &clock{timing: timing, name: clockNote + name, watermark: unset, latest: unset, trusted: unset, suspect: unset, idleFrom: unset}
	// A watermark means nothing once the state that it governed is gone.
	stored := m.notes[c.name]
	if stored == nil || len(m.steps) == 0 {
		return c, nil
	}
	r := record.NewReader(stored)
	c.watermark, c.latest, c.trusted, c.suspect = r.Time(), r.Time(), r.Time(), r.Time()
	return c, r.Err()
}

func (c *clock) note() component.Note {
	var stored []byte
	for _, t := range []record.Time{c.watermark, c.latest, c.trusted, c.suspect} {
		stored = binary.AppendVarint(stored, int64(t))
	}
	return component.Note{Key: c.name, Value: stored}
}

// observe takes a record's time. Times that repeat or stray cannot be
// predicted, so the usual path has no branch on them.
func (c *clock) observe(t, now record.Time) {
	if c.suspect != unset {
		c.trusted, c.suspect = max(c.trusted, min(c.suspect, t)), unset
	}
	// Unsigned, the distance between two times cannot overflow.
	c.latest = max(c.latest, t)
	if newest := max(c.trusted, t); c.trusted == unset || uint64(newest-c.trusted) > uint64(c.timing.MaxJump) {
		c.suspect = t
	} else {
		c.trusted = newest
	}
	c.follow(now)
}

func (c *clock) follow(now record.Time) {
	if lateness := c.timing.Lateness; lateness != nil {
		c.watermark = max(c.watermark, max(min(c.trusted, now), unset+record.Time(*lateness))-record.Time(*lateness))
	}
}

// followWallClock is the clock of a stream whose times are arrival times.
func (c *clock) followWallClock(now record.Time) {
	c.watermark = max(c.watermark, now)
	c.latest = c.watermark
}

const (
	brokerIdle = time.Minute
	// A stream is current if its newest record was at most this old when it came.
	currentWithin = 5 * time.Minute
)

// idle moves time on while every input is caught up and has been for quiet.
func (c *clock) idle(quiet time.Duration, now record.Time, broker bool) {
	if quiet == 0 {
		c.idleFrom = unset
		return
	}
	if c.idleFrom == unset {
		current := now.Add(-quiet - currentWithin)
		from := c.trusted
		if c.trusted == unset || c.suspect >= current {
			from = max(from, c.suspect)
		}
		threshold := brokerIdle
		if c.timing.Idle != nil {
			threshold = *c.timing.Idle
		} else if !broker || from < current {
			return
		}
		if threshold == 0 || quiet < threshold {
			return
		}
		c.idleFrom = from
	}
	c.trusted = max(c.trusted, min(c.idleFrom.Add(quiet), now))
	c.latest = max(c.latest, c.trusted)
	c.follow(now)
}

// A timeReader takes records' times from a field.
type timeReader struct {
	record.TimeField
	maxAhead time.Duration
}

func newTimeReader(timing *component.Timing) timeReader {
	return timeReader{record.NewTimeField(timing.Field, timing.Format()), timing.MaxAhead}
}

func (t *timeReader) read(r *record.Record, now record.Time) (record.Time, *record.Fault) {
	at, err := t.Read(r)
	if err == nil && at <= now {
		return at, nil
	}
	if err != nil {
		return 0, record.Faultf(record.BadTime, "%s: %v", t.Field.Name(), err)
	}
	if at > now.Add(t.maxAhead) || at == record.EndOfTime {
		hint := "check the sender's clock, or raise `max_ahead`"
		if t.Format.Unit != "" {
			hint = "check that `unit` is " + string(t.Format.Unit) + ", or raise `max_ahead`"
		}
		return 0, record.Faultf(record.Future, "%s: %s is over %s ahead of the wall clock; %s", t.Field.Name(), t.Field.Get(r).Excerpt(), t.maxAhead, hint)
	}
	return at, nil
}
