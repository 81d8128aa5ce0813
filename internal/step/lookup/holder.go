package lookup

import (
	"sync"
	"sync/atomic"

	"github.com/weir-stream/weir/internal/component"
)

// A holder has the table that records are joined to. The workers themselves put a new one in its place.
type holder struct {
	table atomic.Pointer[table]
	// stale says that it is time to call refresh.
	stale   atomic.Bool
	mu      sync.Mutex
	refresh func(*component.Emitter)
}

func (h *holder) current(out *component.Emitter) *table {
	if h.stale.Load() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.stale.Load() {
			h.refresh(out)
		}
	}
	return h.table.Load()
}
