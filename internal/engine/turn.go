package engine

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
)

// A turn lets batches through one at a time, in order. Every batch takes every
// turn, and the oldest batch waits for no other, so turns cannot deadlock.
type turn struct {
	next    atomic.Uint64
	sleeper atomic.Int32
	// resting says that the holder has gone to sleep, so that nobody should spin.
	resting atomic.Bool
	all     *turns
	_       [40]byte // keeps neighbouring turns in separate cache lines
}

// turns is where all of a run's waiting workers sleep.
type turns struct {
	mu      sync.Mutex
	changed *sync.Cond
	aborted bool
}

// errAborted unwinds a worker after another has failed the run.
var errAborted = errors.New("the run has failed")

func (t *turns) new() *turn {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.changed == nil {
		t.changed = sync.NewCond(&t.mu)
	}
	return &turn{all: t}
}

func (t *turns) abort() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.aborted = true
	if t.changed != nil {
		t.changed.Broadcast()
	}
}

// take waits for batch number's turn. Most waits are shorter than going to
// sleep and waking would be, so it spins first.
func (t *turn) take(number uint64) error {
	// Each yield wakes any thread that is spare, which then takes a core from a worker, so they are few.
	const spins, spinsPerYield = 300_000, 60_000
	for spin := 1; spin < spins; spin++ {
		if t.next.Load() == number {
			return nil
		}
		if t.resting.Load() {
			break
		}
		if spin%spinsPerYield == 0 {
			runtime.Gosched()
		}
	}
	t.all.mu.Lock()
	defer t.all.mu.Unlock()
	t.sleeper.Add(1)
	defer t.sleeper.Add(-1)
	for t.next.Load() != number {
		if t.all.aborted {
			return errAborted
		}
		t.all.changed.Wait()
	}
	return nil
}

func (t *turn) pass() {
	t.next.Add(1)
	if t.sleeper.Load() > 0 {
		t.all.mu.Lock()
		t.all.changed.Broadcast()
		t.all.mu.Unlock()
	}
}
