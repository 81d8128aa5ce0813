package journal

import (
	"math/bits"
	"slices"
	"unsafe"
)

// A lane has one byte of each value in a group. Once it is transposed, it has a plane for each bit of those bytes.
// It is stored as a mask of the planes that vary, the bits of the others and, if any varies, its alphabet and those planes.
type lane [8]plane

type plane [groupSize / 64]uint64

const planeSize = groupSize / 8

func (p *plane) bytes() *[planeSize]byte { return (*[planeSize]byte)(unsafe.Pointer(p)) }

// at returns a value's byte. They lie so that the planes of a short group end early.
func (l *lane) at(value int) *byte { return &l[value&7].bytes()[value>>3&(planeSize-1)] }

// transposePortably turns lanes of bytes into lanes of planes, or back.
func transposePortably(some []lane) {
	exchange := func(low, high, distance, mask uint64) (uint64, uint64) {
		moved := (low>>distance ^ high) & (mask * everyByte)
		return low ^ moved<<distance, high ^ moved
	}
	four := func(a, b, c, d *uint64, distance, mask uint64) {
		*a, *b = exchange(*a, *b, distance, mask)
		*c, *d = exchange(*c, *d, distance, mask)
	}
	for n := range some {
		for i := range len(plane{}) {
			l := &some[n]
			four(&l[0][i], &l[4][i], &l[1][i], &l[5][i], 4, 0x0f)
			four(&l[2][i], &l[6][i], &l[3][i], &l[7][i], 4, 0x0f)
			four(&l[0][i], &l[2][i], &l[1][i], &l[3][i], 2, 0x33)
			four(&l[4][i], &l[6][i], &l[5][i], &l[7][i], 2, 0x33)
			four(&l[0][i], &l[1][i], &l[2][i], &l[3][i], 1, 0x55)
			four(&l[4][i], &l[5][i], &l[6][i], &l[7][i], 1, 0x55)
		}
	}
}

// A survey has the bits that some of a lane's bytes have, and those that all have.
type survey struct{ inSome, inAll byte }

// surveyPortably takes lanes of bytes.
func surveyPortably(some []lane, into *[lanesAtOnce]survey) {
	for i := range some {
		inSome, inAll := uint64(0), ^uint64(0)
		for _, row := range &some[i] {
			inSome |= row[0] | row[1] | row[2] | row[3]
			inAll &= row[0] & row[1] & row[2] & row[3]
		}
		for shift := 32; shift >= 8; shift /= 2 {
			inSome, inAll = inSome|inSome>>shift, inAll&(inAll>>shift)
		}
		into[i] = survey{byte(inSome), byte(inAll)}
	}
}

// The alphabets. All but the first have 16 bytes, and need only the four low planes. The numbers are part of the state format.
const (
	anyBytes = iota
	// decimal has the digits, the point, the minus and the line feed, which all differ in their low bits.
	decimal
	// hexadecimal is in lower case. Its letters are given bit 3, and `a`, which would then be `9`, bits 1 and 2.
	hexadecimal

	lowPlanes = 0x0f
)

// fold leaves a lane of planes with only the low ones to store, if an alphabet has all its bytes.
func (l *lane) fold() (alphabet byte) {
	var notDecimal, notHexadecimal uint64
	for i := range len(plane{}) {
		b0, b1, b2, b3, b4, b5, b6, b7 := l[0][i], l[1][i], l[2][i], l[3][i], l[4][i], l[5][i], l[6][i], l[7][i]
		overNine := b3 & (b1 | b2)
		notDecimal |= b7 | b6 | ^(b5 ^ overNine&^b2) | ^(b4 ^ overNine)
		notHexadecimal |= b7 | ^b5 | ^(b4 ^ b6) | overNine | b6&(b3|b0&b1&b2|^(b0|b1|b2))
	}
	switch {
	case notDecimal == 0:
		return decimal
	case notHexadecimal != 0:
		return anyBytes
	}
	for i, isLetter := range l[6] {
		isA := isLetter &^ (l[1][i] | l[2][i])
		l[1][i] |= isA
		l[2][i] |= isA
		l[3][i] |= isLetter
	}
	return hexadecimal
}

func (l *lane) unfold(alphabet byte) {
	for i := range len(plane{}) {
		overNine := l[3][i] & (l[1][i] | l[2][i])
		if alphabet == decimal {
			l[4][i], l[5][i] = ^overNine, ^overNine|l[2][i]
			continue
		}
		isA := overNine & l[0][i] & l[1][i] & l[2][i]
		l[1][i] &^= isA
		l[2][i] &^= isA
		l[3][i] &^= overNine
		l[4][i], l[5][i], l[6][i] = ^overNine, ^uint64(0), overNine
	}
}

// appendLanes stores lanes of bytes as far as some count of values, and spoils them.
func appendLanes(dst []byte, some []lane, count int) []byte {
	const largest = 3 + 8*planeSize
	var surveys [lanesAtOnce]survey
	surveyLanes(some, &surveys)
	at, size := len(dst), (count+7)/8
	dst = slices.Grow(dst, len(some)*largest)[:at+len(some)*largest]
	for i := range some {
		l, inAll := &some[i], surveys[i].inAll
		varies, alphabet := surveys[i].inSome&^inAll, byte(anyBytes)
		if varies != 0 {
			transpose(some[i : i+1])
		}
		if varies > lowPlanes && bits.OnesCount8(varies) > 4 {
			alphabet = l.fold()
		}
		if alphabet != anyBytes {
			varies, inAll = lowPlanes, 0
		}
		dst[at], dst[at+1] = varies, inAll
		at += 2
		if varies != 0 {
			dst[at] = alphabet
			at++
		}
		for ; varies != 0; varies &= varies - 1 {
			whole := *l[bits.TrailingZeros8(varies)&7].bytes()
			*(*[planeSize]byte)(dst[at:]) = whole
			at += size
		}
	}
	return dst[:at]
}

// readLanes reverses appendLanes. Past the count, the lanes may hold anything.
func readLanes(stored []byte, into []lane, count int) (rest []byte, ok bool) {
	size := (count + 7) / 8
	for i := range into {
		if len(stored) < 2 {
			return nil, false
		}
		l, varies, inAll, alphabet := &into[i], stored[0], stored[1], byte(anyBytes)
		if stored = stored[2:]; varies != 0 {
			if len(stored) < 1+size*bits.OnesCount8(varies) {
				return nil, false
			}
			alphabet, stored = stored[0], stored[1:]
		}
		for bit := range l {
			same := -uint64(inAll >> bit & 1)
			l[bit][0], l[bit][1], l[bit][2], l[bit][3] = same, same, same, same
		}
		for ; varies != 0; varies &= varies - 1 {
			stored = stored[copy(l[bits.TrailingZeros8(varies)&7].bytes()[:], stored[:size]):]
		}
		if alphabet != anyBytes {
			l.unfold(alphabet)
		}
	}
	transpose(into)
	return stored, true
}
