// Package host holds one pipeline, and answers calls about it.
//
// For `weir serve` each host is in a process of its own, so that no pipeline can end or stall
// another. Whatever may run a user's code happens here: loading, running, reading state and
// trials. For `weir run --listen` the host is in the command's process.
package host

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-stream/weir/internal/cluster"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/server/monitor"
)

// A Config is what a server tells each of its hosts.
type Config struct {
	// Name is the pipeline's, and Dir its private folder.
	Name, Dir string
	// Root is the folder to which the pipeline is confined.
	Root string
	// AllowEnv lists the environment variables that it may read. A name may end in *.
	AllowEnv []string
	// AllowCredentials lists the kinds of the server's own that it may use.
	AllowCredentials []string
	// Extensions are modules for streamdaq tasks, or folders of them.
	Extensions []string
	Workers    int
	// Memory is for all of the server's pipelines together.
	Memory int64
	// Patience is how long a query waits for a run to open its state.
	Patience time.Duration
	// Scratch, if set, is the folder for temporary files.
	Scratch string
}

// A Host loads at most one pipeline, and runs it at most once.
type Host struct {
	config    Config
	registry  *component.Registry
	log       *slog.Logger
	workers   int
	allowance atomic.Int64
	// stateDir is "" for a run that has none.
	stateDir string
	// isWatching says that the run is another's, and member that it is a cluster's.
	isWatching bool
	member     *cluster.Member

	// folder is held to open the state folder between runs, and to start a run.
	folder     sync.Mutex
	hasAdopted bool

	mu       sync.Mutex
	plan     *pipeline.Pipeline
	secrets  *Secrets
	run      *run
	progress Progress
	// advanced is closed, and replaced, when progress changes.
	advanced  chan struct{}
	listeners map[uint64]*monitor.Listener
	// histories holds those that were read from the state.
	histories map[string]*monitor.History
	trips     map[int]*engine.Trip
	tickets   int
}

func newHost(config Config, registry *component.Registry, log *slog.Logger) *Host {
	h := &Host{
		config: config, registry: registry, log: log, stateDir: StateDir(config.Dir), advanced: make(chan struct{}),
		listeners: map[uint64]*monitor.Listener{}, histories: map[string]*monitor.History{}, trips: map[int]*engine.Trip{},
	}
	h.allowance.Store(config.Memory)
	return h
}

// Watching returns a host, which can only be read, and its engine, which the caller is to run.
// member is nil unless the pipeline is a cluster's.
func Watching(plan *pipeline.Pipeline, options engine.Options, member *cluster.Member) (*Host, *engine.Engine) {
	h := newHost(Config{}, plan.Registry, options.Log)
	h.plan, h.stateDir, h.isWatching, h.member = plan, options.StateDir, true, member
	keeping := monitor.InMemory
	if member != nil {
		keeping = monitor.InMemoryOfMember
	}
	h.run = newRun(plan, options, keeping, options.Memory)
	return h, h.run.engine
}

// Nodes describes the plan of a host that is watching.
func (h *Host) Nodes() []monitor.Node { return monitor.Nodes(h.plan) }

// Member returns nil unless the pipeline is a cluster's.
func (h *Host) Member() *cluster.Member { return h.member }

// HasStarted reports whether the run has opened its state, inputs and outputs, or joined its cluster.
func (h *Host) HasStarted() bool {
	if h.member != nil {
		return isClosed(h.member.Joined())
	}
	return isClosed(h.current().engine.Started())
}

func (h *Host) current() *run {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.run
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// Read takes the figures. They have no Since while a run is opening its state.
var Read = define("read", func(h *Host, ctx context.Context, _ Nothing) (s monitor.Snapshot, err error) {
	r := h.current()
	var totals engine.Totals
	isCounted := false
	if h.isWatching {
		totals, isCounted = engine.Totals{Since: r.began, Summary: r.engine.Committed()}, true
	} else if r != nil {
		totals, isCounted = r.engine.Totals()
	}
	// Once a run has ended the state has the last word, but only the run has its warnings.
	if !h.isWatching && (r == nil || isClosed(r.ended) && (!isCounted || r.isStale.Load())) {
		warnings := totals.Warnings
		totals, err = h.storedTotals(ctx)
		totals.Warnings = warnings
	}
	s = monitor.SnapshotOf(totals)
	if r != nil {
		s.Started = r.began
		s.AddVitals(r.engine)
	}
	return s, err
})
