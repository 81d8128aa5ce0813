package value

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/weir-stream/weir/internal/record"
)

// A Mode is how a call is being run.
type Mode uint8

// The modes. Loading is compiled code's top level, whose values last as long as the Heap.
const (
	Compiled Mode = iota
	Loading
	Interpreted
)

// A Heap is where one goroutine's calls make and change their values.
type Heap struct {
	// Now is what Date and moment take for the present.
	Now record.Time
	// Seed is asked, once in each call that uses Math.random, what to draw from.
	Seed func() uint64
	// Interpreter returns goja, starting it if need be.
	Interpreter func() Interpreter

	mode Mode
	// calls counts those begun.
	calls  uint64
	serial uint64
	random rand.PCG
	seeded bool

	fuel int
	// stopAt is counted from made. It is 0 until the call first looks at the clock.
	made          time.Time
	limit, stopAt time.Duration

	shapes  *Shapes
	editors [mostOwners]*Editor
	// loaded holds the objects that the top level has made so far.
	loaded []*Object
	// owned has some of the text that has been cloned, by its hash.
	owned [512]string
	arena
}

// NewHeap returns a heap for the trees whose shapes are given. limit is the time that a call has.
func NewHeap(shapes *Shapes, limit time.Duration) *Heap {
	h := &Heap{shapes: shapes, limit: limit, made: time.Now()}
	h.NewEditor(literal, "a literal")
	return h
}

// Begin starts a call, which ends the life of all that the last one left fresh.
func (h *Heap) Begin(mode Mode) {
	if h.mode == Loading || h.grown || h.editors[literal].Changed || len(h.editors[literal].edits) > 0 {
		h.tidy()
	}
	h.mode, h.fuel, h.stopAt, h.seeded = mode, stepsPerLook, 0, false
	h.calls++
	h.reset()
}

// tidy does what few calls leave to be done.
func (h *Heap) tidy() {
	for _, o := range h.loaded {
		if o.owner == fresh {
			o.owner = constant
		}
	}
	h.loaded = nil
	h.editors[literal].Undo()
	h.editors[literal].Changed = false
	h.trim()
}

// Mode returns how the current call is being run.
func (h *Heap) Mode() Mode { return h.mode }

// Calls counts the calls begun, which tells each from the others.
func (h *Heap) Calls() uint64 { return h.calls }

// A Bailout is the panic with which compiled code gives up a call.
type Bailout struct {
	// ChangesConstant says that the call would change something made by the top level of a file.
	ChangesConstant bool
	// Thrown is nothing, or a value that the script may catch instead.
	Thrown Value
}

// Bail gives up a call of compiled code.
func (h *Heap) Bail() { panic(Bailout{}) }

// Throw ends a native function with a TypeError, which only goja can make.
func (h *Heap) Throw(format string, args ...any) {
	if h.mode != Interpreted {
		h.Bail()
	}
	h.Interpreter().Throw(fmt.Sprintf(format, args...))
}

// Spend accounts for steps of work.
func (h *Heap) Spend(steps int) {
	h.fuel -= steps
	if h.fuel < 0 {
		h.refuel()
	}
}

// stepsPerLook is how much compiled code does between looks at the clock. Most calls never look.
const stepsPerLook = 1024

// refuel bails out of a call that has had its time, which leaves goja to say so.
func (h *Heap) refuel() {
	h.fuel = stepsPerLook
	if now := time.Since(h.made); h.stopAt == 0 {
		h.stopAt = now + h.limit
	} else if now > h.stopAt && h.mode != Interpreted {
		h.Bail()
	}
}

// Own clones text. Short text often recurs, and sessions that share it take less memory and find it in the cache.
func (h *Heap) Own(text string) string {
	const longestShared = 32
	if len(text) > longestShared {
		return strings.Clone(text)
	}
	known := &h.owned[uint(hashName(text))%uint(len(h.owned))]
	if *known != text {
		*known = strings.Clone(text)
	}
	return *known
}

// Random is Math.random.
func (h *Heap) Random() float64 {
	if h.mode == Loading {
		h.Bail()
	}
	if !h.seeded {
		h.seeded = true
		h.random.Seed(h.Seed(), 0)
	}
	return float64(h.random.Uint64()>>11) / (1 << 53)
}

// NowMillis is Date.now.
func (h *Heap) NowMillis() int64 {
	if h.mode == Loading {
		h.Bail() // a file that is required may be loaded at any time
	}
	return Millis(h.Now)
}
