// Package fleet runs many pipelines from one root folder, each in a process of its own, and keeps them across restarts.
//
// Pipelines' paths are relative to the root, and jailed in by it. The fleet's own files are:
//
//	.weir/LOCK
//	.weir/pipelines/NAME/definition.json
//	.weir/pipelines/NAME/state/
//	.weir/pipelines/NAME/rejects/rejects.jsonl
package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/dialect/draft"
	"github.com/weir-stream/weir/internal/dialect/streamdaq"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/server/host"
	"github.com/weir-stream/weir/internal/server/monitor"
)

// Options says how pipelines are run.
type Options struct {
	// Config is for every host, less its Name and Dir. Its Patience, 3 s by default, is also
	// how long a request waits for a run to start or finish before it answers anyway.
	host.Config
	// StopLimit is how long a run has to commit before its process is killed. The default is 25 s.
	StopLimit time.Duration
	// Linger is how long the process of a pipeline that is not running waits for more queries. The default is 15 s.
	Linger time.Duration
	Log    *slog.Logger
}

// A Fleet may be used from any goroutine.
type Fleet struct {
	options    Options
	extensions *streamdaq.Extensions
	lock       io.Closer
	opened     time.Time
	restored   []*Pipeline
	// life ends when the fleet begins to close.
	life   context.Context
	end    context.CancelFunc
	claims claims
	budget budget
	// loading holds a value for each pipeline that is being loaded with no request waiting for it.
	loading chan struct{}

	mu        sync.Mutex
	pipelines map[string]*Pipeline
}

// Open takes a root folder for this process alone, and starts the pipelines that were running in it.
// The program must call host.Main when its first argument is host.Command.
func Open(options Options) (*Fleet, error) {
	options.Patience = cmp.Or(options.Patience, 3*time.Second)
	options.StopLimit = cmp.Or(options.StopLimit, 25*time.Second)
	options.Linger = cmp.Or(options.Linger, 15*time.Second)
	options.Root = component.RealPath(options.Root)
	options.Extensions = draft.Each(options.Extensions, component.RealPath)
	f := &Fleet{
		options: options, pipelines: map[string]*Pipeline{}, loading: make(chan struct{}, 2*runtime.GOMAXPROCS(0)),
		claims: claims{held: map[*Pipeline]claim{}}, budget: budget{total: options.Memory, shares: map[*host.Process]*share{}},
	}
	var err error
	if f.extensions, err = options.LoadExtensions(); err == nil {
		err = disk.MakeDir(disk.OS, f.private(), 0o700)
	}
	if err == nil {
		err = disk.MakeDir(disk.OS, f.private("pipelines"), 0o700)
	}
	if err != nil {
		return nil, err
	}
	if f.lock, err = disk.OS.Lock(f.private("LOCK")); err != nil {
		return nil, fmt.Errorf("cannot lock %s, which another server may be using: %w", options.Root, err)
	}
	entries, err := os.ReadDir(f.private("pipelines"))
	if err != nil {
		return nil, errors.Join(err, f.lock.Close())
	}
	f.life, f.end = context.WithCancel(context.Background())
	for _, entry := range entries {
		if entry.IsDir() && validName().MatchString(entry.Name()) {
			f.restore(entry.Name())
		}
	}
	f.opened, f.restored = time.Now(), f.List()
	f.awaitRestored()
	return f, nil
}

// restore takes up what was wanted when the server last ran.
func (f *Fleet) restore(name string) {
	p := f.newPipeline(name)
	s, err := p.readStored()
	switch {
	case errors.Is(err, errNoDefinition):
		// A crash interrupted its creation or its deletion.
		if err := os.RemoveAll(p.dir); err != nil {
			p.log.Warn("cannot remove a deleted pipeline's state", "error", err)
		}
		return
	case err != nil:
		p.settle(Failed, err)
	default:
		p.stored = s
		p.start(s, nil, host.Chores{})
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.pipelines[name] = p
}

// awaitRestored waits a little, so that the first answers have the pipelines' steps and counts.
func (f *Fleet) awaitRestored() {
	ctx, cancel := context.WithTimeout(f.life, f.options.Patience)
	defer cancel()
	for _, p := range f.restored {
		if r := p.current(); r != nil {
			r.await(ctx, r.begun)
		}
	}
}

// IsRoot reports whether a server has used a folder as its root.
func IsRoot(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, component.PrivateDir, "pipelines"))
	return err == nil
}

func (f *Fleet) private(names ...string) string {
	return filepath.Join(f.options.Root, component.PrivateDir, filepath.Join(names...))
}

func (f *Fleet) newPipeline(name string) *Pipeline {
	dir := f.private("pipelines", name)
	return &Pipeline{
		Name: name, fleet: f, dir: dir, stateDir: host.StateDir(dir), log: f.options.Log.With("pipeline", name),
		change: make(lock, 1), status: Starting, tails: map[uint64]string{},
	}
}

// Root is the folder from which pipelines' paths start.
func (f *Fleet) Root() string { return f.options.Root }

// TaskOptions lists what streamdaq tasks can use.
func (f *Fleet) TaskOptions() streamdaq.Names { return streamdaq.Known(f.extensions) }

// List returns the pipelines in order of name.
func (f *Fleet) List() []*Pipeline {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.SortedFunc(maps.Values(f.pipelines), func(a, b *Pipeline) int { return strings.Compare(a.Name, b.Name) })
}

// Describe describes them all at once, so that one that is slow to answer delays no other.
func (f *Fleet) Describe() []Description {
	pipelines := f.List()
	descriptions := make([]Description, len(pipelines))
	var describing sync.WaitGroup
	for i, p := range pipelines {
		describing.Go(func() { descriptions[i] = p.Describe() })
	}
	describing.Wait()
	return descriptions
}

// Get returns a pipeline, or a monitor.NotFound.
func (f *Fleet) Get(name string) (*Pipeline, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if p := f.pipelines[name]; p != nil {
		return p, nil
	}
	return nil, notFound(name)
}

func notFound(name string) error {
	return monitor.NotFound(fmt.Sprintf("there is no pipeline %q", name))
}

// Ready reports whether the pipelines that were found at the start have opened their state, inputs
// and outputs. One that waits for a broker holds it up only for a time, and a later one not at all.
func (f *Fleet) Ready() bool {
	const longest = 30 * time.Second
	return time.Since(f.opened) > longest || !slices.ContainsFunc(f.restored, func(p *Pipeline) bool { return p.Status() == Starting })
}

// Close commits and stops every pipeline. They go on when the folder is next opened.
func (f *Fleet) Close() error {
	f.mu.Lock()
	f.end()
	f.mu.Unlock()
	pipelines := f.List()
	errs := make([]error, len(pipelines))
	var stopping sync.WaitGroup
	for i, p := range pipelines {
		stopping.Go(func() {
			if p.begin() != nil {
				return
			}
			defer p.change.Unlock()
			if !p.halt() {
				errs[i] = fmt.Errorf("%s did not stop in time; it will go on from its last commit", p.Name)
			}
			p.gone = true
		})
	}
	stopping.Wait()
	return errors.Join(append(errs, f.lock.Close())...)
}
