package record

import (
	"math/bits"
	"unsafe"
)

// Reading a field of many records is done in two loops: one gathers the texts side by side, and
// one works on them. Each step of either waits for the last, and the processor can look only so
// far ahead, so two short chains take half as long as one long one.

// An inlineText is short text that has no zero byte, with zeros beside it.
type inlineText struct{ low, high uint64 }

const longestInline = 16

// gatheredAtOnce texts stay in the nearest cache.
const gatheredAtOnce = 128

// An alignment is the end of an inlineText at which its text lies.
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
func (f *Field) gatherPortably(texts []inlineText, records []*Record, forms formSet, side alignment) int {
	texts = texts[:len(records)]
	for i, r := range records {
		span := f.spanOnceFound(r)
		if !span.canGather(r, forms) {
			return i
		}
		start := unsafe.Add(unsafe.Pointer(unsafe.SliceData(r.body)), span.start())
		low, high := wordAt(start, 0), wordAt(start, 8)
		if side == alignedLeft {
			mask := &inlineMasks[span.size()]
			texts[i] = inlineText{low & mask.low, high & mask.high}
		} else if shift := uint(longestInline-span.size()) * 8; shift >= 64 {
			texts[i] = inlineText{0, low << (shift - 64)}
		} else {
			texts[i] = inlineText{low << shift, high<<shift | low>>(64-shift)}
		}
	}
	return len(records)
}

// inlineMasks keep the first so many bytes.
var inlineMasks = func() (masks [longestInline + 1]inlineText) {
	for size := range masks {
		masks[size] = inlineText{1<<(8*min(size, 8)) - 1, 1<<(8*max(size-8, 0)) - 1}
	}
	return masks
}()

// parsePortably reads texts that are aligned right. It reports whether all were digits, with perhaps a minus sign and a point.
func parsePortably(texts []inlineText, coefs []int64, exps []int32) (all bool) {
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
