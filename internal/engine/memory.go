package engine

import (
	"fmt"
	"runtime"
	"runtime/metrics"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"
)

// DefaultMemory is a third of the memory of this process's cgroup, or else of the machine.
func DefaultMemory() int64 { return defaultMemory() }

var defaultMemory = sync.OnceValue(func() int64 {
	machine, err := memlimit.FromSystem()
	if err != nil {
		machine = 3 << 30
	}
	if limit, err := memlimit.FromCgroup(); err == nil {
		machine = min(machine, limit)
	}
	return int64(machine / 3)
})

// ceilingOf returns the memory at which work that cannot spill stops the run. Only a budget that was
// asked for is held to, since the default leaves most of the machine free.
func ceilingOf(budget int64) int64 {
	const least = 256_000_000
	if budget == DefaultMemory() {
		budget = budget * 5 / 2
	}
	return max(budget, least)
}

// errCrowd is for an event that cannot be split over commits, or sent on in parts.
func errCrowd(what string, ceiling int64) error {
	return fmt.Errorf("%s than fit in %s; run again with a larger --memory", what, humanize.Bytes(uint64(ceiling)))
}

// A memoryWatch decides when to spill by measuring the heap, so that steps need
// not account for their own state. Results do not depend on when that happens.
type memoryWatch struct {
	samples [2]metrics.Sample
	// floor is what was live after the last spill, which spilling again would not free.
	floor int64
	calls int
}

func (m *memoryWatch) read() (allocated, live int64) {
	m.samples[0].Name, m.samples[1].Name = "/memory/classes/heap/objects:bytes", "/gc/heap/live:bytes"
	metrics.Read(m.samples[:])
	return int64(m.samples[0].Value.Uint64()), int64(m.samples[1].Value.Uint64())
}

// isOver leaves about half of the budget for garbage and for the spill itself.
func (m *memoryWatch) isOver(budget int64) bool {
	const batchesPerLook, leastGrowth = 8, 4 << 20
	m.calls++
	if m.calls%batchesPerLook != 0 {
		return false
	}
	limit := max(budget/2, m.floor+max(budget/8, leastGrowth))
	allocated, live := m.read()
	if live <= limit && allocated > limit+limit/4 {
		runtime.GC()
		_, live = m.read()
	}
	return live > limit
}

func (m *memoryWatch) spilled(measure bool) {
	if measure {
		runtime.GC()
		_, m.floor = m.read()
	}
}
