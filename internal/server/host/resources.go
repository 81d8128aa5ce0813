package host

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/metrics"

	"github.com/dustin/go-humanize"

	"github.com/weir-stream/weir/internal/collector"
)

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
	collector.LimitHeap(h.config.Memory)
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
		collector.LimitHeap(max(h.allowance.Load(), live/2*3))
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
