package record

import (
	"encoding/binary"
	"math"
	"math/bits"
	"unsafe"
)

// ShortNumber reads a field that is spelled as most numbers are, a word at a time where it can.
func (f *Field) ShortNumber(r *Record) (Number, bool) {
	const numeric = 1<<FormNumber | 1<<FormCell
	span := f.span(r)
	if uint(numeric)>>span.form()&1 == 0 {
		if span.form() < formHeld {
			return Number{}, false
		}
		if span.form() == formColumn {
			if c := &r.view.columns[span.start()]; c.Numbers != nil && c.Nulls == nil && !c.Times {
				return Number{coef: c.Numbers[r.row], exp: c.Exponent}, true
			}
		}
		v := r.at(span)
		return Number{coef: v.size, exp: v.exp}, v.form == formDecimal
	}
	start, size := span.start(), span.size()
	text := unsafe.Add(unsafe.Pointer(unsafe.SliceData(r.body)), start)
	if size > 8 && size <= 16 {
		high, low := alignRight(wordAt(text, 0), size-8), wordAt(text, size-8)
		if nonDigits(high)|nonDigits(low) == 0 {
			return Number{coef: int64(wordValue(high)*1e8 + wordValue(low))}, true
		}
	} else if size <= 8 && start+8 <= cap(r.body) {
		word := alignRight(wordAt(text, 0), size)
		other := nonDigits(word)
		if other == 0 {
			return Number{coef: int64(wordValue(word))}, true
		}
		// If the first other character is a point, the digits before it close up.
		at := bits.TrailingZeros64(other) & 56
		before := uint64(1)<<at - 1
		if closed := word&^(before<<8|0xff) | word&before<<8 | '0'; byte(word>>at) == '.' && at < 56 && nonDigits(closed) == 0 {
			return Number{coef: int64(wordValue(closed)), exp: int32(at>>3 - 7)}, true
		}
	}
	return parseShort(unsafe.Slice((*byte)(text), size))
}

// ShortNumbers reads a field of each record where that is quick, marks which those were, and reports whether all were.
func (f *Field) ShortNumbers(records []*Record, numbers []Number, read []bool) (all bool) {
	numbers, read, all = numbers[:len(records)], read[:len(records)], true
	for i := 0; i < len(records); i++ {
		r := records[i]
		if span := f.span(r); span.form() == formColumn {
			if run := r.view.columns[span.start()].readNumbers(records[i:], numbers[i:], read[i:]); run > 0 {
				i += run - 1
				continue
			}
		}
		numbers[i], read[i] = f.ShortNumber(r)
		all = all && read[i]
	}
	return all
}

// readNumbers reads the first records, for as long as they share a view and have short numbers, and counts them.
func (c *Column) readNumbers(records []*Record, numbers []Number, read []bool) int {
	shared, codes, values, coefs, nulls, exp := records[0].view, c.Codes, c.Values, c.Numbers, c.Nulls, c.Exponent
	if codes == nil && (coefs == nil || c.Times) {
		return 0
	}
	numbers, read = numbers[:len(records)], read[:len(records)]
	for i, r := range records {
		if r.view != shared || nulls != nil && nulls[r.row] {
			return i
		}
		if codes == nil {
			numbers[i] = Number{coef: coefs[r.row], exp: exp}
		} else if v := &values[codes[r.row]]; v.form == formDecimal {
			numbers[i] = Number{coef: v.size, exp: v.exp}
		} else {
			return i
		}
		read[i] = true
	}
	return len(records)
}

// InCommonUnits fills units with numbers as counts of 10^exp. It reports false unless any sum of those counts fits.
func InCommonUnits(numbers []Number, units []int64) (exp int32, fits bool) {
	var sizes uint64
	var greatest int32
	for i := range numbers {
		n := &numbers[i]
		if n.big != nil {
			return 0, false
		}
		exp, greatest, sizes = min(exp, n.exp), max(greatest, n.exp), sizes|magnitude(n.coef)
	}
	spread := uint32(greatest - exp)
	if spread > 18 || bits.Len64(sizes)+bits.Len64(powersOfTen[spread])+bits.Len(uint(len(numbers))) > 63 {
		return 0, false
	}
	for i := range units[:len(numbers)] {
		units[i] = numbers[i].coef * int64(powersOfTen[numbers[i].exp-exp])
	}
	return exp, true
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

// appendUint is strconv.AppendUint, eight digits at a time, with no branch on how many there are.
func appendUint(dst []byte, n uint64) []byte {
	if n >= 1e8 {
		return binary.LittleEndian.AppendUint64(appendUint(dst, n/1e8), digitsOf(n%1e8)|'0'*eachByte)
	}
	digits := digitsOf(n)
	zeros := bits.TrailingZeros64(digits|1<<56) & 56
	return binary.LittleEndian.AppendUint64(dst, (digits|'0'*eachByte)>>zeros)[:len(dst)+8-zeros>>3]
}

// appendFixed spells a count of units that have up to eight decimals, without final zeros.
func appendFixed(dst []byte, units uint64, decimals int) []byte {
	unit := powersOfTen[decimals]
	dst = appendUint(dst, units/unit)
	fraction := units % unit
	if fraction == 0 {
		return dst
	}
	digits := digitsOf(fraction * powersOfTen[8-decimals])
	finalZeros := bits.LeadingZeros64(digits) >> 3
	dst = binary.LittleEndian.AppendUint64(append(dst, '.'), digits|'0'*eachByte)
	return dst[:len(dst)-finalZeros]
}

// digitsOf spreads a number below 10^8 over a word, a digit to a byte, by halving three times.
func digitsOf(n uint64) uint64 {
	word := n/10000 | n%10000<<32
	high := word * 10486 >> 20 & 0x0000007f0000007f
	word = high | (word-100*high)<<16
	high = word * 103 >> 10 & 0x000f000f000f000f
	return high | (word-10*high)<<8
}
