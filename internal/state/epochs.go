package state

import "sync"

// epochs puts off the removal of a run until all who began to read before it was dropped have ended.
type epochs struct {
	mu sync.Mutex
	// open has the oldest first. Only the last takes new readers.
	open []*epoch
}

type epoch struct {
	readers int
	// end removes the runs that were dropped to end it.
	end func()
}

func (e *epochs) current() *epoch {
	if len(e.open) == 0 || e.open[len(e.open)-1].end != nil {
		e.open = append(e.open, new(epoch))
	}
	return e.open[len(e.open)-1]
}

// hold keeps the runs of the present lists, and of all later ones, until release.
func (e *epochs) hold() *epoch {
	e.mu.Lock()
	defer e.mu.Unlock()
	last := e.current()
	last.readers++
	return last
}

func (e *epochs) release(held *epoch) {
	var ends []func()
	e.mu.Lock()
	for held.readers--; len(e.open) > 0 && e.open[0].readers == 0 && e.open[0].end != nil; e.open = e.open[1:] {
		ends = append(ends, e.open[0].end)
	}
	e.mu.Unlock()
	for _, end := range ends {
		end()
	}
}

// afterReaders has remove called once every present reader has ended.
func (e *epochs) afterReaders(remove func()) {
	e.mu.Lock()
	last := e.current()
	last.readers, last.end = last.readers+1, remove
	e.mu.Unlock()
	e.release(last)
}
