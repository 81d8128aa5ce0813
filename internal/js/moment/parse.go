package moment

import (
	"math"
	"strconv"
	"strings"
	"time"
)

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
func (p *parts) resolve(now int64) Moment {
	if p.instant != nil {
		return at(*p.instant)
	}
	date, ok := p.date(time.UnixMilli(now).UTC())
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
		return m.millis, m.get(isoWeekYears) == year && m.get(isoWeekdays) == p.or(isoWeekdays, 1)
	}
	year, number := englishWeek(today)
	year, weekday := p.or(weekYears, p.or(years, year)), p.or(days, p.values[weekdays])
	m := at(float64(dateMillis(year, 1, 1)))
	m.set(weekdays, weekday)
	m.set(weeks, p.or(weeks, number))
	return m.millis, m.get(weekYears) == year && weekday <= 6
}

// A cursor is text that is being read.
type cursor string

func (c *cursor) skip(prefix string) bool {
	rest, ok := strings.CutPrefix(string(*c), prefix)
	*c = cursor(rest)
	return ok
}

func (c cursor) digits() int {
	n := 0
	for n < len(c) && c[n]-'0' < 10 {
		n++
	}
	return n
}

// number takes width digits, which must be there.
func (c *cursor) number(width int) (n int) {
	for _, digit := range []byte((*c)[:width]) {
		n = n*10 + int(digit-'0')
	}
	*c = (*c)[width:]
	return n
}

// fraction takes width digits as the milliseconds of a second.
func (c *cursor) fraction(width int) int {
	n := c.number(min(width, 3))
	*c = (*c)[max(width-3, 0):]
	return n * [...]int{0, 100, 10, 1}[min(width, 3)]
}

// offset takes Z, +01, +0100 or +01:00.
func (c *cursor) offset() (offset int64, ok bool) {
	if c.skip("Z") || c.skip("z") {
		return 0, true
	}
	if len(*c) < 3 || (*c)[0] != '+' && (*c)[0] != '-' || (*c)[1:].digits() < 2 {
		return 0, false
	}
	negative := (*c)[0] == '-'
	*c = (*c)[1:]
	offset = int64(c.number(2)) * hour
	rest := *c
	if rest.skip(":"); rest.digits() >= 2 {
		offset += int64(rest.number(2)) * minute
		*c = rest
	}
	if negative {
		return -offset, true
	}
	return offset, true
}

// readISO reports whether text has one of the forms of ISO 8601.
func (p *parts) readISO(text string) bool {
	c := cursor(strings.TrimLeft(text, " \t"))
	switch {
	case c.digits() >= 4:
		p.put(years, c.number(4))
	case len(c) > 6 && c[1:].digits() >= 6 && c.skip("+"):
		p.put(years, c.number(6))
	case len(c) > 6 && c[1:].digits() >= 6 && c.skip("-"):
		p.put(years, -c.number(6))
	default:
		return false
	}
	separator, dash := "", ""
	if c.skip("-") {
		separator, dash = ":", "-"
	}
	whole := true
	switch n := c.digits(); {
	case n == 0 && c.skip("W") && c.digits() >= 2:
		p.put(isoWeeks, c.number(2))
		if whole = c.skip(dash) && c.digits() == 1; whole {
			p.put(isoWeekdays, c.number(1))
		}
	case n == 3:
		p.put(daysOfYear, c.number(3))
	case n == 2 || n == 4 && dash == "":
		p.put(months, c.number(2)-1)
		if whole = c.skip(dash) && c.digits() == 2; whole {
			p.put(dates, c.number(2))
		}
	default:
		return c == "" && dash == ""
	}
	return c == "" || whole && (c.skip("T") || c.skip(" ")) && p.readISOClock(c, separator)
}

func (p *parts) readISOClock(c cursor, separator string) bool {
	for u := hours; u <= seconds; u++ {
		rest := c
		if u != hours && !rest.skip(separator) || rest.digits() < 2 {
			break
		}
		p.put(u, rest.number(2))
		c = rest
	}
	if p.has(seconds) && len(c) > 1 && c[1:].digits() > 0 && (c.skip(".") || c.skip(",")) {
		p.put(milliseconds, c.fraction(c.digits()))
	}
	if c.skip(" Z") {
		p.hasOffset = true
	} else {
		p.offset, p.hasOffset = c.offset()
	}
	return c == "" && p.has(hours)
}

