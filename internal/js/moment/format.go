package moment

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// A token is a part of a layout: a letter repeated, or literal text.
type token struct {
	letter byte
	// shown is letter, or a shortcut for the whole token.
	shown   byte
	width   int
	ordinal bool
	literal string
}

var tokenPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)\[[^\[]*\]|\\?(?:LTS|LT|L{1,4}|l{1,4}|(?:M|D|DDD|d|w|W|Q)o|M{1,4}|D{1,4}|d{1,4}|Y{4,6}|YY?|y{1,4}|` +
		`gggg|gg|GGGG|GG|ww?|WW?|hh?|HH?|kk?|mm?|ss?|S{1,9}|zz?|ZZ?|.)`)
})

var englishLayouts = map[string]string{
	"LT": "h:mm A", "LTS": "h:mm:ss A", "L": "MM/DD/YYYY", "l": "M/D/YYYY", "LL": "MMMM D, YYYY", "ll": "MMM D, YYYY",
	"LLL": "MMMM D, YYYY h:mm A", "lll": "MMM D, YYYY h:mm A", "LLLL": "dddd, MMMM D, YYYY h:mm A", "llll": "ddd, MMM D, YYYY h:mm A",
}

func tokenise(layout string) []token {
	var tokens []token
	for _, text := range tokenPattern().FindAllString(layout, -1) {
		switch letter := text[0]; {
		case englishLayouts[text] != "":
			tokens = append(tokens, tokenise(englishLayouts[text])...)
		case letter == '[' && len(text) > 1:
			tokens = append(tokens, token{literal: text[1 : len(text)-1]})
		case strings.IndexByte("MDdYywWQhHkmsSzZeEaAxXN", letter) >= 0 || (letter == 'g' || letter == 'G') && len(text) > 1:
			letters, ordinal := strings.CutSuffix(text, "o")
			tokens = append(tokens, token{letter: letter, shown: cmp.Or(shortcuts[text], letter), width: len(letters), ordinal: ordinal})
		default:
			tokens = append(tokens, token{literal: strings.ReplaceAll(text, `\`, "")})
		}
	}
	return tokens
}

var tokenUnits = [128]unit{
	'Y': years, 'y': years, 'Q': quarters, 'M': months, 'w': weeks, 'W': isoWeeks, 'D': dates, 'd': days, 'e': weekdays, 'E': isoWeekdays,
	'H': hours, 'h': hours, 'k': hours, 'a': hours, 'A': hours, 'm': minutes, 's': seconds, 'S': milliseconds, 'g': weekYears, 'G': isoWeekYears,
}

// The commonest tokens have letters of their own for formatting, so that they share one calculation.
const (
	fullYear = iota + 1
	paddedMonth
	paddedDate
)

var shortcuts = map[string]byte{"YYYY": fullYear, "MM": paddedMonth, "DD": paddedDate}

func (m *Moment) appendFormatted(dst []byte, tokens []token) []byte {
	year, month, date := m.wall().Date()
	for i := range tokens {
		switch t := &tokens[i]; t.shown {
		case 0:
			dst = append(dst, t.literal...)
		case fullYear:
			dst = appendPadded(dst, year, 4)
		case paddedMonth:
			dst = appendPadded(dst, int(month), 2)
		case paddedDate:
			dst = appendPadded(dst, date, 2)
		case 'X':
			dst = strconv.AppendInt(dst, m.unix(), 10)
		case 'x':
			dst = strconv.AppendInt(dst, m.Millis, 10)
		case 'z':
			dst = append(dst, m.abbreviation(t.width == 2)...)
		case 'Z':
			dst = appendOffset(dst, m.Offset, t.width == 1)
		default:
			dst = m.appendPart(dst, t)
		}
	}
	return dst
}

func (m *Moment) appendPart(dst []byte, t *token) []byte {
	u, width := tokenUnits[t.letter], t.width
	if u == dates && width > 2 {
		u, width = daysOfYear, 2*width-5
	}
	n := m.get(u)
	switch t.letter {
	case 'M':
		n++
		if width > 2 {
			return append(dst, shorten(time.Month(n).String(), width)...)
		}
	case 'd':
		if width > 1 {
			return append(dst, shorten(time.Weekday(n).String(), width)...)
		}
	case 'Y', 'g', 'G':
		switch {
		case width == 2:
			n %= 100
		case width == 6 && n >= 0 || width == 1 && n > 9999:
			dst = append(dst, '+')
		case width == 1:
			width = 4
		}
	case 'h':
		n = (n+11)%12 + 1
	case 'k':
		n = (n+23)%24 + 1
	case 'a':
		return append(dst, "ap"[n/12], 'm')
	case 'A':
		return append(dst, "AP"[n/12], 'M')
	case 'S':
		return append(appendPadded(dst, n, 3), "000000"...)[:len(dst)+width]
	}
	dst = appendPadded(dst, n, width)
	if t.ordinal {
		dst = append(dst, ordinalSuffix(n)...)
	}
	return dst
}

// shorten gives a name in full for a token of four letters.
func shorten(name string, width int) string {
	if width == 4 {
		return name
	}
	return name[:width]
}

func ordinalSuffix(n int) string {
	if n%10 > 3 || n%100/10 == 1 {
		return "th"
	}
	return [...]string{"th", "st", "nd", "rd"}[n%10]
}

func appendPadded(dst []byte, n, width int) []byte {
	switch {
	case width == 2 && uint(n) < 100:
		return append(dst, byte('0'+n/10), byte('0'+n%10))
	case width == 4 && uint(n) < 10_000:
		return appendPadded(appendPadded(dst, n/100, 2), n%100, 2)
	case n < 0:
		dst, n = append(dst, '-'), -n
	}
	for bound := 10; width > 1; bound, width = bound*10, width-1 {
		if n < bound {
			dst = append(dst, '0')
		}
	}
	return strconv.AppendInt(dst, int64(n), 10)
}

func appendOffset(dst []byte, offset int64, colon bool) []byte {
	sign := byte('+')
	if offset < 0 {
		sign, offset = '-', -offset
	}
	dst = appendPadded(append(dst, sign), int(offset/hour), 2)
	if colon {
		dst = append(dst, ':')
	}
	return appendPadded(dst, int(offset%hour/minute), 2)
}

func (m *Moment) unix() int64 { return (m.Millis - modulo(m.Millis, second)) / second }

func (m *Moment) abbreviation(long bool) string {
	switch {
	case m.Zone != nil:
		name, _ := time.UnixMilli(m.Millis).In(m.Zone).Zone()
		return name
	case !m.Fixed:
		return ""
	case long:
		return "Coordinated Universal Time"
	}
	return "UTC"
}
