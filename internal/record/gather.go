package record

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// Reading a field of many records is done in two loops: one gathers the texts side by side, and
// one works on them. Each step of either waits for the last, and the processor can look only so
// far ahead, so two short chains take half as long as one long one.

// An InlineText is short text with zeros beside it. Either the text has no zero byte, or Inline has put its size in the last byte.
type InlineText struct{ low, high uint64 }

const longestInline = 16

// gatheredAtOnce texts stay in the nearest cache.
const gatheredAtOnce = 128

// An alignment is the end of an InlineText at which its text lies.
type alignment int

const (
	alignedLeft alignment = iota
	alignedRight
)

// A formSet has a bit for each of some forms. It has them twice, since the processor tests by five bits, and a form has four.
type formSet uint32

const (
	twice = 1<<16 | 1
	// ownText is the forms whose bytes are their decoded text, with nothing that a key escapes.
	ownText    formSet = (1<<FormPlain | 1<<FormNumber | 1<<FormCell) * twice
	numberText formSet = (1<<FormNumber | 1<<FormCell) * twice
)

func (s Span) isAmong(forms formSet) bool { return forms&(1<<(s&31)) != 0 }

func (s Span) canGather(r *Record, forms formSet) bool {
	return s.isAmong(forms) && s.size() <= longestInline && s.start()+longestInline <= cap(r.body)
}

// gatherPortably copies a field's text from the first records, for as long as it can, and counts them.
func (f *Field) gatherPortably(texts []InlineText, records []*Record, forms formSet, side alignment) int {
	texts = texts[:len(records)]
	for i, r := range records {
		span := f.spanOnceFound(r)
		if !span.canGather(r, forms) {
			return i
		}
		texts[i] = inlineOf(r.body[span.start():cap(r.body)], span.size())
		if side == alignedRight {
			texts[i] = texts[i].movedRight(uint(longestInline-span.size()) * 8)
		}
	}
	return len(records)
}

// inlineOf takes the first bytes of some, of which there must be at least longestInline.
func inlineOf(text []byte, size int) InlineText {
	both, mask := (*[longestInline]byte)(text), &inlineMasks[size]
	return InlineText{binary.LittleEndian.Uint64(both[:]) & mask.low, binary.LittleEndian.Uint64(both[8:]) & mask.high}
}

func (text InlineText) movedRight(bits uint) InlineText {
	if bits >= 64 {
		return InlineText{0, text.low << (bits - 64)}
	}
	return InlineText{text.low << bits, text.high<<bits | text.low>>(64-bits)}
}

// Bytes returns text that is aligned left, and did not come from Inline.
func (text *InlineText) Bytes() []byte {
	size := (bits.Len64(text.low) + 7) / 8
	if text.high != 0 {
		size = 8 + (bits.Len64(text.high)+7)/8
	}
	return (*[longestInline]byte)(unsafe.Pointer(text))[:size]
}

// NotInline stands for any text that is too long. No Interner knows it.
var NotInline = InlineText{high: isNoText}

// Inline packs so many bytes of any text together with their count, or returns NotInline. There must be 16 to read.
func Inline(text []byte, size int) InlineText {
	if uint(size) >= longestInline {
		return NotInline
	}
	inline := inlineOf(text, size)
	return InlineText{inline.low, inline.high | uint64(size+1)<<59}
}

// Inline is the function of that name for a span's text, whose form it keeps too. The text must have Padding.
func (s Span) Inline(text []byte) (_ InlineText, fits bool) {
	head := uint32(s)
	if head >= longestInline<<4 {
		return NotInline, false
	}
	inline := inlineOf(text[s>>32:], int(head>>4))
	return InlineText{inline.low, inline.high | uint64(head)<<56}, true
}

// inlineMasks keep the first so many bytes.
var inlineMasks = func() (masks [longestInline + 1]InlineText) {
	for size := range masks {
		masks[size] = InlineText{1<<(8*min(size, 8)) - 1, 1<<(8*max(size-8, 0)) - 1}
	}
	return masks
}()

// parsePortably reads texts that are aligned right. It reports whether all were digits, with perhaps a minus sign and a point.
func parsePortably(texts []InlineText, coefs []int64, exps []int32) (all bool) {
	all = true
	for i := range texts {
		text := &texts[i]
		blanks := bits.TrailingZeros64(text.low) / 8
		if text.low == 0 {
			blanks += bits.TrailingZeros64(text.high) / 8
		}
		n, isShort := parseShort((*[longestInline]byte)(unsafe.Pointer(text))[blanks:])
		if !isShort {
			n, all = Number{exp: NotShort}, false
		}
		coefs[i], exps[i] = n.coef, n.exp
	}
	return all
}
