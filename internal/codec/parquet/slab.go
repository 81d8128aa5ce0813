package parquet

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/parquet-go/parquet-go"

	"github.com/weir-stream/weir/internal/record"
)

// A slab is a cursor's columns for some rows. It lies within one page of each flat column, whose texts and codes it borrows.
type slab struct {
	// first counts the rows before it.
	first   int64
	rows    int
	vectors []vector
	// widest bounds the length of a row's values.
	widest int
	// isOdd says that a row may be no valid record, so that each must be checked as text.
	isOdd bool

	// users counts the reader, while it cuts chunks from the slab, and those chunks.
	users atomic.Int32
	// others has the rest of the columns, if any row has been asked for in full.
	others []*slab
}

// A vector is one column of a slab, and the memory for it.
type vector struct {
	record.Column
	longest int
	isOdd   bool

	page    parquet.Page
	numbers []int64
	nulls   []bool
	codes   []int32
	values  []record.Value
	text    []byte
}

var spareSlabs = sync.Pool{New: func() any { return new(slab) }}

func (s *slab) begin(first int64, rows, columns int) {
	s.clear()
	s.first, s.rows = first, rows
	s.vectors = slices.Grow(s.vectors[:0], columns)[:columns]
}

func (s *slab) finish() {
	for i := range s.vectors {
		s.widest += s.vectors[i].longest
		s.isOdd = s.isOdd || s.vectors[i].isOdd
	}
}

func (s *slab) end() int64 { return s.first + int64(s.rows) }

func (s *slab) clear() {
	for i := range s.vectors {
		s.vectors[i].clear()
	}
	for _, other := range s.others {
		other.clear()
	}
	s.widest, s.isOdd, s.others = 0, false, nil
}

// columns returns some of the rows.
func (s *slab) columns(from, to int) []record.Column {
	columns := make([]record.Column, len(s.vectors))
	for i := range columns {
		columns[i] = s.vectors[i].Slice(from, to)
	}
	return columns
}

func (v *vector) clear() {
	v.releasePage()
	v.Column, v.longest, v.isOdd, v.text = record.Column{}, 0, false, v.text[:0]
}

func (v *vector) releasePage() {
	if v.page != nil {
		parquet.Release(v.page)
	}
	v.page = nil
}

// resized returns a buffer with a length, and any content.
func resized[T any](buffer *[]T, length int) []T {
	*buffer = slices.Grow((*buffer)[:0], length)[:length]
	return *buffer
}
