package sandbox

import (
	"fmt"
	"runtime"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/dop251/goja"
)

// DefaultLimit is the time that one call has.
const DefaultLimit = time.Second

// maxGrowth is how much memory one call may take and keep.
const maxGrowth = 256 << 20

// An Overrun is a call that was stopped for its time or its memory. It says
// nothing about the record, so it is not a fault.
type Overrun struct {
	Location string
	// Limit is zero if it was memory that ran out.
	Limit time.Duration
}

func (o *Overrun) Error() string {
	if o.Limit == 0 {
		return fmt.Sprintf("%s: the script took over %d MiB of memory in one call", o.Location, maxGrowth>>20)
	}
	return fmt.Sprintf("%s: the script ran for over %s in one call", o.Location, o.Limit)
}

// A watch interrupts a call that lasts too long or grows too much. Its timer runs
// only while calls are being made, so a Sandbox needs no closing.
//
// An interruption can land just after the call that earned it. The caller tries
// that call again, as it does for any Overrun, so no result depends on this.
type watch struct {
	calls       atomic.Uint64
	busy, armed atomic.Bool
	fired       atomic.Pointer[Overrun]

	vm    *goja.Runtime
	limit time.Duration

	// What the timer knows of the call that it last saw.
	seen uint64
	age  time.Duration
	heap int64
}

const lookEvery = 20 * time.Millisecond

var matchTimeout sync.Mutex

func init() {
	// goja cannot interrupt a match. This ends one after the watch has fired, so
	// that the script never sees the failure.
	regexp2.DefaultMatchTimeout = matchFactor * DefaultLimit
}

const matchFactor = 3

func (w *watch) start(vm *goja.Runtime, limit time.Duration) {
	w.vm, w.limit = vm, limit
	matchTimeout.Lock()
	defer matchTimeout.Unlock()
	if matchFactor*limit > regexp2.DefaultMatchTimeout {
		regexp2.DefaultMatchTimeout = matchFactor * limit
	}
}

func (w *watch) enter() {
	w.busy.Store(true)
	w.arm()
}

func (w *watch) leave() { w.busy.Store(false) }

func (w *watch) arm() {
	if !w.armed.Load() && w.armed.CompareAndSwap(false, true) {
		set := time.Now()
		time.AfterFunc(lookEvery, func() { w.look(time.Since(set)) })
	}
}

func (w *watch) look(elapsed time.Duration) {
	// A long gap is more likely a process that was suspended than a busy one.
	const longestGap = 10 * lookEvery
	switch call := w.calls.Load(); {
	case call != w.seen || !w.busy.Load():
		w.seen, w.age, w.heap = call, 0, heapSize()
	case w.hasGrown():
		w.fire(Overrun{})
	default:
		w.age += min(elapsed, longestGap)
		if w.age >= w.limit {
			w.fire(Overrun{Limit: w.limit})
		}
	}
	w.armed.Store(false)
	if w.busy.Load() {
		w.arm()
	}
}

func (w *watch) fire(o Overrun) {
	w.fired.Store(&o)
	w.vm.Interrupt(nil)
}

func (w *watch) hasGrown() bool {
	if heapSize()-w.heap <= maxGrowth {
		return false
	}
	runtime.GC()
	return heapSize()-w.heap > maxGrowth && w.calls.Load() == w.seen
}

func heapSize() int64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}
