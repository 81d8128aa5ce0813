package fleet

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/weir-stream/weir/internal/cluster"
	"github.com/weir-stream/weir/internal/engine"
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
	Name    string
	Monitor *monitor.Monitor

	fleet         *Fleet
	member        *cluster.Member
	dir, stateDir string
	log           *slog.Logger

	// change is held to start or stop a run, or to open the state folder between runs.
	change sync.Mutex
	gone   bool

	mu      sync.Mutex
	stored  stored
	secrets *Secrets
	run     *run
	status  Status
	failure string
}

// begin takes the change lock, unless the pipeline has gone.
func (p *Pipeline) begin() error {
	if p.change.Lock(); p.gone {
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
	switch {
	case p.status != Running:
	case p.member != nil && !closed(p.member.Joined()), p.member == nil && !closed(p.run.engine.Started()):
		return Starting
	}
	return p.status
}

// Definition returns the pipeline as it was sent, secrets included.
func (p *Pipeline) Definition() Definition {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stored.Definition
}

// Secrets returns what to keep out of the pipeline's messages.
func (p *Pipeline) Secrets() *Secrets {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.secrets
}

// A Description is a pipeline's status and figures.
type Description struct {
	Name       string `json:"name"`
	Status     Status `json:"status" enum:"starting,running,paused,suspended,finishing,finished,failed"`
	Error      string `json:"error,omitempty" doc:"Why it failed."`
	StateBytes int64  `json:"state_bytes" doc:"The size of its state folder."`
	monitor.Snapshot
	Cluster    string              `json:"cluster,omitempty" doc:"The cluster that it is a member of. The figures are then this member's."`
	Partitions []cluster.Partition `json:"partitions,omitempty" doc:"Those that this member has."`
}

// Describe holds no secrets.
func (p *Pipeline) Describe() Description {
	p.mu.Lock()
	d, secrets := Description{Name: p.Name, Status: p.statusNow(), Error: p.failure}, p.secrets
	p.mu.Unlock()
	d.Snapshot, d.StateBytes = p.Monitor.Snapshot(), sizeOf(p.stateDir)
	if p.member != nil {
		d.Cluster, d.Partitions = p.member.Name, secrets.hideInPartitions(p.member.Partitions())
	}
	for i, warning := range d.Warnings {
		d.Warnings[i] = secrets.Hide(warning)
	}
	for i, connection := range d.Connections {
		d.Connections[i].Error = secrets.Hide(connection.Error)
	}
	for i := range d.Nodes {
		checks := slices.Clone(d.Nodes[i].Checks)
		for j := range checks {
			checks[j].Rule = secrets.Hide(checks[j].Rule)
		}
		d.Nodes[i].Checks = checks
	}
	return d
}

// sizeOf passes over errors, since files come and go while a pipeline runs.
func sizeOf(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}

func (p *Pipeline) current() *run {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.run
}

// Inspect lends the committed state to be read, whether or not the pipeline is running.
func (p *Pipeline) Inspect(ctx context.Context, reader func(engine.StateReader) error) error {
	if p.member != nil {
		return reader(p.member)
	}
	read := func(in *engine.Inspector) error { return reader(in) }
	if r := p.current(); r != nil {
		if err := r.engine.Inspect(read); !errors.Is(err, engine.ErrNotOpen) {
			return err
		}
	}
	switch {
	case p.stateDir == "":
		return conflictf("only committed state can be queried, and this run commits none; start it with --state")
	case p.fleet == nil:
		return conflictf("the run is starting or ending")
	}
	if err := p.begin(); err != nil {
		return err
	}
	defer p.change.Unlock()
	return p.inspect(ctx, read)
}

// inspect is Inspect for one who holds the change lock.
func (p *Pipeline) inspect(ctx context.Context, read func(*engine.Inspector) error) error {
	if r := p.current(); r != nil {
		if !r.await(ctx, r.engine.Started()) {
			return conflictf("the pipeline is still opening its inputs and outputs")
		}
		if err := r.engine.Inspect(read); !errors.Is(err, engine.ErrNotOpen) {
			return err
		}
		<-r.done
	}
	return p.openState(read)
}

// Edit lends the state of a pipeline that is not running.
func (p *Pipeline) Edit(edit func(*engine.Inspector) error) error {
	if err := p.begin(); err != nil {
		return err
	}
	defer p.change.Unlock()
	if r := p.current(); r != nil && !closed(r.done) {
		return conflictf("pause the pipeline before changing its state")
	}
	return p.openState(edit)
}

var errNoState = Conflict("the pipeline has not stored any state yet")

func (p *Pipeline) openState(use func(*engine.Inspector) error) (err error) {
	if _, err := os.Stat(p.stateDir); errors.Is(err, fs.ErrNotExist) {
		return errNoState
	}
	inspector, err := engine.Inspect(p.stateDir, p.fleet.options.Registry)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, inspector.Close()) }()
	return use(inspector)
}
