package state

import (
	"github.com/weir-stream/weir/internal/cpu"
	"github.com/weir-stream/weir/internal/record"
)

// Taking a crowd of timers from a heap one by one misses the cache at every level.
// Sorting them once is quicker, and tells whose state to fetch ahead.

const isReady = -1

// A crowd has at least so many timers, and one in leastShare of the queue's.
const leastCrowd, leastShare = 16, 8

// first returns the earliest of the queued and ready timers, or nil.
func (t *timers) first() *queued {
	t.order()
	for len(t.ready) > 0 && t.ready[0].entry.queuedAt != isReady {
		t.ready = t.ready[1:]
		if len(t.ready) == 0 {
			t.ready = nil
		}
	}
	switch {
	case len(t.ready) > 0 && (len(t.queue) == 0 || t.ready[0].before(&t.queue[0])):
		return &t.ready[0]
	case len(t.queue) > 0:
		return &t.queue[0]
	}
	return nil
}

// takeReady takes out the timers that are due first, if that is by limit and they are enough to pay for a pass over the queue.
func (t *timers) takeReady(limit record.Time) bool {
	if len(t.ready) > 0 {
		return false
	}
	due := t.queue[0].due
	for _, q := range t.queue[len(t.queue)-t.unordered:] {
		due = min(due, q.due)
	}
	if due > limit || due == t.countedDue {
		return false
	}
	t.countedDue = due
	crowd := t.countDue(due, len(t.queue))
	if crowd < max(leastCrowd, len(t.queue)/leastShare) {
		return false
	}
	all := t.queue
	t.queue, t.unordered, t.ready = all[:0], 0, make([]queued, 0, crowd)
	for i, q := range all {
		if i+4*stride < len(all) {
			all[i+4*stride].entry.prefetch()
		}
		q.due = q.entry.Due
		if q.due == t.countedDue {
			t.ready, q.entry.queuedAt = append(t.ready, q), isReady
		} else {
			t.enqueue(q)
		}
	}
	sortByAddress(t.ready)
	return true
}

// HasDue reports whether about so many timers, or more, are due before a time.
func (s *Shard) HasDue(count int, before record.Time) bool {
	return s.NextDue < before && s.countDue(before-1, count) == count
}

// countDue counts, up to most, the timers in the queue that are due by a time.
func (t *timers) countDue(by record.Time, most int) int {
	ordered := len(t.queue) - t.unordered
	count := countInHeap(t.queue[:ordered], 0, by, most)
	for i := ordered; i < len(t.queue) && count < most; i++ {
		if t.queue[i].due <= by {
			count++
		}
	}
	return count
}

func countInHeap(heap []queued, at int, by record.Time, most int) int {
	if most == 0 || at >= len(heap) || heap[at].due > by {
		return 0
	}
	count := 1 + countInHeap(heap, 2*at+1, by, most-1)
	return count + countInHeap(heap, 2*at+2, by, most-count)
}

func (t *timers) fetchReady() {
	if len(t.ready) > 2*stride {
		value := t.ready[stride].entry.valueAddress()
		cpu.Prefetch(value+128, value+128, value)
		t.ready[2*stride].entry.prefetch()
	}
}
