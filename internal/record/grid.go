package record

import "time"

// A Grid is the instants at which a zone's clock shows a multiple of Every, counted from 1970, plus Offset.
// It remembers what it last learnt of the zone, so each goroutine needs its own.
type Grid struct {
	Every, Offset time.Duration
	Zone          *time.Location

	// The clock is ahead of UTC by ahead throughout known.
	known Period
	ahead time.Duration
}

// After returns the first instant that is after t.
func (g *Grid) After(t Time) Time {
	g.learn(t)
	next := g.next(t)
	for next > g.known.End {
		change := g.known.End
		g.learn(change)
		next = g.next(change - 1)
	}
	return next
}

func (g *Grid) next(t Time) Time {
	shift := g.Offset - g.ahead
	return t.Add(-shift).Floor(g.Every).Add(g.Every).Add(shift)
}

func (g *Grid) learn(t Time) {
	if g.known.Holds(t) {
		return
	}
	local := t.UTC().In(g.Zone)
	_, seconds := local.Zone()
	g.known, g.ahead = Period{BeginningOfTime, EndOfTime}, time.Duration(seconds)*time.Second
	start, end := local.ZoneBounds()
	if !start.IsZero() {
		g.known.Start = TimeOf(start)
	}
	if !end.IsZero() {
		// Beyond a zone's listed changes, its bounds for the last day of a leap year end before that day.
		g.known.End = max(TimeOf(end), t.Add(time.Minute))
	}
}