// read matches text to a layout, looking ahead for each token unless strict.
// misfit counts the characters and tokens that were left over.
func (p *parts) read(text string, tokens []token, strict bool) (misfit int, ok bool) {
	const tokenMisfit = 10
	c := cursor(text)
	for _, t := range tokens {
		skipped := -1
		for start := 0; start <= len(c) && skipped < 0 && (start == 0 || !strict); start++ {
			if rest := c[start:]; p.readToken(&rest, t, strict) {
				c, skipped = rest, start
			}
		}
		switch {
		case skipped >= 0:
			misfit, ok = misfit+skipped, ok || t.letter != 0
		case t.letter != 0 || strict:
			misfit += tokenMisfit
		}
	}
	misfit += len(c)
	return misfit, ok && (!strict || misfit == 0 && (!p.twelveHour || p.values[hours] <= 12))
}

func (p *parts) readToken(c *cursor, t token, strict bool) bool {
	switch {
	case t.letter == 0:
		return c.skip(t.literal)
	case t.letter == 'Z':
		offset, ok := c.offset()
		if ok {
			p.offset, p.hasOffset = offset, true
		}
		return ok
	case t.letter == 'X' || t.letter == 'x':
		return p.readInstant(c, t.letter == 'X')
	case t.letter == 'a' || t.letter == 'A':
		if *c == "" || (*c)[0]|0x20 != 'a' && (*c)[0]|0x20 != 'p' {
			return false
		}
		p.meridiem, *c = (*c)[0]|0x20, (*c)[1:]
		c.skip(".")
		_ = c.skip("m") || c.skip("M")
		c.skip(".")
		return true
	case t.letter == 'M' && t.width > 2:
		return p.readName(c, months, 12, t.width, strict, func(n int) string { return time.Month(n + 1).String() })
	case t.letter == 'd' && t.width > 1:
		return p.readName(c, days, 7, t.width, strict, func(n int) string { return time.Weekday(n).String() })
	}
	return tokenUnits[t.letter] != noUnit && p.readNumber(c, t, strict)
}

func (p *parts) readInstant(c *cursor, inSeconds bool) bool {
	rest := *c
	_ = rest.skip("-") || rest.skip("+")
	if rest = rest[rest.digits():]; inSeconds && len(rest) > 1 && rest[1:].digits() > 0 && rest.skip(".") {
		rest = rest[min(rest.digits(), 3):]
	}
	n, err := strconv.ParseFloat(string((*c)[:len(*c)-len(rest)]), 64)
	if err != nil {
		return false
	}
	if inSeconds {
		n = math.Trunc(n * second)
	}
	p.instant, *c = &n, rest
	return true
}

func (p *parts) readName(c *cursor, u unit, count, width int, strict bool, nameOf func(int) string) bool {
	for _, tried := range []int{4, 3, 2} {
		for n := range count {
			name := shorten(nameOf(n), tried)
			if (tried == width || !strict && (tried > 2 || u == days)) && len(*c) >= len(name) && strings.EqualFold(string((*c)[:len(name)]), name) {
				p.put(u, n)
				*c = (*c)[len(name):]
				return true
			}
		}
	}
	return false
}

func (p *parts) readNumber(c *cursor, t token, strict bool) bool {
	u, least, most := tokenUnits[t.letter], t.width, max(t.width, 2)
	switch {
	case u == dates && t.width > 2:
		u, least, most = daysOfYear, 2*t.width-5, 3
	case u == milliseconds && (strict && t.width <= 3):
		most = t.width
	case u == milliseconds && t.width <= 3:
		most = 3
	case u == milliseconds:
		least, most = 1, math.MaxInt
	case u == quarters:
		most = 1
	case u == years && t.width == 1:
		most = 6
	}
	width := min(c.digits(), most)
	if width == 0 || strict && (width < least || t.width == 1 && width == 2 && (*c)[0] == '0') {
		return false
	}
	if u == milliseconds {
		p.put(u, c.fraction(width))
		return true
	}
	n := c.number(width)
	switch {
	case u == quarters:
		u, n = months, 3*(n-1)
	case u == months:
		n--
	case t.letter == 'h':
		p.twelveHour = true
	case t.letter == 'k':
		n %= 24
	case (u == years || u >= weekYears) && (t.width == 2 || t.width == 4 && width == 2):
		n = (n+31)%100 + 1969
	}
	p.put(u, n)
	return !t.ordinal || c.skip("st") || c.skip("nd") || c.skip("rd") || c.skip("th") || !strict
}
