package record

import (
	"bytes"
	"errors"
	"strings"
	"time"
)

var (
	errNotTime   = errors.New("is not a time that Weir recognises; give its `layout`, such as %Y-%m-%d %H:%M:%S")
	errNoSuchDay = errors.New("is not a date on the calendar")
	errDayOrder  = errors.New("could be day first or month first; give its `layout`, such as %d/%m/%Y or %m/%d/%Y")
	errShortYear = errors.New("has a two-digit year; give its `layout`, such as %d/%m/%y")
	errNoYear    = errors.New(`has no year; add one with set, as in "2024-" + at, before a time step whose layout starts with %Y-`)
)

// parseText reads a date, then optionally a time of day, then optionally a zone. The year may come last, as C writes it.
func (f TimeFormat) parseText(text []byte) (Time, error) {
	c := timeCursor{text: bytes.TrimSpace(text)}
	year, month, day, err := c.date()
	yearIsLast := err != nil && errors.Is(err, errNoYear)
	if err != nil && !yearIsLast {
		return 0, err
	}
	seconds, nanos, ok := c.timeOfDay()
	offset, zoned := c.offset()
	name := c.zoneName()
	if yearIsLast {
		var digits int
		if year, digits = c.number(4); digits != 4 {
			return 0, errNoYear
		}
		c.skipSpaces()
		if !zoned && name == "" {
			offset, zoned = c.offset()
			name = c.zoneName()
		}
	}
	if !ok || c.i < len(c.text) {
		return 0, errNotTime
	}
	midnight := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if month < 1 || month > 12 || day < 1 || day > 28 && midnight.Day() != day {
		return 0, errNoSuchDay
	}
	seconds += midnight.Unix()
	switch {
	case zoned:
		return unixTime(seconds-offset, nanos), nil
	case name != "":
		return f.fromNamedClock(seconds, nanos, name)
	}
	return f.fromWallClock(seconds, nanos)
}

type timeCursor struct {
	text []byte
	i    int
}

func (c *timeCursor) peek() byte {
	if c.i < len(c.text) {
		return c.text[c.i]
	}
	return 0
}

func (c *timeCursor) skip(b byte) bool {
	if c.peek() != b {
		return false
	}
	c.i++
	return true
}

// number reads up to limit digits.
func (c *timeCursor) number(limit int) (n, digits int) {
	for ; digits < limit && c.peek()-'0' < 10; digits++ {
		n = n*10 + int(c.text[c.i]-'0')
		c.i++
	}
	return n, digits
}

// word reads letters, in lower case.
func (c *timeCursor) word() string {
	start := c.i
	for c.peek()|0x20-'a' < 26 {
		c.i++
	}
	return strings.ToLower(string(c.text[start:c.i]))
}

// gap skips what separates the parts of a date and returns its first byte.
func (c *timeCursor) gap() byte {
	first := c.peek()
	for b := first; b == '-' || b == '/' || b == '.' || b == ' ' || b == ','; b = c.peek() {
		c.i++
	}
	return first
}

// datePart reads a number, or a month's name, for which digits is 0.
func (c *timeCursor) datePart() (n, digits int) {
	if n, digits = c.number(8); digits > 0 {
		if c.peek() >= 'a' && c.i+1 < len(c.text) && strings.Contains("st nd rd th", string(c.text[c.i:c.i+2])) {
			c.i += 2
		}
		return n, digits
	}
	word := c.word()
	for month := time.January; month <= time.December && len(word) >= 3; month++ {
		if strings.HasPrefix(strings.ToLower(month.String()), word) {
			return int(month), 0
		}
	}
	return 0, -1
}

func (c *timeCursor) skipWeekday() {
	if c.peek() < 'A' {
		return
	}
	word := c.word()
	for day := time.Sunday; day <= time.Saturday && len(word) >= 3; day++ {
		if strings.HasPrefix(strings.ToLower(day.String()), word) {
			c.gap()
			return
		}
	}
	c.i = 0
}

