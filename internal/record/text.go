package record

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
)

// specialBytes sets the high bit of the first byte of word that is a quote, a
// backslash, a control character or not ASCII. Bits above that one mean nothing.
func specialBytes(word uint64) uint64 {
	quoteOrControl := (word ^ 0x02*eachByte) - 0x21*eachByte
	backslash := (word ^ '\\'*eachByte) - eachByte
	return (quoteOrControl | backslash | word) & highBits
}

// IsPlain reports whether text can stand between JSON quotes as it is.
func IsPlain(text []byte) bool { return plainPrefix(text) == len(text) }

// plainPrefix counts the bytes before the first that JSON escapes.
func plainPrefix(text []byte) int {
	i := 0
	for ; i+8 <= len(text); i += 8 {
		if special := specialBytes(binary.LittleEndian.Uint64(text[i:])); special != 0 {
			i += bits.TrailingZeros64(special) >> 3
			break
		}
	}
	for i < len(text) && !isEscaped[text[i]] {
		i++
	}
	return i
}

var isEscaped = func() (is [256]bool) {
	for c := range is {
		is[c] = c < ' ' || c == '"' || c == '\\'
	}
	return is
}()

// AppendQuoted appends UTF-8 text as a JSON string.
func AppendQuoted(dst, text []byte) []byte {
	dst = append(dst, '"')
	if IsPlain(text) {
		return append(append(dst, text...), '"')
	}
	const hex = "0123456789abcdef"
	for _, c := range text {
		switch {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c >= ' ':
			dst = append(dst, c)
		case c == '\n':
			dst = append(dst, `\n`...)
		case c == '\r':
			dst = append(dst, `\r`...)
		case c == '\t':
			dst = append(dst, `\t`...)
		default:
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	return append(dst, '"')
}

// unescaped maps the letter after a backslash to the byte it stands for.
var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// appendUnescaped decodes the inside of a valid JSON string. Half of a surrogate
// pair becomes U+FFFD, followed by its number if distinct is set.
func appendUnescaped(dst, text []byte, distinct bool) []byte {
	for {
		i := bytes.IndexByte(text, '\\')
		if i < 0 {
			return append(dst, text...)
		}
		dst, text = append(dst, text[:i]...), text[i:]
		if text[1] != 'u' {
			dst, text = append(dst, unescaped[text[1]]), text[2:]
			continue
		}
		r := hexRune(text[2:6])
		text = text[6:]
		if utf16.IsSurrogate(r) && bytes.HasPrefix(text, []byte(`\u`)) {
			if pair := utf16.DecodeRune(r, hexRune(text[2:6])); pair != utf8.RuneError {
				r, text = pair, text[6:]
			}
		}
		dst = utf8.AppendRune(dst, r)
		if distinct && utf16.IsSurrogate(r) {
			dst = strconv.AppendInt(dst, int64(r), 16)
		}
	}
}

// hexRune reads four hexadecimal digits, or returns -1.
func hexRune(digits []byte) (r rune) {
	for _, c := range digits {
		switch letter := c | 0x20 - 'a'; {
		case c-'0' < 10:
			r = r<<4 | rune(c-'0')
		case letter < 6:
			r = r<<4 | rune(letter+10)
		default:
			return -1
		}
	}
	return r
}

// AppendComma appends a comma unless dst ends where an object or array opens.
func AppendComma(dst []byte) []byte {
	if c := dst[len(dst)-1]; c != '{' && c != '[' {
		return append(dst, ',')
	}
	return dst
}

// AppendName appends `"name":` to an unfinished object.
func AppendName(dst []byte, name string) []byte {
	return append(Text(name).AppendJSON(AppendComma(dst)), ':')
}

// A Name is a member's name that has been spelled once, to be written many times.
type Name []byte

// NameOf spells a name.
func NameOf(name string) Name {
	return append(Text(name).AppendJSON(make([]byte, 0, shortText)), ':')
}

// Append is AppendName.
func (n Name) Append(dst []byte) []byte { return AppendShort(AppendComma(dst), n) }

// AppendMember appends a member to an unfinished object.
func AppendMember(dst []byte, name, v Value) []byte {
	return v.AppendJSON(append(name.AppendJSON(AppendComma(dst)), ':'))
}
