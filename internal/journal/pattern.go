package journal

import (
	"bytes"
	"encoding/binary"
)

// A pattern is the text of some leads, with gaps for values whose widths are known. If a value has
// another width, its line fails at a later lead, or else is split in a way that serves as well.
type pattern struct {
	size int
	// mask has zeros in the gaps and, as text does, from size up to a whole number of blocks.
	text, mask []byte
}

const patternBlock = 32

// patternOf takes the first leads, for as long as they have widths.
func patternOf(leads []lead) *pattern {
	p := new(pattern)
	addGap := func(size int) {
		p.text, p.mask = append(p.text, make([]byte, size)...), append(p.mask, make([]byte, size)...)
	}
	for i := 0; leads[i].width != varying; i++ {
		p.text, p.mask = append(p.text, leads[i].text...), append(p.mask, bytes.Repeat([]byte{0xff}, len(leads[i].text))...)
		addGap(leads[i].width)
	}
	p.size = len(p.text)
	addGap(patternBlock - p.size%patternBlock)
	return p
}

// matchPortably moves the first cursors past the pattern, for as long as it is there with more of their line after it, and counts them.
// lines has room to be overrun.
func matchPortably(lines []byte, p *pattern, cursors, ends []uint32) int {
	word := binary.LittleEndian.Uint64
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
