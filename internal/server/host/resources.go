package host

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"

	"github.com/dustin/go-humanize"
)

// LimitHeap lets the collector rest far from a budget and work harder near it. A limit that the
// buffers alone exceed would only make it run without end.
func LimitHeap(budget int64) {
	const least = 96 << 20
	debug.SetMemoryLimit(max(budget/8*7, least))
}

// PaceCollector suits it to a run. Much of a live one's heap is messages, which hold no pointers and cost little to collect.
func PaceCollector(live bool) {
	switch {
	case os.Getenv("GOGC") != "":
	case live:
		isLive.Store(true)
		debug.SetGCPercent(50)
	default:
		awaitGrowth()
	}
}

var isLive atomic.Bool

// awaitGrowth spares a run any collection while its heap is under 32 MiB, since the percentage also sets when the first one comes.
var awaitGrowth = sync.OnceFunc(func() {
	debug.SetGCPercent(800)
	runtime.AddCleanup(new(*byte), func(struct{}) {
		if !isLive.Load() {
			debug.SetGCPercent(200)
		}
	}, struct{}{})
})

// SpareThread lets requests run beside the workers, whose number it returns. Go would
// otherwise notice a request only when it next interrupts a busy worker, 10 ms or more later.
func SpareThread(workers int) int {
	const spare = 1 // more would be woken whenever a worker yields, and slow the pipeline
	cores := runtime.GOMAXPROCS(0)
	runtime.GOMAXPROCS(cores + spare)
	return cmp.Or(workers, cores)
}

// Allow says how much of the server's memory the run may use, for now.
var Allow = define("allow", func(h *Host, _ context.Context, bytes int64) (Nothing, error) {
	h.allowance.Store(bytes)
	return Nothing{}, nil
})

// guardMemory weighs the heap after each collection, which costs an idle process nothing, and which a growing one cannot escape.
func (h *Host) guardMemory() {
	const leastCeiling, reportedStep = 512_000_000, 8 << 20
	ceiling := max(2*h.config.Memory, leastCeiling)
	LimitHeap(h.config.Memory)
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	afterEachCollection(func() {
		metrics.Read(samples)
		live := int64(samples[0].Value.Uint64())
		if live > ceiling {
			fmt.Fprintf(os.Stderr, "\n%sout of memory: it held over %s that cannot be spilled to disk, as a script or a table may; "+
				"have it hold less, or give the server a larger --memory\n", fatalPrefix, humanize.Bytes(uint64(ceiling)))
			os.Exit(1)
		}
		// What cannot be spilled must not keep the collector running.
		LimitHeap(max(h.allowance.Load(), live/2*3))
		h.mu.Lock()
		reported := h.progress.Heap
		h.mu.Unlock()
		if change := max(live-reported, reported-live); change > max(reportedStep, reported/8) {
			h.advance(func(p *Progress) { p.Heap = live })
		}
	})
}

func afterEachCollection(f func()) {
	runtime.AddCleanup(new(*byte), func(struct{}) {
		f()
		afterEachCollection(f)
	}, struct{}{})
}
