package journal

import (
	"encoding/binary"
	"slices"
)

// Most values are numbers or hexadecimal ids, whose bytes fit in four bits. Packing them so takes a fifth of the time of a
// Huffman code, for a little more room. Of each 16 bytes, the first 8 give the low halves of 8 and the others the high halves.

const lowHalves = 0x0f * everyByte

// The coding `decimal` has the 16 bytes from this one, among which are the digits, the point and the signs.
const firstDecimal = '*' * everyByte

func nibblesOf(word uint64, coding byte) uint64 {
	if coding == decimal {
		return (word - firstDecimal) & lowHalves
	}
	return (word&lowHalves + word>>6&everyByte*9) & lowHalves
}

func spell(nibbles uint64, coding byte) uint64 {
	if coding == decimal {
		return nibbles + firstDecimal
	}
	isLetter := (nibbles + 6*everyByte) >> 4 & everyByte
	return nibbles + '0'*everyByte + isLetter*('a'-'0'-10)
}

// appendNibbles reports false if some byte is not of the coding.
func appendNibbles(dst, data []byte, coding byte) (_ []byte, ok bool) {
	dst = slices.Grow(dst, len(data)/2+16)
	for ; len(data) >= 16; data = data[16:] {
		first, second := binary.LittleEndian.Uint64(data), binary.LittleEndian.Uint64(data[8:])
		low, high := nibblesOf(first, coding), nibblesOf(second, coding)
		if spell(low, coding) != first || spell(high, coding) != second {
			return dst, false
		}
		dst = binary.LittleEndian.AppendUint64(dst, low|high<<4)
	}
	return append(dst, data...), true
}

func appendSpelled(dst, coded []byte, size int, coding byte) []byte {
	for ; size >= 16 && len(coded) >= 8; size, coded = size-16, coded[8:] {
		both := binary.LittleEndian.Uint64(coded)
		dst = binary.LittleEndian.AppendUint64(dst, spell(both&lowHalves, coding))
		dst = binary.LittleEndian.AppendUint64(dst, spell(both>>4&lowHalves, coding))
	}
	return append(dst, coded...)
}
