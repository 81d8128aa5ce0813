package state

import (
	"slices"
	"unsafe"

	"github.com/weir-stream/weir/internal/cpu"
)

// Taking a crowd of timers from a heap one by one misses the cache at every level.
// Sorting them once is quicker, and tells whose state to fetch ahead.

const isRipe = -1

// first returns the earliest of the queued and ripe timers, or nil.
func (t *timers) first() *queued {
	for len(t.ripe) > 0 && t.ripe[0].entry.queuedAt != isRipe {
		if t.ripe = t.ripe[1:]; len(t.ripe) == 0 {
			t.ripe = nil
		}
	}
	switch {
	case len(t.ripe) > 0 && (len(t.queue) == 0 || t.ripe[0].before(&t.queue[0])):
		return &t.ripe[0]
	case len(t.queue) > 0:
		return &t.queue[0]
	}
	return nil
}

// ripen takes out the timers that are due first, if they are enough to pay for a pass over the queue.
func (t *timers) ripen() bool {
	const leastCrowd, leastShare = 16, 8
	if len(t.ripe) > 0 || t.queue[0].due == t.weighed {
		return false
	}
	t.weighed = t.queue[0].due
	crowd := t.countWeighed(0)
	if crowd < max(leastCrowd, len(t.queue)/leastShare) {
		return false
	}
	all := t.queue
	t.queue, t.ripe = all[:0], make([]queued, 0, crowd)
	for _, q := range all {
		if q.due = q.entry.Due; q.due == t.weighed {
			t.ripe, q.entry.queuedAt = append(t.ripe, q), isRipe
		} else {
			t.queue = append(t.queue, q)
			t.rise(len(t.queue) - 1)
		}
	}
	slices.SortFunc(t.ripe, func(a, b queued) int {
		if a.before(&b) {
			return -1
		}
		return 1
	})
	return true
}

func (t *timers) countWeighed(at int) int {
	if at >= len(t.queue) || t.queue[at].due != t.weighed {
		return 0
	}
	return 1 + t.countWeighed(2*at+1) + t.countWeighed(2*at+2)
}

func (t *timers) fetchRipe() {
	if len(t.ripe) > 2*stride {
		value := t.ripe[stride].entry.valueAddress()
		cpu.Prefetch(value, value+128, uintptr(unsafe.Pointer(t.ripe[2*stride].entry)))
	}
}
