//go:build !amd64 || purego

package csv

import "github.com/weir-stream/weir/internal/record"

func findRows(text []byte, separator byte, columns int, into []int32, most int) (rows, end int) {
	return findRowsPortably(text, separator, columns, into, most)
}

func findOdd(text []byte, separator byte) (position, separators int) {
	return findOddPortably(text, separator)
}

func locate(text []byte, columns int, wanted []wantedColumn, spans []record.Span, o *outline) {
	locatePortably(text, columns, wanted, spans, o)
}