// date returns errNoYear, with the month and day, if a time of day follows those.
func (c *timeCursor) date() (year, month, day int, err error) {
	c.skipWeekday()
	first, firstDigits := c.datePart()
	if firstDigits == 8 && c.peek() == 'T' {
		return first / 10000, first / 100 % 100, first % 100, nil
	}
	separator := c.gap()
	second, secondDigits := c.datePart()
	afterSecond := c.i
	c.gap()
	third, thirdDigits := c.number(4)
	clockFollows := thirdDigits <= 2 && c.peek() == ':' && min(firstDigits, secondDigits) == 0 && firstDigits <= 2
	switch {
	case firstDigits < 0 || secondDigits < 0 || secondDigits > 2 || thirdDigits == 0 || firstDigits+secondDigits == 0:
		return 0, 0, 0, errNotTime
	case clockFollows && firstDigits == 0:
		c.i = afterSecond
		return 0, first, second, errNoYear
	case clockFollows:
		c.i = afterSecond
		return 0, second, first, errNoYear
	case firstDigits == 4 && thirdDigits <= 2:
		return first, second, third, nil
	case firstDigits > 2:
		return 0, 0, 0, errNotTime
	case thirdDigits != 4:
		return 0, 0, 0, errShortYear
	case firstDigits == 0:
		return third, first, second, nil
	case secondDigits == 0 || separator == '.' || first > 12 || first == second:
		return third, second, first, nil
	case second > 12:
		return third, first, second, nil
	}
	return 0, 0, 0, errDayOrder
}

func (c *timeCursor) timeOfDay() (seconds, nanos int64, ok bool) {
	if !c.skip('T') && !c.skip('t') && !c.skip('_') && !c.skip(':') {
		c.skip(',')
		if !c.skip(' ') {
			return 0, 0, true
		}
		c.skipSpaces()
	}
	hour, hourDigits := c.number(2)
	colon := c.skip(':')
	minute, minuteDigits := c.number(2)
	second, secondDigits := 0, 2
	if !colon || c.skip(':') {
		second, secondDigits = c.number(2)
		if c.skip('.') || c.skip(',') {
			fraction, digits := c.number(9)
			nanos = int64(fraction) * int64(powersOfTen[9-digits])
			c.number(len(c.text))
		}
	}
	c.skipSpaces()
	if letter := c.peek() | 0x20; (letter == 'a' || letter == 'p') && c.i+1 < len(c.text) && c.text[c.i+1]|0x20 == 'm' {
		if word := c.word(); len(word) > 2 || hour > 12 {
			return 0, 0, false
		}
		hour %= 12
		if letter == 'p' {
			hour += 12
		}
		c.skipSpaces()
	}
	seconds = int64(hour*3600 + minute*60 + second)
	wellFormed := hourDigits > 0 && minuteDigits == 2 && secondDigits == 2
	// 24:00 ends a day in meter data, and second 60 is a leap second.
	return seconds, nanos, wellFormed && minute < 60 && second <= 60 && (hour < 24 || seconds == 24*3600 && nanos == 0)
}

// skipSpaces also skips the narrow space that recent locales put before AM and PM.
func (c *timeCursor) skipSpaces() {
	if c.peek() == ' ' || c.peek() > 0x7f {
		c.i = len(c.text) - len(bytes.TrimLeft(c.text[c.i:], " \u00a0\u202f"))
	}
}

// offset reads Z, UTC, GMT or an offset in seconds. What it cannot read it leaves.
func (c *timeCursor) offset() (seconds int64, zoned bool) {
	if c.skip('Z') || c.skip('z') {
		return 0, true
	}
	if start := c.i; c.peek() >= 'A' {
		if word := c.word(); word != "utc" && word != "gmt" {
			c.i = start
			return 0, false
		}
		zoned = true
	}
	start, sign := c.i, int64(1)
	if c.skip('-') {
		sign = -1
	} else if !c.skip('+') {
		return 0, zoned
	}
	hours, digits := c.number(2)
	c.skip(':')
	minutes, minuteDigits := c.number(2)
	if digits == 0 || minuteDigits == 1 || hours > 23 || minutes > 59 {
		c.i = start
	}
	return sign * int64(hours*3600+minutes*60), true
}

// zoneName reads an abbreviation such as CEST or (CET), if one is next, and the space around it.
func (c *timeCursor) zoneName() string {
	if c.i == len(c.text) {
		return ""
	}
	c.skipSpaces()
	before := c.i
	bracketed := c.skip('(')
	start := c.i
	for c.peek()-'A' < 26 {
		c.i++
	}
	name := string(c.text[start:c.i])
	if len(name) < 3 || len(name) > 5 || bracketed && !c.skip(')') {
		c.i = before
		return ""
	}
	c.skipSpaces()
	return name
}
