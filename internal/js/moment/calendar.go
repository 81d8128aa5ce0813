package moment

import (
	"math"
	"strings"
	"time"

	"github.com/weir-stream/weir/internal/js/value"
)

// A unit is a span of time, or a part of a date that can be read and set.
type unit uint8

const (
	noUnit unit = iota
	years
	quarters
	months
	weeks
	isoWeeks
	days // as a part of a date, the day of the week
	dates
	daysOfYear
	weekdays
	isoWeekdays
	hours
	minutes
	seconds
	milliseconds
	weekYears
	isoWeekYears
)

// unitNames gives each unit's method, then its short name.
var unitNames = [...][2]string{
	years: {"year", "y"}, quarters: {"quarter", "Q"}, months: {"month", "M"}, weeks: {"week", "w"}, isoWeeks: {"isoWeek", "W"},
	days: {"day", "d"}, dates: {"date", "D"}, daysOfYear: {"dayOfYear", "DDD"}, weekdays: {"weekday", "e"}, isoWeekdays: {"isoWeekday", "E"},
	hours: {"hour", "h"}, minutes: {"minute", "m"}, seconds: {"second", "s"}, milliseconds: {"millisecond", "ms"},
	weekYears: {"weekYear", "gg"}, isoWeekYears: {"isoWeekYear", "GG"},
}

func unitNamed(name string) unit {
	for u := years; u <= isoWeekYears; u++ {
		if name == unitNames[u][1] {
			return u
		}
	}
	name = strings.TrimSuffix(strings.ToLower(name), "s")
	for u := years; u <= isoWeekYears; u++ {
		if len(name) == len(unitNames[u][0]) && strings.EqualFold(name, unitNames[u][0]) {
			return u
		}
	}
	return noUnit
}

var unitLengths = [isoWeekYears + 1]int64{
	weeks: week, isoWeeks: week, days: day, dates: day, hours: hour, minutes: minute, seconds: second, milliseconds: 1,
}

// modulo is never negative. b is positive.
func modulo(a, b int64) int64 {
	rest := a % b
	return rest + b&(rest>>63)
}

func dateMillis(year int, month time.Month, date int) int64 {
	return time.Date(year, month, date, 0, 0, 0, 0, time.UTC).UnixMilli()
}

func daysIn(year int, month time.Month) int {
	return time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day()
}

// englishWeek numbers weeks that start on Sunday, the first of which holds 1 January.
func englishWeek(t time.Time) (year, number int) {
	saturday := t.AddDate(0, 0, int(time.Saturday-t.Weekday()))
	return saturday.Year(), (saturday.YearDay() + 6) / 7
}

func (m *Moment) get(u unit) int {
	// The first day of 1970 was a Thursday.
	const sinceSunday, sinceMonday = 4 * day, 3 * day
	switch wall := m.Millis + m.Offset; u {
	case days, weekdays:
		return int(modulo(wall+sinceSunday, week) / day)
	case isoWeekdays:
		return int(modulo(wall+sinceMonday, week)/day) + 1
	case hours:
		return int(modulo(wall, day) / hour)
	case minutes:
		return int(modulo(wall, hour) / minute)
	case seconds:
		return int(modulo(wall, minute) / second)
	case milliseconds:
		return int(modulo(wall, second))
	}
	return partOfDate(m.wall(), u)
}

func partOfDate(t time.Time, u unit) int {
	switch u {
	case years:
		return t.Year()
	case quarters:
		return (int(t.Month()) + 2) / 3
	case months:
		return int(t.Month()) - 1
	case dates:
		return t.Day()
	case daysOfYear:
		return t.YearDay()
	}
	year, number := t.ISOWeek()
	if u == weeks || u == weekYears {
		year, number = englishWeek(t)
	}
	if u == weeks || u == isoWeeks {
		return number
	}
	return year
}

// set carries a value that is out of range into the next larger unit.
func (m *Moment) set(u unit, n int) {
	change := int64(n - m.get(u))
	switch u {
	case years:
		m.shift(12*change, 0, 0)
	case quarters:
		m.shift(3*change, 0, 0)
	case months:
		m.shift(change, 0, 0)
	case daysOfYear, weekdays, isoWeekdays:
		m.shift(0, change, 0)
	case minutes, seconds, milliseconds:
		m.shift(0, 0, change*unitLengths[u])
	default:
		m.setWall(m.Millis + m.Offset + change*unitLengths[u])
	}
}

