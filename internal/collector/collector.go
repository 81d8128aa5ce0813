// Package collector suits Go's garbage collector to a run. Only the command calls it,
// so a program that embeds Weir keeps its own settings.
package collector

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"
)

// LimitHeap lets the collector rest far from a budget and work harder near it. A limit that the
// buffers alone exceed would only make it run without end.
func LimitHeap(budget int64) {
	const least = 96 << 20
	debug.SetMemoryLimit(max(budget/8*7, least))
}

// How much the heap may grow between collections, in percent.
const (
	usualGrowth  = 100
	finiteGrowth = 200
	// Much of a live run's heap is messages, which hold no pointers and cost little to collect.
	liveGrowth = 50
	// The percentage also sets when the first collection comes: with this one, at 48 MiB.
	firstGrowth = 1200
)

var pace = struct {
	sync.Mutex
	growth       int
	hasCollected bool
}{growth: usualGrowth}

// Postpone spares the process any collection while its heap is small.
var Postpone = sync.OnceFunc(func() {
	change(func() {})
	runtime.AddCleanup(new(*byte), func(struct{}) {
		change(func() { pace.hasCollected = true })
	}, struct{}{})
})

// Pace sets the collector for a run, whose inputs may be live.
func Pace(isLive bool) {
	Postpone()
	change(func() {
		pace.growth = finiteGrowth
		if isLive {
			pace.growth = liveGrowth
		}
	})
}

func change(edit func()) {
	pace.Lock()
	defer pace.Unlock()
	edit()
	switch {
	case os.Getenv("GOGC") != "":
	case pace.hasCollected || pace.growth == liveGrowth:
		debug.SetGCPercent(pace.growth)
	default:
		debug.SetGCPercent(firstGrowth)
	}
}
