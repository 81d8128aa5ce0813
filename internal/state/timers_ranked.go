package state

import (
	"unsafe"

	"github.com/weir-stream/weir/internal/cpu"
	"github.com/weir-stream/weir/internal/record"
)

// Ranked timers stand for single records, so they fire as often as they are set, and mostly in
// the order in which they were. Those wait in a sorted list, and only the rest in a heap. Neither
// is told when a timer changes: it is added again, and the old one is skipped when it comes first.
type rankedTimers struct {
	// sorted is in use from the index next on.
	sorted []ranked
	next   int
	heap   []ranked
}

type ranked struct {
	due   record.Time
	rank  uint64
	entry *Entry
}

func (a *ranked) before(b *ranked) bool { return a.due < b.due || a.due == b.due && a.rank < b.rank }

func (t *rankedTimers) add(timer ranked) {
	const mostMoved = 16
	if t.next > len(t.sorted)/2 {
		t.sorted, t.next = append(t.sorted[:0], t.sorted[t.next:]...), 0
	}
	at := len(t.sorted)
	if at-t.next > mostMoved && timer.before(&t.sorted[at-1-mostMoved]) {
		t.heap = append(t.heap, timer)
		t.rise(len(t.heap)-1, timer)
		return
	}
	t.sorted = append(t.sorted, timer)
	for ; at > t.next && timer.before(&t.sorted[at-1]); at-- {
		t.sorted[at], t.sorted[at-1] = t.sorted[at-1], timer
	}
}

func (t *rankedTimers) rise(at int, timer ranked) {
	for ; at > 0 && timer.before(&t.heap[(at-1)/2]); at = (at - 1) / 2 {
		t.heap[at] = t.heap[(at-1)/2]
	}
	t.heap[at] = timer
}

func (t *rankedTimers) startsInHeap() bool {
	return len(t.heap) > 0 && (t.next == len(t.sorted) || t.heap[0].before(&t.sorted[t.next]))
}

// first returns the earliest, which may have changed since, or nil.
func (t *rankedTimers) first() *ranked {
	switch {
	case t.startsInHeap():
		return &t.heap[0]
	case t.next < len(t.sorted):
		return &t.sorted[t.next]
	}
	return nil
}

func (t *rankedTimers) dropFirst() {
	if !t.startsInHeap() {
		t.next++
		return
	}
	last, at := len(t.heap)-1, 0
	for child := 1; child < last; child = 2*at + 1 {
		if child+1 < last && t.heap[child+1].before(&t.heap[child]) {
			child++
		}
		t.heap[at], at = t.heap[child], child
	}
	t.rise(at, t.heap[last])
	t.heap = t.heap[:last]
}

func (s *Shard) isCurrent(timer *ranked) bool {
	return timer.due == timer.entry.Due && timer.rank == s.RankOf(timer.entry)
}

// nextRanked is the short way of NextTimer, for while ranked timers are due before all others.
func (s *Shard) nextRanked(limit record.Time) (e *Entry, isSettled bool) {
	for first := s.rankedIfFirst(); first != nil && s.unloaded == nil; first = s.rankedIfFirst() {
		s.NextDue = first.due
		switch {
		case first.due > limit:
			return nil, true
		case s.isCurrent(first):
			return first.entry, true
		}
		s.dropRanked()
	}
	return nil, false
}

// dropRanked removes the first ranked timer, and starts fetching what those after it will need.
func (s *Shard) dropRanked() {
	s.ranked.dropFirst()
	coming := s.ranked.sorted[s.ranked.next:]
	if len(coming) <= 2*stride {
		return
	}
	value := coming[stride].entry.valueAddress()
	cpu.Prefetch(value, value+64, uintptr(unsafe.Pointer(coming[2*stride].entry)))
	for depth := range stride - 1 {
		if v := coming[stride-1-depth].entry.Value; v != nil && s.step.locator != nil {
			cpu.Prefetch(s.step.locator.Locate(v, depth))
		}
	}
}
