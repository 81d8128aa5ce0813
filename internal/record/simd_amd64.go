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
