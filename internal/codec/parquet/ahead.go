package parquet

import (
	"io"
	"sync"
)

// A readAhead reads a cursor's next slab before it is wanted. While workers keep every core busy,
// a goroutine would run only if one of them gave way, and that one would come back on another
// core, far from its batch's memory. So a worker may do the reading itself, between its batches.
type readAhead struct {
	// reading is held by whoever has the use of the cursor.
	reading sync.Mutex
	cursor  *cursor
	// end is why there are no more slabs. It is set before ready is closed.
	end   error
	ready chan *slab
}

// slabRows takes in a whole row group, as some writers make them.
const slabRows = 128 << 10

func newReadAhead(c *cursor) *readAhead {
	return &readAhead{cursor: c, ready: make(chan *slab, 1)}
}

// next returns the next slab, or io.EOF.
func (r *readAhead) next() (*slab, error) {
	if len(r.ready) == 0 {
		r.reading.Lock()
		r.fill()
		r.reading.Unlock()
	}
	s := <-r.ready
	if s == nil {
		return nil, r.end
	}
	go r.help()
	return s, nil
}

// help reads the next slab, unless that is done or under way. Any goroutine may call it.
func (r *readAhead) help() {
	if len(r.ready) == 0 && r.reading.TryLock() {
		defer r.reading.Unlock()
		r.fill()
	}
}

func (r *readAhead) fill() {
	if r.end != nil || len(r.ready) > 0 {
		return
	}
	s := spareSlabs.Get().(*slab)
	if r.end = r.cursor.read(s, slabRows); r.end != nil {
		s.clear()
		close(r.ready)
		return
	}
	r.ready <- s
}

// close releases the cursor and a slab that nobody has taken.
func (r *readAhead) close() error {
	r.reading.Lock()
	defer r.reading.Unlock()
	if r.end == nil {
		r.end = io.EOF
		close(r.ready)
	}
	for s := range r.ready {
		s.clear()
	}
	return r.cursor.close()
}
