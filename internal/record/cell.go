package record

import (
	"encoding/binary"
	"math/bits"
)

// IsNumberCell reports whether text that comes without a type, such as a CSV cell, is a number.
// That is JSON's spelling, but for 12E4: with no point or sign it is as likely a code, so it
// stays text, which still counts where a number is needed.
func IsNumberCell(text []byte) bool {
	if len(text) == 0 || text[0] > '9' {
		return false
	}
	digits := LeadingDigits(text)
	switch {
	case digits == len(text):
		return digits == 1 || digits > 1 && text[0] != '0'
	case digits > 0 && text[digits] != '.' && text[digits]|0x20 != 'e':
		return false
	case text[digits]|0x20 == 'e' && digits+1 < len(text) && text[digits+1]-'0' < 10:
		return false
	}
	return IsNumber(text)
}

// Cell returns the value that such text spells. It must be valid UTF-8, with no space around it.
func Cell(text []byte) Value {
	switch {
	case len(text) == 0 || string(text) == "NULL":
		return Null()
	case IsNumberCell(text):
		return borrow(text, FormNumber)
	}
	return TextBytes(text)
}

// LeadingDigits counts the digits that start text. It looks at whole words where there is the capacity.
func LeadingDigits(text []byte) int {
	digits := 0
	for ; digits < len(text) && digits+8 <= cap(text); digits += 8 {
		if other := nonDigits(binary.LittleEndian.Uint64(text[digits : digits+8])); other != 0 {
			return min(digits+bits.TrailingZeros64(other)>>3, len(text))
		}
	}
	for digits < len(text) && text[digits]-'0' < 10 {
		digits++
	}
	return min(digits, len(text))
}
