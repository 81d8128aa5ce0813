//go:build !purego

package journal

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

//go:noescape
func followAVX2(lines, head *byte, size int, stop byte, cursors *uint32, count int, values *span) (followed int)

//go:noescape
func gatherAVX2(into *lanes, text *byte, values *group, offset int) (width int)

//go:noescape
func scatterAVX2(from *lanes, used int, text *byte, stride int, sizes *lane)

//go:noescape
func transposeAVX2(first *lane, count int)

//go:noescape
func interleaveAVX2(lines *byte, at, size int, first, last *storedLead, count int) (end int)

func follow(lines []byte, l *lead, cursors []uint32, values []span) int {
	if hasAVX2 && len(l.text) <= len(l.head) && !l.escapes {
		return followAVX2(&lines[0], &l.head[0], len(l.text), l.stop, &cursors[0], len(cursors), unsafe.SliceData(values))
	}
	return followPortably(lines, l, cursors, values)
}

//go:noescape
func matchAVX2(lines, text, mask *byte, size int, cursors, ends *uint32, count int) (matched int)

func match(lines []byte, p *pattern, cursors, ends []uint32) int {
	if hasAVX2 {
		return matchAVX2(&lines[0], &p.text[0], &p.mask[0], p.size, &cursors[0], &ends[0], len(cursors))
	}
	return matchPortably(lines, p, cursors, ends)
}

//go:noescape
func placeAVX2(values *span, cursors *uint32, count int, from uint64)

func place(values []span, cursors []uint32, from span) {
	if hasAVX2 && len(cursors) > 0 {
		placeAVX2(&values[0], &cursors[0], len(cursors), uint64(from.size)<<32|uint64(from.start))
		return
	}
	placePortably(values, cursors, from)
}

func gather(into *lanes, text []byte, values *group, offset int) int {
	if hasAVX2 {
		return gatherAVX2(into, &text[0], values, offset)
	}
	return gatherPortably(into, text, values, offset)
}

func scatter(from *lanes, used int, text []byte, stride int, sizes *lane) {
	if hasAVX2 {
		scatterAVX2(from, used, &text[0], stride, sizes)
		return
	}
	scatterPortably(from, used, text, stride, sizes)
}

//go:noescape
func surveyAVX2(first *lane, count int, into *[lanesAtOnce]survey)

func surveyLanes(some []lane, into *[lanesAtOnce]survey) {
	if hasAVX2 {
		surveyAVX2(&some[0], len(some), into)
		return
	}
	surveyPortably(some, into)
}

func transpose(some []lane) {
	if hasAVX2 {
		transposeAVX2(&some[0], len(some))
		return
	}
	transposePortably(some)
}

func interleave(lines []byte, at int, leads []storedLead, count int) int {
	if hasAVX2 {
		return interleaveAVX2(unsafe.SliceData(lines), at, len(lines), &leads[0], &leads[len(leads)-1], count)
	}
	return interleavePortably(lines, at, leads, count)
}
