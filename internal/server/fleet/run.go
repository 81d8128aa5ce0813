package fleet

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/pipeline"
)

// A run is one engine's life.
type run struct {
	engine   *engine.Engine
	cancel   context.CancelFunc
	patience time.Duration
	// done is closed once err and the pipeline's status are set.
	done chan struct{}
	err  error
}

// await reports whether an event came, or the run ended, in time.
func (r *run) await(ctx context.Context, event <-chan struct{}) bool {
	select {
	case <-event:
	case <-r.done:
	case <-time.After(r.patience):
		return false
	case <-ctx.Done():
		return false
	}
	return true
}

// opened returns the error of a run that could not start.
func (r *run) opened() error {
	if r.await(context.Background(), r.engine.Started()) && !closed(r.engine.Started()) {
		return r.err
	}
	return nil
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// Catch is deferred to turn a panic into an error, so that it fails one pipeline and not the server.
func Catch(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("internal error: %v\n%s", cause, debug.Stack())
	}
}

// storeShare is the part of the memory by which each pipeline sizes its store's buffers.
const storeShare = 16

// prepare makes the monitor show a plan, and returns the engine for it.
func (p *Pipeline) prepare(plan *pipeline.Pipeline, secrets *Secrets, finish bool) *engine.Engine {
	p.mu.Lock()
	p.secrets = secrets
	p.mu.Unlock()
	o := p.fleet.options
	return p.Monitor.NewRun(plan, engine.Options{
		StateDir: p.stateDir, Finish: finish, Workers: o.Workers, Memory: o.Memory, StoreMemory: o.Memory / storeShare, Log: p.log,
	})
}

// start begins a run in the background. The run before has ended.
func (p *Pipeline) start(plan *pipeline.Pipeline, secrets *Secrets, s stored) *run {
	// streamdaq closes a task's windows when its input ends.
	finish := s.Wanted == Finished || s.IsTask() && !plan.Live
	ctx, cancel := context.WithCancel(context.Background())
	r := &run{engine: p.prepare(plan, secrets, finish), cancel: cancel, patience: p.fleet.options.Patience, done: make(chan struct{})}
	p.mu.Lock()
	if p.run, p.status, p.failure = r, Running, ""; s.Wanted == Finished {
		p.status = Finishing
	}
	p.mu.Unlock()
	p.log.Info("pipeline started", "finishing", finish)
	go func() {
		defer close(r.done)
		defer cancel()
		if err := r.execute(ctx); err != nil {
			// Some components resolve their paths only as they open.
			r.err = Explain(cmp.Or(plan.Files.Refusal(), err), secrets)
		}
		switch {
		case r.err != nil:
			p.settle(Failed, r.err)
		case !r.engine.Summary().Suspended:
			if err := p.markFinished(true); err != nil {
				p.log.Warn("the finish will be checked again at the next start", "error", err)
			}
			p.settle(Finished, nil)
		case ctx.Err() != nil:
			p.settle(Paused, nil)
		default:
			p.settle(Suspended, nil)
		}
	}()
	return r
}

func (r *run) execute(ctx context.Context) (err error) {
	defer Catch(&err)
	return r.engine.Run(ctx)
}

func (p *Pipeline) settle(status Status, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.status, p.failure = status, ""; err != nil {
		p.failure = err.Error()
		p.log.Error("pipeline failed", "error", p.failure)
		return
	}
	p.log.Info("pipeline stopped", "status", status)
}

// stop returns once the run has committed all that it read, and let go of the state.
func (p *Pipeline) stop() {
	if r := p.current(); r != nil {
		r.cancel()
		<-r.done
	}
}
