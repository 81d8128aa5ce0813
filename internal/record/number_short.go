package record

import (
	"encoding/binary"
	"math"
	"math/bits"
	"unsafe"
)

// ShortNumber reads a field that is spelled as most numbers are, or has been computed and fits a word.
func (f *Field) ShortNumber(r *Record) (Number, bool) {
	span := f.span(r)
	if !span.maySpellNumber() {
		if span.form() < formHeld {
			return Number{}, false
		}
		if span.form() == formColumn {
			return r.view.columns[span.start()].shortNumber(r.row)
		}
		v := r.view.held(span)
		return Number{coef: v.size, exp: v.exp}, v.form == formDecimal
	}
	if coef, exp := span.parseWords(r); exp != NotShort {
		return Number{coef: coef, exp: exp}, true
	}
	return parseDigits(span.untyped(r.body).bytes())
}

func (s Span) maySpellNumber() bool { return s.isAmong(numberText) }

// parseWords reads up to 16 digits, or up to 7 and a point, a word at a time. For anything else exp is NotShort.
func (s Span) parseWords(r *Record) (coef int64, exp int32) {
	start, size := s.start(), s.size()
	if uint(size-1) >= 16 || start+8 > cap(r.body) {
		return 0, NotShort
	}
	text := unsafe.Add(unsafe.Pointer(unsafe.SliceData(r.body)), start)
	if size > 8 {
		return parseTwoWords(text, size)
	}
	word := alignRight(wordAt(text, 0), size)
	if nonDigits(word) == 0 {
		return int64(wordValue(word)), 0
	}
	return parseWord(word)
}

// parseTwoWords reads from 9 to 16 digits.
func parseTwoWords(text unsafe.Pointer, size int) (coef int64, exp int32) {
	high, low := alignRight(wordAt(text, 0), size-8), wordAt(text, size-8)
	if nonDigits(high)|nonDigits(low) != 0 {
		return 0, NotShort
	}
	return int64(wordValue(high)*1e8 + wordValue(low)), 0
}

// parseWord reads eight digits, or seven and a point that is not last.
func parseWord(word uint64) (coef int64, exp int32) {
	if other := nonDigits(word); other != 0 {
		// If the first other character is a point, the digits before it close up.
		at := bits.TrailingZeros64(other) & 56
		isPoint, before := byte(word>>at) == '.', uint64(1)<<at-1
		word = word&^(before<<8|0xff) | word&before<<8 | '0'
		if !isPoint || at == 56 || nonDigits(word) != 0 {
			return 0, NotShort
		}
		exp = int32(at>>3 - 7)
	}
	return int64(wordValue(word)), exp
}

// ShapeOfNumber returns where a JSON number has its point, or else its length, and whether it has an exponent.
func ShapeOfNumber(text []byte) (point int, hasExponent bool) {
	point = len(text)
	for i := 0; i < len(text); i++ {
		if i+4 <= len(text) && uint32(nonDigits(uint64(binary.LittleEndian.Uint32(text[i:])))) == 0 {
			i += 3
		} else if text[i] == '.' {
			point = i
		} else if text[i] > '9' {
			return point, true
		}
	}
	return point, false
}

// alignRight puts the first size bytes of a word, from 1 to 8, behind zero digits.
func alignRight(word uint64, size int) uint64 {
	const zeros = '0' * eachByte
	return (word^zeros)<<(-8*size&63) ^ zeros
}

// wordValue reads eight digits.
func wordValue(word uint64) uint64 {
	word = (word & (0x0f * eachByte)) * (10<<8 + 1) >> 8
	word = (word & 0x00ff00ff00ff00ff) * (100<<16 + 1) >> 16
	return (word & 0x0000ffff0000ffff) * (10000<<32 + 1) >> 32
}

// parseShort reads a minus sign, and up to 19 digits or one less and a point.
func parseShort(text []byte) (Number, bool) {
	n := Number{exp: NotShort}
	switch size := len(text); {
	case size > 8 && size <= 16:
		n.coef, n.exp = parseTwoWords(unsafe.Pointer(&text[0]), size)
	case size >= 4 && size <= 8:
		first, last := uint64(binary.LittleEndian.Uint32(text)), uint64(binary.LittleEndian.Uint32(text[size-4:]))
		n.coef, n.exp = parseWord(alignRight(first|last<<(8*(size-4)&63), size))
	}
	if n.exp != NotShort {
		return n, true
	}
	return parseDigits(text)
}

func parseDigits(text []byte) (Number, bool) {
	negative := len(text) > 1 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	if len(text) == 0 || len(text) > 19 {
		return Number{}, false
	}
	var coef uint64
	if len(text) >= 8 {
		if word := binary.LittleEndian.Uint64(text); nonDigits(word) == 0 {
			coef, text = wordValue(word), text[8:]
		}
	}
	exp := 0
	for i, c := range text {
		switch {
		case c-'0' < 10:
			coef = coef*10 + uint64(c-'0')
		case c == '.' && exp == 0 && i+1 < len(text):
			exp = i + 1 - len(text)
		default:
			return Number{}, false
		}
	}
	n := Number{coef: int64(coef), exp: int32(exp)}
	if negative {
		n.coef = -n.coef
	}
	return n, coef <= math.MaxInt64
}

// appendUint is strconv.AppendUint, eight digits at a time, with few branches on how many there are.
func appendUint(dst []byte, n uint64) []byte {
	if n < 10 {
		return append(dst, '0'+byte(n))
	}
	if n >= 1e8 {
		return binary.LittleEndian.AppendUint64(appendUint(dst, n/1e8), digitsOf(n%1e8)|'0'*eachByte)
	}
	digits := digitsOf(n)
	zeros := bits.TrailingZeros64(digits|1<<56) & 56
	return binary.LittleEndian.AppendUint64(dst, (digits|'0'*eachByte)>>zeros)[:len(dst)+8-zeros>>3]
}

// appendFixed spells a count of units that have up to eight decimals, without final zeros.
func appendFixed(dst []byte, units uint64, decimals int) []byte {
	if units < 1e8 && decimals < 8 {
		return appendFixedWord(dst, digitsOf(units), uint(8-decimals)*8)
	}
	unit := powersOfTen[decimals]
	dst = appendUint(dst, units/unit)
	return appendFraction(dst, digitsOf(units%unit*powersOfTen[8-decimals]))
}

// appendFixedWord spells digits, of which those in the first few bits come before the point.
func appendFixedWord(dst []byte, digits uint64, whole uint) []byte {
	zeros := uint(bits.TrailingZeros64(digits|1<<((whole-8)&63))) & 56
	dst = binary.LittleEndian.AppendUint64(dst, (digits|'0'*eachByte)>>zeros)[:len(dst)+int(whole-zeros)>>3]
	return appendFraction(dst, digits>>(whole&63))
}

// appendFraction spells the digits after a point, unless they are all zeros.
func appendFraction(dst []byte, digits uint64) []byte {
	size := (bits.Len64(digits) + 7) >> 3
	return binary.LittleEndian.AppendUint64(append(dst, '.'), digits|'0'*eachByte)[:len(dst)+size+min(size, 1)]
}

// digitsOf spreads a number below 10^8 over a word, a digit to a byte, by halving three times.
func digitsOf(n uint64) uint64 {
	word := n/10000 | n%10000<<32
	high := word * 10486 >> 20 & 0x0000007f0000007f
	word = high | (word-100*high)<<16
	high = word * 103 >> 10 & 0x000f000f000f000f
	return high | (word-10*high)<<8
}
