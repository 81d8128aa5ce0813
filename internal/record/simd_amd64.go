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
func gatherAVX2(records **Record, count, slot, nestedSlot int, forms formSet, shuffles *[16]int8, texts *InlineText) (done int)

func (f *Field) gather(texts []InlineText, records []*Record, forms formSet, side alignment) int {
	if !hasAVX2 {
		return f.gatherPortably(texts, records, forms, side)
	}
	_ = texts[len(records)-1]
	return gatherAVX2(&records[0], len(records), f.slot, f.nestedSlot, forms, &shuffles[side][0], &texts[0])
}

// shuffles say where each byte of an InlineText comes from, by its alignment and size. A negative place gives a zero.
var shuffles = func() (all [2][longestInline + 1][longestInline]int8) {
	for size := range longestInline + 1 {
		for i := range longestInline {
			all[alignedLeft][size][i] = int8(i)
			if i >= size {
				all[alignedLeft][size][i] = -1
			}
			all[alignedRight][size][i] = int8(i + size - longestInline)
		}
	}
	return all
}()

//go:noescape
func parseNumbersAVX2(texts *InlineText, count int, coefs *int64, exps *int32) (all bool)

func parseNumbers(texts []InlineText, coefs []int64, exps []int32) (all bool) {
	const atOnce = 4
	whole := len(texts) / atOnce * atOnce
	if !hasAVX2 || whole == 0 {
		return parsePortably(texts, coefs, exps)
	}
	all = parseNumbersAVX2(&texts[0], whole, &coefs[:whole][0], &exps[:whole][0])
	return parsePortably(texts[whole:], coefs[whole:], exps[whole:]) && all
}
