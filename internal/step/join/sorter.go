package join

import (
	"slices"
	"sort"

	"github.com/weir-stream/weir/internal/cpu"
	"github.com/weir-stream/weir/internal/record"
)

// A sorter gives one port's entries back in order of time, then arrival. Those that come in order
// wait in a list, and only the rest in a heap. So each in the heap is before the list's last, and
// came after any in the list that have its time.
type sorter struct {
	inOrder fifo[*entry]
	heap    []straggler
	// stragglers counts all that have been in the heap.
	stragglers uint64
	merged     []*entry
}

type straggler struct {
	time   record.Time
	number uint64
	entry  *entry
}

func (a *straggler) before(b *straggler) bool {
	return a.time < b.time || a.time == b.time && a.number < b.number
}

func (s *sorter) add(entries []*entry) {
	s.inOrder.tidy()
	latest := record.BeginningOfTime
	if list := s.inOrder.all(); len(list) > 0 {
		latest = list[len(list)-1].time
	}
	for _, e := range entries {
		if e.time >= latest {
			latest = e.time
			s.inOrder.push(e)
			continue
		}
		s.stragglers++
		s.heap = append(s.heap, straggler{})
		s.rise(len(s.heap)-1, straggler{e.time, s.stragglers, e})
	}
}

// countBefore counts those before a time, of some entries that are in order.
func countBefore(entries []*entry, t record.Time) int {
	if len(entries) == 0 || entries[0].time >= t {
		return 0
	}
	return sort.Search(len(entries), func(i int) bool { return entries[i].time >= t })
}

// takeBefore removes the entries before a time. They are valid until the next call of any method.
func (s *sorter) takeBefore(t record.Time) []*entry {
	list := s.inOrder.all()
	list = list[:countBefore(list, t)]
	s.inOrder.drop(len(list))
	if len(s.heap) == 0 {
		return list
	}
	s.merged = s.merged[:0]
	for len(s.heap) > 0 && s.heap[0].time < t {
		for ; len(list) > 0 && list[0].time <= s.heap[0].time; list = list[1:] {
			s.merged = append(s.merged, list[0])
		}
		s.merged = append(s.merged, s.popHeap())
	}
	s.merged = append(s.merged, list...)
	return s.merged
}

// all returns the entries in order, and leaves them.
func (s *sorter) all() []*entry {
	twin := sorter{inOrder: s.inOrder, heap: slices.Clone(s.heap)}
	return twin.takeBefore(record.EndOfTime)
}

func (s *sorter) popHeap() *entry {
	heap, at := s.heap, 0
	first, last := heap[0].entry, len(heap)-1
	for child := 1; child < last; child = 2*at + 1 {
		if child+1 < last && heap[child+1].before(&heap[child]) {
			child++
		}
		heap[at], at = heap[child], child
	}
	s.rise(at, heap[last])
	s.heap = heap[:last]
	return first
}

func (s *sorter) rise(at int, risen straggler) {
	for ; at > 0 && risen.before(&s.heap[(at-1)/2]); at = (at - 1) / 2 {
		s.heap[at] = s.heap[(at-1)/2]
	}
	s.heap[at] = risen
}

// appendMerged appends two lists that are in order of time, as one. Of entries with one time, the first list's come first.
func appendMerged(dst, first, second []*entry) []*entry {
	dst = slices.Grow(dst, len(first)+len(second))
	// Many of the entries were filled by another core.
	const mergeStride = 32
	i, j := 0, 0
	for i < len(first) && j < len(second) {
		if (i+j)%mergeStride == 0 {
			cpu.PrefetchPointed(first[i:min(i+2*mergeStride, len(first))])
			cpu.PrefetchPointed(second[j:min(j+2*mergeStride, len(second))])
		}
		// Which is next cannot be predicted, so this has no branch on it.
		pair, side := [2]*entry{first[i], second[j]}, 0
		if pair[1].time < pair[0].time {
			side = 1
		}
		dst = append(dst, pair[side])
		i, j = i+1-side, j+side
	}
	return append(append(dst, first[i:]...), second[j:]...)
}
