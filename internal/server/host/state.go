package host

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/server/monitor"
)

// StateDir is the state folder in a pipeline's private folder.
func StateDir(dir string) string { return filepath.Join(dir, "state") }

// ErrNoState is the result of asking about state before there is any.
var ErrNoState = Conflict("the pipeline has not stored any state yet")

// inspect lends the committed state to be read, whether or not the pipeline is running.
func (h *Host) inspect(ctx context.Context, read func(*engine.Inspector) error) error {
	r := h.current()
	if r == nil {
		h.folder.Lock()
		if r = h.current(); r == nil {
			defer h.folder.Unlock()
			return h.open(read)
		}
		h.folder.Unlock()
	}
	if err := r.engine.Inspect(read); !errors.Is(err, engine.ErrNotOpen) {
		return err
	}
	switch {
	case h.stateDir == "":
		return Conflict("only committed state can be queried, and this run commits none; start it with --state")
	case h.isWatching:
		return Conflict("the run is starting or ending")
	}
	select {
	case <-r.engine.Started():
	case <-r.ended:
	case <-time.After(h.config.Patience):
		return Conflict("the pipeline is still opening its inputs and outputs")
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := r.engine.Inspect(read); !errors.Is(err, engine.ErrNotOpen) {
		return err
	}
	<-r.ended
	h.folder.Lock()
	defer h.folder.Unlock()
	return h.open(read)
}

// edit lends the state of a pipeline that is not running.
func (h *Host) edit(change func(*engine.Inspector) error) error {
	h.folder.Lock()
	defer h.folder.Unlock()
	if r := h.current(); r != nil {
		if !isClosed(r.ended) {
			return Conflict("pause the pipeline before changing its state")
		}
		r.isStale.Store(true)
	}
	defer func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		clear(h.histories)
	}()
	return h.open(change)
}

// open holds the folder only for a moment, so that `weir state` can use that of a pipeline that is paused.
func (h *Host) open(use func(*engine.Inspector) error) (err error) {
	if _, err := os.Stat(h.stateDir); errors.Is(err, fs.ErrNotExist) {
		return ErrNoState
	}
	inspector, err := engine.Inspect(h.stateDir, h.registry)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, inspector.Close()) }()
	return use(inspector)
}

func (h *Host) storedTotals(ctx context.Context) (totals engine.Totals, err error) {
	if err := h.adoptRejects(); err != nil {
		return totals, err
	}
	err = h.inspect(ctx, func(in *engine.Inspector) (err error) {
		totals, err = in.Totals()
		return err
	})
	if totals.Since.IsZero() {
		totals.Since = time.Now().UTC().Truncate(time.Second)
	}
	return totals, unlessNoState(err)
}

func unlessNoState(err error) error {
	if errors.Is(err, ErrNoState) {
		return nil
	}
	return err
}

func (h *Host) readState(ctx context.Context, read func(engine.StateReader) error) error {
	if h.member != nil {
		return read(h.member)
	}
	return h.inspect(ctx, func(in *engine.Inspector) error { return read(in) })
}

func hasState(in engine.StateReader, step string) error {
	return monitor.Among(in.Steps(), "step with state", step)
}

// A Manifest is what a state remembers of its pipeline.
type Manifest struct {
	Steps  map[string]*pipeline.Saved
	Sealed bool
}

// ReadManifest gives an empty one if there is no state.
var ReadManifest = define("manifest", func(h *Host, ctx context.Context, _ Nothing) (m Manifest, _ error) {
	err := h.inspect(ctx, func(in *engine.Inspector) error {
		m = Manifest{in.Saved(), in.Sealed()}
		return nil
	})
	return m, unlessNoState(err)
})

// Conflicts says, by step, how the pipeline that was loaded would reinterpret or orphan a state.
var Conflicts = define("conflicts", func(h *Host, _ context.Context, m Manifest) (map[string][]string, error) {
	return engine.Conflicts(m.Steps, h.plan), nil
})

// ListState gives a row for each step that has state.
var ListState = define("list state", func(h *Host, ctx context.Context, _ Nothing) ([]json.RawMessage, error) {
	rows := []json.RawMessage{}
	err := h.readState(ctx, func(in engine.StateReader) error {
		for _, step := range in.Steps() {
			row, err := in.Counts(ctx, step)
			if err != nil {
				return err
			}
			rows = append(rows, row)
		}
		return nil
	})
	return rows, err
})

// KeyParts reads a key as it is written in a URL or on the command line.
func KeyParts(words []string) []record.Value {
	parts := make([]record.Value, len(words))
	for i, word := range words {
		parts[i] = record.Text(word)
		if word == `\N` {
			parts[i] = record.Null()
		}
	}
	return parts
}

// A Key is one of a step's, or the start of one.
type Key struct {
	Step  string
	Words []string
}

// A StateQuery is an engine.Query.
type StateQuery struct {
	Key
	Prefix, Search, Cursor string
	Limit                  int
}

// ReadState answers one.
var ReadState = define("read state", func(h *Host, ctx context.Context, q StateQuery) (page engine.Page, _ error) {
	err := h.readState(ctx, func(in engine.StateReader) (err error) {
		if err = hasState(in, q.Step); err == nil {
			page, err = in.Page(ctx, engine.Query{Step: q.Step, Key: KeyParts(q.Words), Prefix: q.Prefix, Search: q.Search, Cursor: q.Cursor, Limit: q.Limit})
		}
		return err
	})
	return page, err
})

// DeleteKey counts the pieces of state that a key had.
var DeleteKey = define("delete key", func(h *Host, _ context.Context, k Key) (deleted int, _ error) {
	err := h.edit(func(in *engine.Inspector) (err error) {
		if err = hasState(in, k.Step); err == nil {
			deleted, err = in.Delete(k.Step, KeyParts(k.Words))
		}
		return err
	})
	return deleted, err
})

// ResetStep deletes all that a step holds.
var ResetStep = define("reset step", func(h *Host, _ context.Context, step string) (Nothing, error) {
	return Nothing{}, h.edit(func(in *engine.Inspector) error {
		if err := hasState(in, step); err != nil {
			return err
		}
		return in.Reset(step)
	})
})
