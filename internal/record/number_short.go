package record

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// parseShort reads the common case: a minus sign, and up to 19 digits or one
// less and a point. It takes up to eight characters at a time.
func parseShort(text []byte) (Number, bool) {
	negative := len(text) > 1 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	size := len(text)
	if size == 0 || size > 19 || text[size-1] == '.' {
		return Number{}, false
	}
	// The first word has the odd characters, behind zeros.
	taken := (size-1)%8 + 1
	word := firstBytes(text)<<(64-8*taken) | '0'*eachByte>>1>>(8*taken-1)
	var coef uint64
	exp := 0
	for {
		scale := uint64(1e8)
		if other := nonDigits(word); other != 0 {
			at := uint(bits.TrailingZeros64(other)) & 56
			before := uint64(1)<<at - 1
			isPoint := byte(word>>at) == '.'
			word = word&^(before<<8|0xff) | word&before<<8 | '0'
			if !isPoint || exp != 0 || nonDigits(word) != 0 {
				return Number{}, false
			}
			exp, scale = taken-7+int(at>>3)-size, 1e7
		}
		word = (word & (0x0f * eachByte)) * (10<<8 + 1) >> 8
		word = (word & 0x00ff00ff00ff00ff) * (100<<16 + 1) >> 16
		coef = coef*scale + (word&0x0000ffff0000ffff)*(10000<<32+1)>>32
		if taken == size {
			break
		}
		word, taken = binary.LittleEndian.Uint64(text[taken:]), taken+8
	}
	n := Number{coef: int64(coef), exp: int32(exp)}
	if negative {
		n.coef = -n.coef
	}
	return n, coef <= math.MaxInt64
}

// firstBytes returns the start of text as a word. What lies past its end is unspecified.
func firstBytes(text []byte) uint64 {
	size := uint(len(text))
	switch {
	case size >= 8:
		return binary.LittleEndian.Uint64(text)
	case size >= 4:
		return uint64(binary.LittleEndian.Uint32(text)) | uint64(binary.LittleEndian.Uint32(text[size-4:]))<<(8*(size-4)&63)
	}
	return uint64(text[0]) | uint64(text[size/2])<<8 | uint64(text[size-1])<<16
}