// shift adds months, keeping within the month, and then days and milliseconds.
func (m *Moment) shift(byMonths, byDays, byMillis int64) {
	if byMonths == 0 && byDays == 0 {
		m.setInstant(m.Millis + byMillis)
		return
	}
	wall := m.Millis + m.Offset
	if byMonths != 0 {
		year, month, date := m.wall().Date()
		month += time.Month(byMonths)
		wall = dateMillis(year, month, min(date, daysIn(year, month))) + modulo(wall, day)
	}
	m.setWall(wall + byDays*day + byMillis)
}

// A span is a length of time in the three units that do not convert exactly.
type span struct{ months, days, millis float64 }

func (s *span) add(u unit, n float64) bool {
	switch u {
	case years:
		s.months += 12 * n
	case quarters:
		s.months += 3 * n
	case months:
		s.months += n
	case weeks, isoWeeks:
		s.days += 7 * n
	case days:
		s.days += n
	case hours, minutes, seconds, milliseconds:
		s.millis += n * float64(unitLengths[u])
	default:
		return false
	}
	return true
}

// monthsPerDay is the Gregorian calendar's average.
const monthsPerDay = 4800.0 / 146097

func (s *span) as(u unit) float64 {
	var one span
	one.add(u, 1)
	if one.months != 0 {
		return (s.months + (s.days+s.millis/day)*4800/146097) / one.months
	}
	inDays := s.days + math.Round(s.months/monthsPerDay)
	if one.days != 0 {
		return inDays/one.days + s.millis/(one.days*day)
	}
	return inDays*(day/one.millis) + s.millis/one.millis
}

func (m *Moment) add(s span, sign float64) {
	if !(math.Abs(s.months)*28*day+math.Abs(s.days)*day+math.Abs(s.millis) <= 2*value.Farthest) {
		m.Valid = false
		return
	}
	wall := float64(m.Millis + m.Offset)
	m.shift(int64(sign*math.Round(s.months)), int64(sign*math.Round(s.days)), int64(wall+sign*s.millis)-int64(wall))
}

// bounds returns the wall times at which the unit around m starts and the next one does.
func (m *Moment) bounds(u unit) (start, next int64) {
	wall := m.Millis + m.Offset
	switch u {
	case years, quarters, months:
		var one span
		one.add(u, 1)
		year, month, _ := m.wall().Date()
		month -= (month - 1) % time.Month(one.months)
		return dateMillis(year, month, 1), dateMillis(year, month+time.Month(one.months), 1)
	case weeks:
		start = wall - modulo(wall, day) - int64(m.get(weekdays))*day
	case isoWeeks:
		start = wall - modulo(wall, day) - int64(m.get(isoWeekdays)-1)*day
	default:
		start = wall - modulo(wall, unitLengths[u])
	}
	return start, start + unitLengths[u]
}

func (m *Moment) startOf(u unit) {
	start, _ := m.bounds(u)
	m.setWall(start)
}

func (m *Moment) endOf(u unit) {
	_, next := m.bounds(u)
	m.setWall(next - 1)
}

// compare orders the unit around m against an instant.
func (m *Moment) compare(other int64, u unit) int {
	first, last := *m, *m
	if u != milliseconds {
		first.startOf(u)
		last.endOf(u)
	}
	switch {
	case last.Millis < other:
		return -1
	case first.Millis > other:
		return 1
	}
	return 0
}

func (m *Moment) diff(other Moment, u unit) float64 {
	other = other.shownAs(m)
	switch elapsed := m.Millis - other.Millis; u {
	case years:
		return monthsBetween(m, &other) / 12
	case quarters:
		return monthsBetween(m, &other) / 3
	case months:
		return monthsBetween(m, &other)
	case days, weeks:
		return float64(elapsed+m.Offset-other.Offset) / float64(unitLengths[u])
	default:
		return float64(elapsed) / float64(unitLengths[u])
	}
}

// monthsBetween counts whole months from whichever is later in its month, and
// then the share of the month in which the other falls.
func monthsBetween(a, b *Moment) float64 {
	if a.get(dates) < b.get(dates) {
		return -monthsBetween(b, a)
	}
	after := func(n int) int64 {
		moved := *a
		moved.shift(int64(n), 0, 0)
		return moved.Millis
	}
	whole := 12*(b.get(years)-a.get(years)) + b.get(months) - a.get(months)
	anchor := after(whole)
	length := after(whole+1) - anchor
	if b.Millis < anchor {
		length = anchor - after(whole-1)
	}
	return -(float64(whole) + float64(b.Millis-anchor)/float64(length))
}
