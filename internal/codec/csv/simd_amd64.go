//go:build !purego

package csv

import (
	"golang.org/x/sys/cpu"

	"github.com/weir-stream/weir/internal/record"
)

var (
	hasAVX2   = cpu.X86.HasAVX2 && cpu.X86.HasBMI1
	hasAVX512 = hasAVX2 && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VBMI2
)

//go:noescape
func findRowsAVX512(text *byte, size int, separator byte, columns int, into *int32, most int) (rows, end int)

//go:noescape
func findRowsAVX2(text *byte, size int, separator byte, columns int, into *int32, most int) (rows, end int)

func findRows(text []byte, separator byte, columns int, into []int32, most int) (rows, end int) {
	switch {
	case hasAVX512 && len(text) > 0:
		return findRowsAVX512(&text[0], len(text), separator, columns, &into[0], most)
	case hasAVX2 && len(text) > 0:
		return findRowsAVX2(&text[0], len(text), separator, columns, &into[0], most)
	}
	return findRowsPortably(text, separator, columns, into, most)
}

//go:noescape
func findOddAVX2(text *byte, size int, separator byte) (position, separators int)

func findOdd(text []byte, separator byte) (position, separators int) {
	const block = 32
	if hasAVX2 && len(text) > 0 && cap(text)-len(text) >= block {
		return findOddAVX2(&text[0], len(text), separator)
	}
	return findOddPortably(text, separator)
}

//go:noescape
func locateAMD64(text *byte, marks *int32, columns, rows int, wanted *wantedColumn, count int, spans *record.Span, slots int, lines *record.Span, odd *bool)

func locate(text []byte, columns int, wanted []wantedColumn, spans []record.Span, o *outline) {
	if len(wanted) == 0 {
		locatePortably(text, columns, wanted, spans, o)
		return
	}
	rows := len(o.lines)
	locateAMD64(&text[0], &o.marks[0], columns, rows, &wanted[0], len(wanted), &spans[0], len(spans)/rows, &o.lines[0], &o.odd[0])
}
