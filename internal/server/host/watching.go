package host

import (
	"context"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/server/monitor"
)

// A Tail is one listener's interest in a stream.
type Tail struct {
	ID     uint64
	Stream string
}

// listener returns nil if there is no run, or it has no such stream.
func (h *Host) listener(t Tail) *monitor.Listener {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.listeners[t.ID] == nil && h.run != nil {
		h.listeners[t.ID], _ = h.run.monitor.Listen(t.Stream) // the server sees for itself when a stream has gone
	}
	return h.listeners[t.ID]
}

// Listen starts a tail.
var Listen = define("listen", func(h *Host, _ context.Context, t Tail) (Nothing, error) {
	h.listener(t)
	return Nothing{}, nil
})

// Drain returns what has come for a tail, as JSON Lines, and starts it if need be.
var Drain = define("drain", func(h *Host, _ context.Context, t Tail) ([]byte, error) {
	if l := h.listener(t); l != nil {
		return l.Drain(nil), nil
	}
	return nil, nil
})

// Unlisten ends a tail.
var Unlisten = define("unlisten", func(h *Host, _ context.Context, t Tail) (Nothing, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if l := h.listeners[t.ID]; l != nil {
		l.Close()
	}
	delete(h.listeners, t.ID)
	return Nothing{}, nil
})

func (h *Host) history(ctx context.Context, step string) (history *monitor.History, err error) {
	h.mu.Lock()
	r, history := h.run, h.histories[step]
	h.mu.Unlock()
	if r != nil && !r.isStale.Load() && r.monitor.History(step) != nil {
		return r.monitor.History(step), nil
	}
	if history != nil {
		return history, nil
	}
	err = h.inspect(ctx, func(in *engine.Inspector) error {
		history, err = monitor.ReadHistory(in, step)
		return err
	})
	if err == nil {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.histories[step] = history
	}
	return history, err
}

// A GridQuery is about one window step.
type GridQuery struct {
	Step string
	monitor.GridQuery
}

// Grid gives a page of its keys.
var Grid = define("grid", func(h *Host, ctx context.Context, q GridQuery) (monitor.Grid, error) {
	history, err := h.history(ctx, q.Step)
	if err != nil {
		return monitor.Grid{}, err
	}
	return history.Grid(q.GridQuery), nil
})

// A SeriesQuery is about one of those keys.
type SeriesQuery struct {
	Step, ID string
	monitor.Span
	Limit int
}

// Series gives its rows.
var Series = define("series", func(h *Host, ctx context.Context, q SeriesQuery) (monitor.Series, error) {
	history, err := h.history(ctx, q.Step)
	if err != nil {
		return monitor.Series{}, err
	}
	return history.Series(q.ID, q.Span, q.Limit), nil
})
