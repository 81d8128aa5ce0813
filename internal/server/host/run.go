package host

import (
	"cmp"
	"context"
	"errors"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/weir-stream/weir/internal/collector"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/server/monitor"
)

// A run is one engine's life.
type run struct {
	engine  *engine.Engine
	monitor *monitor.Monitor
	began   time.Time
	stop    context.CancelFunc
	// readRows reads resubmitted rejects, unless unreadable says why the inputs' settings do not allow that.
	readRows   engine.RowReader
	unreadable error
	// ended is closed once the engine has let go of the state.
	ended chan struct{}
	// isStale says that what the run has in memory is not what the state has, as after a failure or an edit.
	isStale atomic.Bool
}

func newRun(plan *pipeline.Pipeline, options engine.Options, keeping monitor.Keeping, memory int64) *run {
	const historyShare = 8
	m := monitor.Watch(plan, &options, keeping, int(memory/historyShare))
	return &run{engine: engine.New(plan, options), monitor: m, began: time.Now(), ended: make(chan struct{})}
}

// Orders say how to run the pipeline that was loaded.
type Orders struct {
	Finish bool
	// Allowance is as for Allow.
	Allowance int64
	Chores
	// Tails are listened to from the first record.
	Tails []Tail
}

// Chores are given to a run before it begins, so that it cannot end without them.
type Chores struct {
	// Errand has FirstTicket.
	Errand       *engine.Errand
	CloseThrough *record.Time
}

// Start begins the run.
var Start = define("start", func(h *Host, _ context.Context, o Orders) (Nothing, error) {
	if err := h.adoptRejects(); err != nil {
		return Nothing{}, err
	}
	h.folder.Lock()
	defer h.folder.Unlock()
	h.allowance.Store(o.Allowance)
	collector.Pace(h.plan.Live)
	// A cache that is sized now must still leave room when other pipelines have grown.
	options := engine.Options{
		StateDir: h.stateDir, Finish: o.Finish, CloseThrough: o.CloseThrough, Workers: h.workers, Log: h.log, Dozes: true,
		Memory: h.config.Memory, Allowance: h.allowance.Load, StoreMemory: o.Allowance / 2,
	}
	readRows, unreadable := h.newRowReader()
	r := newRun(h.plan, options, monitor.InState, o.Allowance)
	r.readRows, r.unreadable = readRows, unreadable
	running, stop := context.WithCancel(context.Background())
	r.stop = stop
	h.mu.Lock()
	h.run = r
	h.mu.Unlock()
	for _, tail := range o.Tails {
		h.listener(tail)
	}
	if o.Errand != nil {
		if _, err := h.submit(r, *o.Errand); err != nil {
			return Nothing{}, err
		}
	}
	go func() {
		select {
		case <-r.engine.Started():
			h.advance(func(p *Progress) { p.Started = true })
		case <-r.ended:
		}
	}()
	go h.execute(running, r)
	return Nothing{}, nil
})

func (h *Host) execute(ctx context.Context, r *run) {
	err := func() (err error) {
		defer catch(&err)
		return r.engine.Run(ctx)
	}()
	if err != nil {
		// Some components resolve their paths only as they open.
		err = h.secrets.explain(cmp.Or(h.plan.Files.Refusal(), err))
		r.isStale.Store(true)
	}
	close(r.ended)
	h.advance(func(p *Progress) {
		p.Started, p.Ended, p.Failure = isClosed(r.engine.Started()), true, failureOf(err)
		unclosed := r.engine.Unclosed()
		p.Suspended, p.Closed = r.engine.Summary().Suspended, unclosed == nil
		if !errors.Is(unclosed, engine.ErrNotOpen) {
			p.ClosingRefusal = failureOf(unclosed)
		}
	})
	debug.FreeOSMemory()
}

// Stop asks the run to commit and end.
var Stop = define("stop", func(h *Host, _ context.Context, _ Nothing) (Nothing, error) {
	h.current().stop()
	return Nothing{}, nil
})

// Progress is how far a run has got.
type Progress struct {
	// Serial counts its changes.
	Serial int
	// Started says that it has opened its state, inputs and outputs.
	Started, Ended bool
	// Suspended says that it ended without finishing.
	Suspended bool
	// Closed says that it did what CloseThrough asked.
	Closed                  bool
	ClosingRefusal, Failure *Failure
	// Heap is roughly what the process holds, in bytes.
	Heap int64
}

func (h *Host) advance(change func(*Progress)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change(&h.progress)
	h.progress.Serial++
	close(h.advanced)
	h.advanced = make(chan struct{})
}

// Await returns the progress once it is past a serial number.
var Await = define("await", func(h *Host, ctx context.Context, seen int) (Progress, error) {
	for {
		h.mu.Lock()
		progress, advanced := h.progress, h.advanced
		h.mu.Unlock()
		if progress.Serial > seen {
			return progress, nil
		}
		select {
		case <-advanced:
		case <-ctx.Done():
			return progress, ctx.Err()
		}
	}
})
