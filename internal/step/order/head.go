package order

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/step/held"
)

// The head holds the newest records.
type head struct {
	// pages counts those sealed so far.
	pages int64
	// records are in order of arrival, and their bodies are in bodies.
	records []held.Record
	bodies  []byte
	// released counts the bytes in bodies that are no longer needed.
	released int
	// heap is a binary heap of the records that are not yet released.
	heap []heapEntry
}

type heapEntry struct {
	time  record.Time
	index int
}

func (a heapEntry) compare(b heapEntry) int {
	if a.time != b.time {
		return cmp.Compare(a.time, b.time)
	}
	return a.index - b.index
}

// sizes are in bytes. A head's weighs what each commit rewrites against the number of runs to merge, which needs one page of each.
type sizes struct{ page, firstHead int }

const largestHead = 1 << 20

var (
	sizesOfOneKey = sizes{page: 16 << 10, firstHead: largestHead}
	// A key whose state has spilled reads its head to add a record, and a page to release one.
	sizesOfManyKeys = sizes{page: 4 << 10, firstHead: 4 << 10}
)

// isFull lets the head grow as the square root of what it has sealed, and so the number of runs does too.
func (h *head) isFull(s sizes) bool {
	size := len(h.bodies) - h.released
	return size >= s.firstHead && size >= min(s.firstHead*int(math.Sqrt(float64(h.pages))), largestHead)
}

func (h *head) add(r *record.Record) {
	if h.released > len(h.bodies)/2 {
		h.compact()
	}
	start := len(h.bodies)
	h.bodies = held.AppendBody(h.bodies, r)
	h.push(held.Record{Time: r.Time, Origin: r.Origin, Body: h.bodies[start:]})
}

func (h *head) push(r held.Record) {
	p, at := heapEntry{r.Time, len(h.records)}, len(h.heap)
	h.records, h.heap = append(h.records, r), append(h.heap, p)
	for ; at > 0 && p.time < h.heap[(at-1)/2].time; at = (at - 1) / 2 {
		h.heap[at] = h.heap[(at-1)/2]
	}
	h.heap[at] = p
}

func (h *head) peek() *held.Record {
	if len(h.heap) == 0 {
		return nil
	}
	return &h.records[h.heap[0].index]
}

func (h *head) pop() {
	last := len(h.heap) - 1
	if last == 0 {
		h.clear()
		return
	}
	h.released += len(h.peek().Body)
	p, at := h.heap[last], 0
	h.heap = h.heap[:last]
	for child := 1; child < last; child = 2*at + 1 {
		if child+1 < last && h.heap[child+1].compare(h.heap[child]) < 0 {
			child++
		}
		if p.compare(h.heap[child]) < 0 {
			break
		}
		h.heap[at], at = h.heap[child], child
	}
	h.heap[at] = p
}

func (h *head) clear() {
	h.records, h.bodies, h.heap, h.released = h.records[:0], h.bodies[:0], h.heap[:0], 0
}

// compact lets go of the records that have been released, since a key that is in use never empties its head.
func (h *head) compact() {
	waiting, records := h.heap, h.records
	slices.SortFunc(waiting, func(a, b heapEntry) int { return a.index - b.index })
	h.clear()
	// Each record moves towards the front, so none is overwritten before it has been read.
	for _, p := range waiting {
		h.pushCopy(records[p.index])
	}
}

func (h *head) pushCopy(r held.Record) {
	start := len(h.bodies)
	h.bodies = append(h.bodies, r.Body...)
	h.push(held.Record{Time: r.Time, Origin: r.Origin, Body: h.bodies[start:]})
}

// seal moves all the records into pages.
func (h *head) seal(pageSize int, store func(number int64, p *page)) {
	slices.SortFunc(h.heap, heapEntry.compare)
	stored, before := make([]byte, 0, 2*pageSize), &held.Record{}
	for i, p := range h.heap {
		r := &h.records[p.index]
		stored, before = r.AppendAfter(stored, before), r
		if len(stored) >= pageSize || i == len(h.heap)-1 {
			store(h.pages, newPage(stored))
			h.pages++
			stored, before = stored[:0], &held.Record{}
		}
	}
	h.clear()
}

func (h *head) AppendState(dst []byte) []byte {
	dst = binary.AppendUvarint(binary.AppendVarint(dst, h.pages), uint64(len(h.heap)))
	before := &held.Record{}
	for _, p := range slices.SortedFunc(slices.Values(h.heap), heapEntry.compare) {
		r := &h.records[p.index]
		dst, before = r.AppendAfter(dst, before), r
	}
	return dst
}

func decodeHead(r *record.Reader) (*head, error) {
	h := &head{pages: r.Int()}
	var next held.Record
	for count := r.Uint(); count > 0 && r.Err() == nil; count-- {
		next.Advance(r)
		h.pushCopy(next)
	}
	return h, r.Err()
}
