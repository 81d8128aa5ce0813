package journal

import (
	"encoding/binary"
	"slices"
)

// A pattern is the text of some leads, with gaps for values whose widths are known. If a value has
// another width, its line fails at a later lead, or else is split in a way that serves as well.
type pattern struct {
	size int
	// mask has zeros in the gaps and, as text does, in a block past its size.
	text, mask []byte
}

const patternBlock = 32

// patternOf takes the first leads, for as long as they have widths.
func patternOf(leads []lead) *pattern {
	p := new(pattern)
	leads = leads[:slices.IndexFunc(leads, func(l lead) bool { return l.width == varying })]
	for _, l := range leads {
		p.size += len(l.text) + l.width
	}
	p.text, p.mask = make([]byte, p.size+patternBlock), make([]byte, p.size+patternBlock)
	at := 0
	for _, l := range leads {
		for i := range copy(p.text[at:], l.text) {
			p.mask[at+i] = 0xff
		}
		at += len(l.text) + l.width
	}
	return p
}

// matchPortably moves the first cursors past the pattern, for as long as it is there with more of their line after it, and counts them.
// lines has room to be overrun.
func matchPortably(lines []byte, p *pattern, cursors, ends []uint32) int {
	word := func(text []byte) uint64 { return binary.LittleEndian.Uint64(text) }
	for i, at := range cursors {
		if int(at)+p.size >= int(ends[i]) {
			return i
		}
		line := lines[at:cap(lines)]
		for j := 0; j < p.size; j += 8 {
			if word(line[j:])&word(p.mask[j:]) != word(p.text[j:]) {
				return i
			}
		}
		cursors[i] += uint32(p.size)
	}
	return len(cursors)
}

// placedAtOnce is how many values past the last may be written, and cursors read.
const placedAtOnce = 4

// placePortably notes a value at the same distance from each cursor. One that is back from it has wrapped around.
func placePortably(values []span, cursors []uint32, from span) {
	for i, at := range cursors {
		values[i] = span{at + from.start, from.size}
	}
}
