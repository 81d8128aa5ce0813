package state

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"sort"

	"github.com/weir-stream/weir/internal/record"
)

// A cellRun is a sorted run of a step's cells and timers, whose keys start with their table's byte.
// It is pages and then a trailer, each with a checksum. The trailer has an index of the pages
// and a filter of the cells, and is kept in memory, so a lookup is one small read.
type cellRun struct {
	runHeader
	filtered
	content io.ReaderAt
	// separators has, for each page, a short key that is after the page before and not after this one's first.
	separators []byte
	pages      []pageBounds
	// merging is guarded by Store.listMu.
	merging bool
}

// A runHeader is what a step's list says of a run.
type runHeader struct {
	id uint64
	// inline says that the run is a value in Pebble, and not a file.
	inline            bool
	trailerAt, length int64
	// keys and cells count tombstones too. growth is how many more keys have a value than in the older runs.
	keys, cells, growth int64
}

// pageBounds are where a page's separator ends, and where the page does.
type pageBounds struct{ separatorEnd, end int64 }

func (h *runHeader) append(dst []byte) []byte {
	dst = record.AppendBool(binary.AppendUvarint(dst, h.id), h.inline)
	for _, n := range [...]int64{h.trailerAt, h.length, h.keys, h.cells, h.growth} {
		dst = binary.AppendVarint(dst, n)
	}
	return dst
}

func parseRunList(stored []byte) (headers []runHeader, _ error) {
	r := record.NewReader(stored)
	for r.More() {
		headers = append(headers, runHeader{r.Uint(), r.Bool(), r.Int(), r.Int(), r.Int(), r.Int(), r.Int()})
	}
	return headers, r.Err()
}

const checksumSize = 4

func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

func appendChecksum(data []byte) []byte {
	return binary.LittleEndian.AppendUint32(data, checksum(data))
}

// checked returns what a checksum follows.
func checked(stored []byte) ([]byte, error) {
	end := len(stored) - checksumSize
	if end < 0 || checksum(stored[:end]) != binary.LittleEndian.Uint32(stored[end:]) {
		return nil, record.ErrDamaged
	}
	return stored[:end], nil
}

// read returns part of the run, in buffer if there is room.
func (r *cellRun) read(buffer []byte, start, end int64) ([]byte, error) {
	buffer = slices.Grow(buffer[:0], int(end-start))[:end-start]
	n, err := r.content.ReadAt(buffer, start)
	switch {
	case n == len(buffer):
		return buffer, nil
	case errors.Is(err, io.EOF):
		return nil, record.ErrDamaged
	}
	return nil, err
}

func (r *cellRun) readTrailer() error {
	stored, err := r.read(nil, r.trailerAt, r.length)
	if err == nil {
		stored, err = checked(stored)
	}
	if err != nil {
		return err
	}
	trailer := record.NewReader(stored)
	r.pages = make([]pageBounds, trailer.Uint())
	for i := range r.pages {
		r.separators = append(r.separators, trailer.Bytes()...)
		r.pages[i] = pageBounds{int64(len(r.separators)), r.startOf(i) + int64(trailer.Uint())}
	}
	blocks := trailer.Bytes()
	r.filter, r.size = make(filter, 0, len(blocks)/filterBlockSize).appendStored(blocks), r.trailerAt
	return trailer.Err()
}

func (r *cellRun) appendTrailer(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(r.pages)))
	for i, page := range r.pages {
		dst = binary.AppendUvarint(record.AppendBytes(dst, r.separator(i)), uint64(page.end-r.startOf(i)))
	}
	size := len(r.filter) * filterBlockSize
	return r.filter.appendBinary(slices.Grow(binary.AppendUvarint(dst, uint64(size)), size+checksumSize))
}

func (r *cellRun) startOf(page int) int64 {
	if page == 0 {
		return 0
	}
	return r.pages[page-1].end
}

func (r *cellRun) separator(page int) []byte {
	if page == 0 {
		return nil
	}
	return r.separators[r.pages[page-1].separatorEnd:r.pages[page].separatorEnd]
}

// pageOf returns the only page that could have a key, which is known to be no earlier than first.
func (r *cellRun) pageOf(key []byte, first int) int {
	// Keys that are looked up together come in order, so the page is seldom far.
	span := 1
	for first+span < len(r.pages) && bytes.Compare(r.separator(first+span), key) <= 0 {
		first, span = first+span, 2*span
	}
	span = min(span, len(r.pages)-first)
	return first + sort.Search(span-1, func(i int) bool { return bytes.Compare(r.separator(first+1+i), key) > 0 })
}

// A runWriter makes a run of keys that come in order.
type runWriter struct {
	run      *cellRun
	out      io.Writer
	err      error
	pageSize int
	page     pageWriter
	// hashes are those of the page's cells, which the filter takes faster together.
	hashes []uint64
}

func (w *runWriter) add(key, value []byte) {
	r := w.run
	if len(w.page.data) > 0 && len(w.page.data)+len(value) > w.pageSize {
		shared := sharedHead(w.page.last, key)
		w.endPage()
		r.separators = append(r.separators, key[:shared+1]...)
	}
	w.page.add(key, value)
	r.keys++
	if key[0] == cellTable {
		w.hashes = append(w.hashes, Hash(key))
	}
}

func (w *runWriter) endPage() {
	r := w.run
	for _, hash := range w.hashes {
		r.filter.add(hash)
	}
	r.cells += int64(len(w.hashes))
	w.page.data = appendChecksum(w.page.data)
	w.write(w.page.data)
	r.pages = append(r.pages, pageBounds{int64(len(r.separators)), r.length})
	w.hashes = w.hashes[:0]
	w.page.reset()
}

func (w *runWriter) write(data []byte) {
	w.run.length += int64(len(data))
	if w.err == nil {
		_, w.err = w.out.Write(data)
	}
}

func (w *runWriter) finish() error {
	r := w.run
	w.endPage()
	r.filter, r.size, r.trailerAt = r.filter.fitted(int(r.cells)), r.length, r.length
	w.write(appendChecksum(r.appendTrailer(nil)))
	return w.err
}
