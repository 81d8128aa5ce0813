package held

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/weir-stream/weir/internal/record"
)

// A Queue gives records back in order of time, then arrival. It is part of a cell's value, and
// the zero Queue is empty.
//
// It is an external merge sort. New records wait in the head, a heap. A full head is
// sorted into a run of pages, which are cells of their own, so a commit writes each once
// and they can spill. Each run makes the next head larger, so that the head, and the
// one page of each run that merging needs, both grow as the square root of the queue.
type Queue struct {
	head Page
	// dead counts the head's bytes that have been popped.
	dead int
	// sealed is nil while all the records are in the head.
	sealed *runs
}

type runs struct {
	// heap is ordered by each run's first record.
	heap      []run
	pagesMade int64
	records   int64
}

// A run is records in order, from an index in one page to the end of a later page.
type run struct {
	first          Position
	page, lastPage int64
	index          int
}

// Len counts the records.
func (q *Queue) Len() int64 {
	if q.sealed == nil {
		return int64(len(q.head.slots))
	}
	return int64(len(q.head.slots)) + q.sealed.records
}

// IsEmpty reports whether there are none.
func (q *Queue) IsEmpty() bool { return len(q.head.slots) == 0 && q.sealed == nil }

// First returns the position of the first record, or the end of time if there is none.
func (q *Queue) First() Position {
	switch {
	case q.startsInRun():
		return q.sealed.heap[0].first
	case len(q.head.slots) > 0:
		return q.head.slots[0].Position
	}
	return Position{Time: record.EndOfTime}
}

func (q *Queue) startsInRun() bool {
	return q.sealed != nil && (len(q.head.slots) == 0 || q.sealed.heap[0].first.Before(q.head.slots[0].Position))
}

// Push adds a record, whose body is what appendBody appends.
func (q *Queue) Push(shelf *Shelf, at Position, origin *record.Origin, appendBody func([]byte) []byte) {
	head := &q.head
	switch {
	case len(head.slots) == 0:
		*head, q.dead = shelf.takeSpare(), 0
	case q.dead > len(head.bodies)/2 && q.dead > pageSize/8:
		head.compact(&shelf.scratch)
		q.dead = 0
	case head.size()-q.dead >= q.headLimit():
		q.seal(shelf)
	}
	start := len(head.bodies)
	if cap(head.bodies) == 0 {
		// Most keys never have a second record, so the first gets no more room than it needs.
		shelf.scratch = appendBody(shelf.scratch[:0])
		head.bodies = slices.Clone(shelf.scratch)
	} else {
		head.bodies = appendBody(head.bodies)
	}
	s, i := slot{at, origin, uint32(start), uint32(len(head.bodies))}, len(head.slots)
	head.slots = append(head.slots, s)
	for ; i > 0 && at.Before(head.slots[(i-1)/2].Position); i = (i - 1) / 2 {
		head.slots[i], head.slots[(i-1)/2] = head.slots[(i-1)/2], s
	}
}

func (q *Queue) headLimit() int {
	const most = 64 << 20
	if q.sealed == nil {
		return pageSize
	}
	return min(pageSize*(1+len(q.sealed.heap)), most)
}

func (q *Queue) seal(shelf *Shelf) {
	if q.sealed == nil {
		q.sealed = new(runs)
	}
	sealed, slots := q.sealed, q.head.slots
	slices.SortFunc(slots, slot.compare)
	made := run{first: slots[0].Position, page: sealed.pagesMade}
	sealed.records += int64(len(slots))
	for len(slots) > 0 {
		count := 0
		for size := 0; count < len(slots) && size < pageSize; count++ {
			size += slotSize + int(slots[count].end-slots[count].start)
		}
		shelf.store(sealed.pagesMade, q.head.copyOf(slots[:count]))
		slots = slots[count:]
		sealed.pagesMade++
	}
	made.lastPage = sealed.pagesMade - 1
	i := len(sealed.heap)
	sealed.heap = append(sealed.heap, made)
	for ; i > 0 && made.first.Before(sealed.heap[(i-1)/2].first); i = (i - 1) / 2 {
		sealed.heap[i], sealed.heap[(i-1)/2] = sealed.heap[(i-1)/2], made
	}
	q.head.clear()
	q.dead = 0
}

