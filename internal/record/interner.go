package record

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// An Interner numbers texts from 0, in order of first appearance. The zero Interner is empty.
// Its caller must stop at 65,535, since nothing here checks, and more would be given wrong numbers.
type Interner struct {
	texts []InlineText
	// places has, by hash, one more than each text's number. shift takes a hash to its first place.
	places []uint16
	shift  uint
	// long gives each text that cannot be inline something to stand for it.
	long map[string]uint64
}

// An InlineText that ends in one of these bytes stands for something else, since no inline text has them.
const (
	isNoText   = keyNull << 56
	isLongText = keyEnd << 56
)

// Len counts the texts.
func (t *Interner) Len() int { return len(t.texts) }

// Reset forgets them all.
func (t *Interner) Reset() {
	t.texts = t.texts[:0]
	clear(t.places)
	clear(t.long)
}

func (text InlineText) hash() uint64 {
	const golden = 0x9e3779b97f4a7c15
	return (text.low ^ bits.RotateLeft64(text.high*golden, 32)) * golden
}

// find returns a text's place and one more than its number, or else the free place for it and 0.
func find(text InlineText, texts []InlineText, places []uint16, shift uint) (place uint64, number uint16) {
	for place = text.hash() >> (shift & 63); ; place = (place + 1) & uint64(len(places)-1) {
		number = places[place]
		if number == 0 || texts[number-1] == text {
			return place, number
		}
	}
}

// Recall numbers the first texts, for as long as they are known, and counts them.
func (t *Interner) Recall(texts []InlineText, numbers []int32) int {
	known, places, shift := t.texts, t.places, t.shift
	if places == nil {
		return 0
	}
	numbers = numbers[:len(texts)]
	for i, text := range texts {
		_, number := find(text, known, places, shift)
		if number == 0 {
			return i
		}
		numbers[i] = int32(number) - 1
	}
	return len(texts)
}

// Intern returns a text's number.
func (t *Interner) Intern(text InlineText) int32 {
	// A text that is not in its first place is a mispredicted branch, so few are taken while that costs little.
	const small = 1 << 16
	if 4*len(t.texts) >= len(t.places) || 16*len(t.texts) >= len(t.places) && len(t.places) < small {
		t.grow()
	}
	place, number := find(text, t.texts, t.places, t.shift)
	if number == 0 {
		t.texts = append(t.texts, text)
		number = uint16(len(t.texts))
		t.places[place] = number
	}
	return int32(number) - 1
}

func (t *Interner) grow() {
	t.places = make([]uint16, max(2*len(t.places), 1024))
	t.shift = uint(bits.LeadingZeros64(uint64(len(t.places) - 1)))
	for i, text := range t.texts {
		place, _ := find(text, t.texts, t.places, t.shift)
		t.places[place] = uint16(i + 1)
	}
}

// InternText is Intern for any text.
func (t *Interner) InternText(text []byte) int32 {
	if len(text) <= longestInline && !slices.ContainsFunc(text, func(c byte) bool { return c <= keyEnd }) {
		var padded [longestInline]byte
		copy(padded[:], text)
		return t.Intern(InlineText{binary.LittleEndian.Uint64(padded[:]), binary.LittleEndian.Uint64(padded[8:])})
	}
	return t.InternLong(text)
}

// InternLong is Intern for text that is never given inline.
func (t *Interner) InternLong(text []byte) int32 {
	standIn, isKnown := t.long[string(text)]
	if !isKnown {
		if t.long == nil {
			t.long = map[string]uint64{}
		}
		standIn = uint64(len(t.long))
		t.long[string(text)] = standIn
	}
	return t.Intern(InlineText{standIn, isLongText})
}
