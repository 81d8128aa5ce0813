package record

import (
	"fmt"
	"unicode/utf8"
	"unsafe"
)

// The methods here validate any JSON value. Each returns where the value ends,
// or -1 after noting the problem.

const tooDeep = "nested too deeply"

func (s *Scanner) fail(at int, problem string) int {
	s.problem, s.problemAt = problem, at
	return -1
}

// Fault explains why the last scan of text failed.
func (s *Scanner) Fault(text []byte) *Fault {
	fault := &Fault{Reason: Malformed, Unparsed: true}
	switch {
	case s.problem == tooDeep:
		fault.Reason, fault.Detail = TooLarge, fmt.Sprintf("the record is nested over %d levels deep; flatten it", MaxDepth)
	case s.problemAt >= len(text):
		fault.Detail = "invalid JSON: the record ends too soon"
	default:
		fault.Detail = fmt.Sprintf("invalid JSON at column %d: %s", utf8.RuneCount(text[:s.problemAt])+1, s.problem)
	}
	return fault
}

// Trailing notes unexpected text after an object that ended at i, for Fault.
func (s *Scanner) Trailing(i int) { s.fail(i, "more text follows the object") }

func (s *Scanner) skipSpace(p unsafe.Pointer, i int) int {
	for {
		c := byteAt(p, i)
		if c > ' ' || c != ' ' && c != '\t' && c != '\r' && (c != '\n' || s.lines) {
			return i
		}
		i++
	}
}

// value scans the value at or after i, inside depth containers.
func (s *Scanner) value(p unsafe.Pointer, i, depth int) (Span, int) {
	i = s.skipSpace(p, i)
	var end int
	var form Form
	switch byteAt(p, i) {
	case '"':
		return s.text(p, i+1)
	case '{':
		end, form = s.container(p, i+1, depth+1, '}'), formObject
	case '[':
		end, form = s.container(p, i+1, depth+1, ']'), formArray
	case 'n', 't', 'f':
		if span, end := literalAt(p, i); span != 0 {
			return span, end
		}
		return 0, s.fail(i, "expected a value")
	default:
		end, form = s.number(p, i), FormNumber
	}
	return NewSpan(i, end, form), end
}

// literalAt returns the span of the null, true or false at i and where it ends, or no span.
func literalAt(p unsafe.Pointer, i int) (Span, int) {
	switch text := unsafe.String((*byte)(unsafe.Add(p, i)), len("false")); {
	case text[:4] == "null":
		return NewSpan(i, i+4, FormNull), i + 4
	case text[:4] == "true":
		return NewSpan(i, i+4, formTrue), i + 4
	case text == "false":
		return NewSpan(i, i+5, formFalse), i + 5
	}
	return 0, 0
}

// plainNumberEnd scans a number up to its exponent, or returns 0.
func plainNumberEnd(p unsafe.Pointer, i int) int {
	if byteAt(p, i) == '-' {
		i++
	}
	switch c := byteAt(p, i); {
	case c == '0' && byteAt(p, i+1)-'0' >= 10:
		i++
	case c-'1' < 9:
		i = skipDigits(p, i)
	default:
		return 0
	}
	if byteAt(p, i) != '.' {
		return i
	}
	if byteAt(p, i+1)-'0' >= 10 {
		return 0
	}
	return skipDigits(p, i+1)
}

func (s *Scanner) number(p unsafe.Pointer, start int) int {
	i := plainNumberEnd(p, start)
	if i == 0 {
		return s.fail(start, "expected a value")
	}
	if byteAt(p, i)|0x20 != 'e' {
		return i
	}
	if c := byteAt(p, i+1); c == '+' || c == '-' {
		i++
	}
	if end := skipDigits(p, i+1); end > i+1 {
		return end
	}
	return s.fail(i+1, "expected a digit")
}

// text scans the string whose inside begins at start.
func (s *Scanner) text(p unsafe.Pointer, start int) (Span, int) {
	form := FormPlain
	for i := start; ; {
		i = skipPlain(p, i)
		ahead := (*[6]byte)(unsafe.Add(p, i))
		switch c := ahead[0]; {
		case c == '"':
			return NewSpan(start, i, form), i + 1
		case c >= utf8.RuneSelf:
			_, size := utf8.DecodeRune(ahead[:])
			if size == 1 {
				return 0, s.fail(i, "the text is not UTF-8; name its `encoding`")
			}
			i += size
		case c != '\\':
			return 0, s.fail(i, "a control character in a string must be escaped")
		case unescaped[ahead[1]] != 0:
			i, form = i+2, FormEscaped
		case ahead[1] == 'u' && hexRune(ahead[2:]) >= 0:
			i, form = i+6, FormEscaped
		default:
			return 0, s.fail(i, "unknown escape")
		}
	}
}

// name scans a member's name and its colon.
func (s *Scanner) name(p unsafe.Pointer, i int) (Span, int) {
	if byteAt(p, i) != '"' {
		return 0, s.fail(i, "expected a name in double quotes")
	}
	name, i := s.text(p, i+1)
	if i < 0 {
		return 0, -1
	}
	if i = s.skipSpace(p, i); byteAt(p, i) != ':' {
		return 0, s.fail(i, "expected :")
	}
	return name, i + 1
}

// container scans the rest of an object or array.
func (s *Scanner) container(p unsafe.Pointer, i, depth int, closer byte) int {
	if depth > MaxDepth {
		return s.fail(i, tooDeep)
	}
	if i = s.skipSpace(p, i); byteAt(p, i) == closer {
		return i + 1
	}
	return s.items(p, i, depth, closer)
}

// items scans those of an object or array from the one at i on.
func (s *Scanner) items(p unsafe.Pointer, i, depth int, closer byte) int {
	for more := true; more; i, more = s.afterItem(p, i, closer) {
		if closer == '}' {
			if _, i = s.name(p, i); i < 0 {
				return -1
			}
		}
		if _, i = s.value(p, i, depth); i < 0 {
			return -1
		}
	}
	return i
}

// afterItem returns where the next item begins or, if there are no more, what items does.
func (s *Scanner) afterItem(p unsafe.Pointer, i int, closer byte) (_ int, more bool) {
	switch i = s.skipSpace(p, i); byteAt(p, i) {
	case closer:
		return i + 1, false
	case ',':
		return s.skipSpace(p, i+1), true
	}
	return s.fail(i, "expected , or "+string(closer)), false
}

// IsNumber reports whether text is spelled as a JSON number.
func IsNumber(text []byte) bool {
	i := 0
	digits := func() bool {
		start := i
		for i < len(text) && text[i]-'0' < 10 {
			i++
		}
		return i > start
	}
	if i < len(text) && text[i] == '-' {
		i++
	}
	if i < len(text) && text[i] == '0' {
		i++
	} else if !digits() {
		return false
	}
	if i < len(text) && text[i] == '.' {
		i++
		if !digits() {
			return false
		}
	}
	if i < len(text) && text[i]|0x20 == 'e' {
		i++
		if i < len(text) && (text[i] == '+' || text[i] == '-') {
			i++
		}
		return digits() && i == len(text)
	}
	return i == len(text)
}
