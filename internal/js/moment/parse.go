package moment

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// readUTC is a quicker way for the two forms of ISO 8601 that most records have.
func readUTC(text string) (millis int64, ok bool) {
	if len(text) != len("2006-01-02T15:04:05Z") && len(text) != len("2006-01-02T15:04:05.000Z") || text[13] != ':' || text[len(text)-1] != 'Z' {
		return 0, false
	}
	t, err := time.Parse(time.RFC3339, text)
	return t.UnixMilli(), err == nil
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
