package record

import (
	"bytes"
	"slices"
	"sync"
	"unsafe"
)

// A selection finds which rows of typed columns some records are, so that a loop over a column need not visit them.
type selection struct{ rows []uint16 }

// of returns the rows of the first records, for as long as they share a view. They are valid until the next call.
func (s *selection) of(records []*Record) []uint16 {
	shared, first := records[0].view, int(records[0].row)
	if len(shared.rows) > first {
		count := min(len(records), len(shared.rows)-first)
		if areSame(records[:count], shared.rows[first:][:count]) {
			return everyRow()[first:][:count]
		}
	}
	s.rows = slices.Grow(s.rows[:0], len(records))
	rows := s.rows[:len(records)]
	for i, r := range records {
		if r.view != shared {
			return rows[:i]
		}
		rows[i] = r.row
	}
	return rows
}

var everyRow = sync.OnceValue(func() []uint16 {
	rows := make([]uint16, MostTypedRows)
	for i := range rows {
		rows[i] = uint16(i)
	}
	return rows
})

// pick copies the items at some rows.
func pick[T any](dst, items []T, rows []uint16) {
	if first := rows[0]; &rows[0] == &everyRow()[first] {
		copy(dst[:len(rows)], items[first:])
		return
	}
	dst = dst[:len(rows)]
	for i, row := range rows {
		dst[i] = items[row]
	}
}

// areSame is slices.Equal for items that are equal just if their memory is, which is quicker to compare.
func areSame[T int32 | *Record](a, b []T) bool {
	memoryOf := func(list []T) []byte {
		return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(list))), len(list)*int(unsafe.Sizeof(list[0])))
	}
	return bytes.Equal(memoryOf(a), memoryOf(b))
}
