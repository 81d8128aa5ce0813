//go:build !purego

package record

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

//go:noescape
func followAVX2(text unsafe.Pointer, start int, after *lead, known *knownLeads, spans *Span, slots int) (end int, last *lead)

func follow(p unsafe.Pointer, i int, previous *lead, known *knownLeads, spans []Span) (int, *lead) {
	if hasAVX2 {
		return followAVX2(p, i, previous, known, unsafe.SliceData(spans), len(spans))
	}
	return followPortably(p, i, previous, known, spans)
}

//go:noescape
func readSpelledAVX2(records **Record, count, slot, nestedSlot int, coefs *int64, exps *int32, shuffles *digitShuffles) (done int)

func (f *Field) readSpelled(records []*Record, coefs []int64, exps []int32) int {
	if !hasAVX2 {
		return f.readSpelledPortably(records, coefs, exps)
	}
	_, _ = coefs[len(records)-1], exps[len(records)-1]
	return readSpelledAVX2(&records[0], len(records), f.slot, f.nestedSlot, &coefs[0], &exps[0], &shuffles)
}

//go:noescape
func recallAVX2(records **Record, count, slot, nestedSlot int, table *interned, masks *[2]uint64, codes *int32) (done int)

func (t *interner) recall(f *Field, records []*Record, codes []int32) int {
	if !hasAVX2 || len(records) == 0 {
		return t.recallPortably(f, records, codes)
	}
	_ = codes[len(records)-1]
	return recallAVX2(&records[0], len(records), f.slot, f.nestedSlot, &t.table[0], &shortKeyMasks[0], &codes[0])
}

// digitShuffles say where each of 16 digits is in a number's text, by its length and the length from its point on.
type digitShuffles [17][32][16]int8

var shuffles digitShuffles

func init() {
	for size := range shuffles {
		for places := range size + 1 {
			for digit := range 16 {
				at := size - 1 - digit
				if places > 0 && at <= size-places {
					at--
				}
				shuffles[size][places][15-digit] = int8(at) // which gives a zero if it is negative
			}
		}
	}
}
