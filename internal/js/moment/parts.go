package moment

import "time"

// parts are what text, an array or an object said about a time.
type parts struct {
	values [isoWeekYears + 1]int
	given  uint32

	offset    int64
	hasOffset bool
	// instant is set by a token that gives the whole time.
	instant *float64
	// meridiem is 'a' or 'p', and twelveHour says that the hour was read by h.
	meridiem   byte
	twelveHour bool
}

func (p *parts) put(u unit, n int) { p.values[u], p.given = n, p.given|1<<u }
func (p *parts) has(u unit) bool   { return p.given&(1<<u) != 0 }

func (p *parts) or(u unit, otherwise int) int {
	if p.has(u) {
		return p.values[u]
	}
	return otherwise
}

// resolve makes a local moment, taking from today what is missing at the large end.
func (p *parts) resolve(now func() int64) Moment {
	if p.instant != nil {
		return at(*p.instant)
	}
	var today time.Time
	if !p.has(years) || !p.has(months) && !p.has(dates) {
		today = time.UnixMilli(now()).UTC()
	}
	date, ok := p.date(today)
	h, m, s, ms := int64(p.values[hours]), int64(p.values[minutes]), int64(p.values[seconds]), int64(p.values[milliseconds])
	switch {
	case p.meridiem == 'p' && h < 12:
		h += 12
	case p.meridiem == 'a' && h == 12:
		h = 0
	}
	clock := h*hour + m*minute + s*second + ms
	if !ok || min(h, m, s, ms) < 0 || clock > day || m > 59 || s > 59 || ms > 999 {
		return Moment{}
	}
	return at(float64(date + clock - p.offset))
}

func (p *parts) date(today time.Time) (millis int64, ok bool) {
	year := p.or(years, today.Year())
	const weekParts = 1<<weeks | 1<<isoWeeks | 1<<weekYears | 1<<isoWeekYears | 1<<days | 1<<weekdays | 1<<isoWeekdays
	switch {
	case p.has(daysOfYear):
		millis = dateMillis(year, 1, p.values[daysOfYear])
		return millis, time.UnixMilli(millis).UTC().Year() == year
	case p.given&weekParts != 0 && !p.has(months) && !p.has(dates):
		return p.weekDate(today)
	}
	month, date := p.values[months], p.or(dates, 1)
	if !p.has(years) && !p.has(months) {
		month, date = int(today.Month())-1, p.or(dates, today.Day())
	}
	millis = dateMillis(year, time.Month(month+1), date)
	t := time.UnixMilli(millis).UTC()
	return millis, int(t.Month()) == month+1 && t.Day() == date && p.or(days, int(t.Weekday())) == int(t.Weekday())
}

func (p *parts) weekDate(today time.Time) (millis int64, ok bool) {
	if p.has(isoWeeks) || p.has(isoWeekYears) || p.has(isoWeekdays) {
		year, _ := today.ISOWeek()
		year = p.or(isoWeekYears, p.or(years, year))
		m := at(float64(dateMillis(year, 1, 4)))
		m.set(isoWeekdays, p.or(isoWeekdays, 1))
		m.set(isoWeeks, p.or(isoWeeks, 1))
		return m.Millis, m.get(isoWeekYears) == year && m.get(isoWeekdays) == p.or(isoWeekdays, 1)
	}
	year, number := englishWeek(today)
	year, weekday := p.or(weekYears, p.or(years, year)), p.or(days, p.values[weekdays])
	m := at(float64(dateMillis(year, 1, 1)))
	m.set(weekdays, weekday)
	m.set(weeks, p.or(weeks, number))
	return m.Millis, m.get(weekYears) == year && weekday <= 6
}
