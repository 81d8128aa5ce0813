package state

import (
	"github.com/weir-stream/weir/internal/cpu"
	"github.com/weir-stream/weir/internal/record"
)

// Taking a crowd of timers from a heap one by one misses the cache at every level.
// Sorting them once is quicker, and tells whose state to fetch ahead.

const isReady = -1

// first returns the earliest of the queued and ready timers, or nil.
func (t *timers) first() *queued {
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

// takeReady takes out the timers that are due first, if they are enough to pay for a pass over the queue.
func (t *timers) takeReady() bool {
	const leastCrowd, leastShare = 16, 8
	if len(t.ready) > 0 || t.queue[0].due == t.countedDue {
		return false
	}
	t.countedDue = t.queue[0].due
	crowd := t.countDue(0, t.countedDue, len(t.queue))
	if crowd < max(leastCrowd, len(t.queue)/leastShare) {
		return false
	}
	all := t.queue
	t.queue, t.ready = all[:0], make([]queued, 0, crowd)
	for i, q := range all {
		if i+4*stride < len(all) {
			all[i+4*stride].entry.prefetch()
		}
		q.due = q.entry.Due
		if q.due == t.countedDue {
			t.ready, q.entry.queuedAt = append(t.ready, q), isReady
		} else {
			t.queue = append(t.queue, q)
			t.rise(len(t.queue) - 1)
		}
	}
	sortByAddress(t.ready)
	return true
}

// HasDue reports whether about so many timers, or more, are due before a time.
func (s *Shard) HasDue(count int, before record.Time) bool {
	return s.NextDue < before && s.countDue(0, before-1, count) == count
}

// countDue counts, up to most, the timers in a branch of the queue that are due by a time.
func (t *timers) countDue(at int, by record.Time, most int) int {
	if most == 0 || at >= len(t.queue) || t.queue[at].due > by {
		return 0
	}
	count := 1 + t.countDue(2*at+1, by, most-1)
	return count + t.countDue(2*at+2, by, most-count)
}

func (t *timers) fetchReady() {
	if len(t.ready) > 2*stride {
		value := t.ready[stride].entry.valueAddress()
		cpu.Prefetch(value+128, value+128, value)
		t.ready[2*stride].entry.prefetch()
	}
}