// Peek returns the first record, which must exist. It is valid until the next Push with the same shelf.
func (q *Queue) Peek(shelf *Shelf) Record {
	if !q.startsInRun() {
		return q.head.record(&q.head.slots[0])
	}
	first := &q.sealed.heap[0]
	page := shelf.page(first.page, first.index)
	return page.record(&page.slots[first.index])
}

// Pop is Peek, and removes the record.
func (q *Queue) Pop(shelf *Shelf) Record {
	if q.startsInRun() {
		return q.popRun(shelf)
	}
	slots := q.head.slots
	r, last := q.head.record(&slots[0]), len(slots)-1
	if last == 0 {
		shelf.addSpare(q.head)
		q.head = Page{}
		return r
	}
	q.dead += len(r.Body)
	q.head.slots = slots[:last]
	moved, i := slots[last], 0
	for child := 1; child < last; child = 2*i + 1 {
		if child+1 < last && slots[child+1].Before(slots[child].Position) {
			child++
		}
		if moved.Before(slots[child].Position) {
			break
		}
		slots[i], i = slots[child], child
	}
	slots[i] = moved
	return r
}

func (q *Queue) popRun(shelf *Shelf) Record {
	sealed := q.sealed
	first := &sealed.heap[0]
	page := shelf.page(first.page, first.index)
	r := page.record(&page.slots[first.index])
	sealed.records--
	first.index++
	if first.index == len(page.slots) {
		shelf.store(first.page, nil)
		first.page, first.index = first.page+1, 0
	}
	switch last := len(sealed.heap) - 1; {
	case first.index > 0:
		first.first = page.slots[first.index].Position
	case first.page <= first.lastPage:
		first.first = shelf.page(first.page, 0).slots[0].Position
	case last == 0:
		q.sealed = nil
		return r
	default:
		*first, sealed.heap = sealed.heap[last], sealed.heap[:last]
	}
	sealed.sinkFirst()
	return r
}

func (r *runs) sinkFirst() {
	heap, i := r.heap, 0
	for child := 1; child < len(heap); child = 2*i + 1 {
		if child+1 < len(heap) && heap[child+1].first.Before(heap[child].first) {
			child++
		}
		if heap[i].first.Before(heap[child].first) {
			return
		}
		heap[i], heap[child], i = heap[child], heap[i], child
	}
}

// Newest yields, in order, the records that are not in pages.
func (q *Queue) Newest() iter.Seq[Record] { return q.head.records(q.head.sorted()) }

func (p *Page) records(slots []slot) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		for i := range slots {
			if !yield(p.record(&slots[i])) {
				return
			}
		}
	}
}

// Locate gives the addresses of the head's slots, and of the start and the end of its bodies, to be fetched ahead.
func (q *Queue) Locate() (slots, start, end uintptr) { return q.head.locate() }

// AppendState appends the stored form, less the pages.
func (q *Queue) AppendState(dst []byte) []byte {
	dst = q.head.AppendState(dst)
	if q.sealed == nil {
		return append(dst, 0)
	}
	dst = binary.AppendUvarint(dst, uint64(len(q.sealed.heap)))
	dst = binary.AppendVarint(binary.AppendVarint(dst, q.sealed.pagesMade), q.sealed.records)
	for _, r := range q.sealed.heap {
		dst = binary.AppendUvarint(binary.AppendVarint(dst, int64(r.first.Time)), r.first.Sequence)
		dst = binary.AppendVarint(binary.AppendVarint(dst, r.page), r.lastPage)
		dst = binary.AppendUvarint(dst, uint64(r.index))
	}
	return dst
}

// Decode reverses AppendState.
func (q *Queue) Decode(r *record.Reader) {
	q.head.decode(r)
	count := r.Uint()
	if count == 0 {
		return
	}
	q.sealed = &runs{pagesMade: r.Int(), records: r.Int()}
	for ; count > 0 && r.Err() == nil; count-- {
		q.sealed.heap = append(q.sealed.heap, run{Position{r.Time(), r.Uint()}, r.Int(), r.Int(), int(r.Uint() % pageSize)})
	}
}
