package lookup

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/weir-stream/weir/internal/component"
)

// A holder has the table that records are joined to. A new one takes its place between batches.
type holder struct {
	table atomic.Pointer[table]
	// stale says that it is time to call refresh.
	stale   atomic.Bool
	mu      sync.Mutex
	refresh func(count func(figure string))
	// lookNow is nil for a table that stays as it is throughout a run.
	lookNow func(context.Context)
}

func (h *holder) current(count func(figure string)) component.TableVersion {
	if h.stale.Load() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.stale.Load() {
			h.refresh(count)
		}
	}
	return h.table.Load()
}

func (h *holder) renew(ctx context.Context) {
	if h.lookNow != nil {
		h.lookNow(ctx)
	}
}
