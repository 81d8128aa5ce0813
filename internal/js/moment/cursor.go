package moment

import "strings"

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
	rest.skip(":")
	if rest.digits() >= 2 {
		offset += int64(rest.number(2)) * minute
		*c = rest
	}
	if negative {
		return -offset, true
	}
	return offset, true
}
