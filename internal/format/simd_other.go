//go:build !amd64 || purego

package format

func findSeparators(text []byte, separator byte, positions []int32, limit int) (count, stop, quotes int) {
	return findSeparatorsPortably(text, separator, positions, limit)
}
