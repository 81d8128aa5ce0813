//go:build !purego

package csv

import "golang.org/x/sys/cpu"

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1

//go:noescape
func findRowsAVX2(text *byte, size int, separator byte, columns int, into *int32, most int) (rows, end int)

func findRows(text []byte, separator byte, columns int, into []int32, most int) (rows, end int) {
	if hasAVX2 && len(text) > 0 {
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
