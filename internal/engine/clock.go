package engine

import (
	"encoding/binary"
	"slices"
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

// observe takes a record's time.
func (c *clock) observe(t, now record.Time) {
	c.latest = max(c.latest, t)
	c.trusted, c.suspect = max(c.trusted, min(c.suspect, t)), unset
	if c.trusted == unset || t > c.trusted.Add(c.timing.MaxJump) {
		c.suspect = t
	} else {
		c.trusted = max(c.trusted, t)
	}
	c.follow(now)
}

func (c *clock) follow(now record.Time) {
	if c.timing.Lateness != nil {
		c.watermark = max(c.watermark, min(c.trusted, now).Add(-*c.timing.Lateness))
	}
}

// observeSteady observes and stamps records, from the tick after tick, up to the
// first that has a fault or could be a jump, and counts them. Times that repeat
// or stray cannot be predicted, so it has no branch on them.
func (c *clock) observeSteady(records []*record.Record, tick int32, now record.Time, m *marks) (count int) {
	if c.suspect != unset || c.trusted == unset {
		return 0
	}
	limit, ceiling, lateness := c.trusted.Add(c.timing.MaxJump), unset, record.Time(0)
	if c.timing.Lateness != nil {
		if ceiling, lateness = now, record.Time(*c.timing.Lateness); min(c.trusted, now) < unset+lateness {
			return 0
		}
	}
	trusted, watermark, changes := c.trusted, c.watermark, len(m.changes)
	room := slices.Grow(m.changes, len(records))[:changes+len(records)]
	for _, r := range records {
		if r.Fault != nil || r.Time > limit {
			break
		}
		count++
		trusted = max(trusted, r.Time)
		moved := max(watermark, min(trusted, ceiling)-lateness)
		r.Tick, r.Watermark = tick+int32(count), moved
		room[changes] = mark{r.Tick, moved}
		if moved > watermark {
			changes++
		}
		watermark = moved
	}
	c.trusted, c.latest, c.watermark, m.changes = trusted, max(c.latest, trusted), watermark, room[:changes]
	return count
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
	c.trust(min(c.idleFrom.Add(quiet), now), now)
}

// trust moves time on without a record.
func (c *clock) trust(t, now record.Time) {
	c.trusted = max(c.trusted, t)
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
