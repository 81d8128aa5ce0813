package parquet

import (
	"io"
	"sync"
	"sync/atomic"

	"github.com/weir-stream/weir/internal/record"
)

// A readAhead reads a cursor's slabs before they are wanted. While workers keep every core busy,
// a goroutine would run only if one of them gave way, and that one would come back on another
// core, far from its batch's memory. So a worker may do the reading itself, between its batches.
type readAhead struct {
	// reading is held by whoever has the use of the cursor.
	reading sync.Mutex
	cursor  *cursor
	// end is why there are no more slabs. It is set before ready is closed.
	end   error
	ready chan *slab
	// isWanted says that a slab has been taken since ready was last filled.
	isWanted atomic.Bool
}

// slabsAhead lasts the other workers for as long as one takes to read the pages of a row group.
const slabsAhead = 2

func newReadAhead(c *cursor) *readAhead {
	return &readAhead{cursor: c, ready: make(chan *slab, slabsAhead)}
}

// next returns the next slab, or io.EOF.
func (r *readAhead) next() (*slab, error) {
	var s *slab
	select {
	case s = <-r.ready:
	default:
		r.reading.Lock()
		if len(r.ready) == 0 {
			r.readOne()
		}
		r.reading.Unlock()
		s = <-r.ready
	}
	if s == nil {
		return nil, r.end
	}
	r.isWanted.Store(true)
	go r.help()
	return s, nil
}

// help reads a slab, unless there are enough or that is being done. Any goroutine may call it.
func (r *readAhead) help() {
	if !r.isWanted.Load() || !r.reading.TryLock() {
		return
	}
	defer r.reading.Unlock()
	if len(r.ready) < cap(r.ready) {
		r.readOne()
	}
	r.isWanted.Store(len(r.ready) < cap(r.ready) && r.end == nil)
}

func (r *readAhead) readOne() {
	if r.end != nil {
		return
	}
	s := spareSlabs.Get().(*slab)
	if r.end = r.cursor.read(s, record.MostTypedRows); r.end != nil {
		s.clear()
		close(r.ready)
		return
	}
	r.ready <- s
}

// close releases the cursor and the slabs that nobody has taken.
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
