package record

import "time"

// A Calendar cuts time into the days, weeks, months or years of a zone's clock.
type Calendar struct {
	// Every is one of CalendarUnits. Weeks start on Monday.
	Every string
	Zone  *time.Location
	// Offset shifts the bounds along the local clock. It is shorter than a period.
	Offset time.Duration
	// Day is that of the month on which months and years start, and Month that on which years do.
	// Zero is the first, and a day that a month lacks is its last.
	Day   int
	Month time.Month
}

// CalendarUnits lists the lengths that a calendar's periods may have.
var CalendarUnits = []string{"day", "week", "month", "year"}

// A Period runs from Start to just before End.
type Period struct{ Start, End Time }

// Holds reports whether t is in the period.
func (p Period) Holds(t Time) bool { return p.Start <= t && t < p.End }

// Around returns the period that holds t.
func (c Calendar) Around(t Time) Period {
	// The local date finds the period to within one, whatever the offset and the clock's changes.
	date := t.UTC().In(c.Zone)
	bound := func(n int) Time {
		return TimeOf(firstShowing(c.periodStart(date, n).Add(c.Offset), c.Zone))
	}
	const reach = 2
	n := -reach
	for n < reach && bound(n+1) <= t {
		n++
	}
	return Period{bound(n), bound(n + 1)}
}

// periodStart returns what the clock shows, as a time in UTC, at the start of the nth period from date's.
func (c Calendar) periodStart(date time.Time, n int) time.Time {
	y, m, d := date.Date()
	switch c.Every {
	case "day":
		d += n
	case "week":
		d += 7*n - (int(date.Weekday())+6)%7
	case "month":
		m += time.Month(n)
		d = c.dayIn(y, m)
	default:
		y, m = y+n, max(c.Month, time.January)
		d = c.dayIn(y, m)
	}
	return time.Date(y, m, d, 0, 0, 0, 0, time.UTC)
}

func (c Calendar) dayIn(year int, month time.Month) int {
	last := time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day()
	return min(max(c.Day, 1), last)
}

// firstShowing returns the first instant at which a zone's clock shows wall or
// later. time.Date leaves open what it gives for a time that is skipped or repeated.
func firstShowing(wall time.Time, zone *time.Location) time.Time {
	for from := wall.Add(-25 * time.Hour).In(zone); ; {
		_, offset := from.Zone()
		_, until := from.ZoneBounds()
		switch t := wall.Add(-time.Duration(offset) * time.Second); {
		case t.Before(from):
			return from
		case !until.After(from) || t.Before(until):
			return t
		}
		from = until
	}
}
