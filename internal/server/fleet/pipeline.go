package fleet

import (
	"context"
	"log/slog"
	"sync"

	"github.com/weir-stream/weir/internal/server/host"
	"github.com/weir-stream/weir/internal/server/monitor"
)

// A Status is what a pipeline is doing.
type Status string

// The statuses. A pipeline is Suspended when its files have ended: its windows stay open for more.
const (
	Starting  Status = "starting"
	Running   Status = "running"
	Paused    Status = "paused"
	Suspended Status = "suspended"
	Finishing Status = "finishing"
	Finished  Status = "finished"
	Failed    Status = "failed"
)

// Statuses lists them all.
var Statuses = []Status{Starting, Running, Paused, Suspended, Finishing, Finished, Failed}

// A Pipeline is one name in a fleet, through all its runs and replacements.
type Pipeline struct {
	Name string

	fleet         *Fleet
	dir, stateDir string
	log           *slog.Logger
	// watched is set if the run is not the fleet's, but the command's own.
	watched *host.Host

	// change is held to start or stop a run, or a process between runs.
	change lock
	gone   bool

	mu      sync.Mutex
	stored  stored
	outline host.Outline
	// figures are the latest that a host gave.
	figures monitor.Snapshot
	run     *run
	// process is the run's or, between runs, any that has lately been answering queries.
	process *host.Process
	status  Status
	failure string
	// remarks are warnings about a change, until the next.
	remarks []string
	// crashes counts those since it last ran for a good while, or was started by hand.
	crashes int
	// tails holds each one's stream.
	tails    map[uint64]string
	lastTail uint64
}

// A lock is a mutex that a request can stop waiting for. It has room for one value.
type lock chan struct{}

func (l lock) Lock()   { l <- struct{}{} }
func (l lock) Unlock() { <-l }

// begin takes the change lock, unless the pipeline has gone.
func (p *Pipeline) begin() error { return p.beginWithin(context.Background()) }

// beginWithin gives up when ctx ends, since a rebuild can hold the lock for hours.
func (p *Pipeline) beginWithin(ctx context.Context) error {
	select {
	case p.change <- struct{}{}:
	case <-ctx.Done():
		return host.Conflict("the pipeline is busy with a change, such as a rebuild; try again when that is done")
	}
	if p.gone {
		p.change.Unlock()
		return notFound(p.Name)
	}
	return nil
}

// Status returns what the pipeline is doing.
func (p *Pipeline) Status() Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.statusNow()
}

func (p *Pipeline) statusNow() Status {
	if p.status == Starting && p.watched != nil && p.watched.HasStarted() {
		return Running
	}
	return p.status
}

func (p *Pipeline) settle(status Status, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.status, p.failure = status, ""
	p.figures.Connections, p.figures.Passed = nil, nil
	if err == nil {
		p.log.Info("pipeline stopped", "status", status)
		return
	}
	p.failure = p.outline.Secrets.Hide(err.Error())
	p.log.Error("pipeline failed", "error", p.failure)
}

// Definition returns the pipeline as it was sent, secrets included.
func (p *Pipeline) Definition() host.Definition {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stored.Definition
}

// Secrets returns what to keep out of the pipeline's messages.
func (p *Pipeline) Secrets() *host.Secrets {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.outline.Secrets
}

// Nodes returns its inputs, steps and outputs, with no counts. They must not be changed.
func (p *Pipeline) Nodes() []monitor.Node {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.outline.Nodes
}

func (p *Pipeline) current() *run {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.run
}

// activeRun returns nil unless an engine is running, or about to.
func (p *Pipeline) activeRun() *run {
	if r := p.current(); r != nil && r.isActive && !closed(r.done) {
		return r
	}
	return nil
}
