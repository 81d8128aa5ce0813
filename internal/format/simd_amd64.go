//go:build !purego

package format

import "golang.org/x/sys/cpu"

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1

//go:noescape
func findSeparatorsAVX2(text *byte, separator byte, positions *int32, limit int) (count, stop, quotes int)

func findSeparators(text []byte, separator byte, positions []int32, limit int) (count, stop, quotes int) {
	if hasAVX2 {
		return findSeparatorsAVX2(&text[0], separator, &positions[0], limit)
	}
	return findSeparatorsPortably(text, separator, positions, limit)
}
