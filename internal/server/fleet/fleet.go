// Package fleet runs many pipelines from one root folder, and keeps them across restarts.
//
// Pipelines' paths are relative to the root, and fenced in by it. The fleet's own files are:
//
//	.weir/LOCK
//	.weir/pipelines/NAME/definition.json
//	.weir/pipelines/NAME/state/
//	.weir/pipelines/NAME/rejects/rejects.jsonl
package fleet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weir-stream/weir/internal/cluster"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/dialect/draft"
	"github.com/weir-stream/weir/internal/dialect/streamdaq"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/server/monitor"
)

// Options says how pipelines are run.
type Options struct {
	Root     string
	Registry *component.Registry
	// AllowEnv lists the environment variables that pipelines may read. A name may end in *.
	AllowEnv []string
	// Extensions are modules for streamdaq tasks, or folders of them.
	Extensions []string
	// Workers is for each pipeline, and Memory for all together.
	Workers int
	Memory  int64
	Log     *slog.Logger
}

// A Fleet may be used from any goroutine.
type Fleet struct {
	options    Options
	extensions *streamdaq.Extensions
	lock       io.Closer
	opened     time.Time
	restored   []*Pipeline

	mu        sync.Mutex
	pipelines map[string]*Pipeline
	// writers holds, by real path, the pipeline that writes each file.
	writers map[string]*Pipeline
	closed  bool
}

// A Conflict is a request that a pipeline's present state does not allow.
type Conflict string

func (c Conflict) Error() string { return string(c) }

func conflictf(format string, args ...any) error { return Conflict(fmt.Sprintf(format, args...)) }

// Open takes a root folder for this process alone, and starts the pipelines that were running in it.
func Open(options Options) (*Fleet, error) {
	options.Root = component.RealPath(options.Root)
	options.Extensions = draft.Each(options.Extensions, component.RealPath)
	f := &Fleet{options: options, pipelines: map[string]*Pipeline{}, writers: map[string]*Pipeline{}}
	var err error
	if f.extensions, err = streamdaq.LoadFenced(f.fence(), options.Extensions...); err == nil {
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
	for _, entry := range entries {
		if !entry.IsDir() || !validName.MatchString(entry.Name()) {
			continue
		}
		p := f.newPipeline(entry.Name())
		p.recallRejects()
		switch err := p.restore(); {
		case errors.Is(err, errNoDefinition):
			// A crash interrupted its creation or its deletion.
			if err := os.RemoveAll(p.dir); err != nil {
				p.log.Warn("cannot remove a deleted pipeline's state", "error", err)
			}
			continue
		case err != nil:
			p.settle(Failed, err)
		}
		f.mu.Lock()
		f.pipelines[p.Name] = p
		f.mu.Unlock()
	}
	f.opened, f.restored = time.Now(), f.List()
	return f, nil
}

// IsRoot reports whether a server has used a folder as its root.
func IsRoot(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, component.PrivateDir, "pipelines"))
	return err == nil
}

// Watch returns a fleet of one pipeline that the caller runs. It can only be read.
// member is nil unless the pipeline is a cluster's.
func Watch(name string, m *monitor.Monitor, e *engine.Engine, member *cluster.Member, stateDir string, secrets *Secrets) *Fleet {
	p := &Pipeline{Name: name, Monitor: m, member: member, stateDir: stateDir, status: Running, secrets: secrets, run: &run{engine: e}, log: slog.New(slog.DiscardHandler)}
	return &Fleet{pipelines: map[string]*Pipeline{name: p}, opened: time.Now(), restored: []*Pipeline{p}}
}

// Ended gives a watched pipeline the result of its run.
func (p *Pipeline) Ended(result error) {
	switch {
	case result != nil:
		p.settle(Failed, p.secrets.HideIn(result))
	case p.run.engine.Summary().Suspended:
		p.settle(Suspended, nil)
	default:
		p.settle(Finished, nil)
	}
}

// ReadOnly reports whether the fleet came from Watch.
func (f *Fleet) ReadOnly() bool { return f.lock == nil }

func (f *Fleet) private(names ...string) string {
	return filepath.Join(f.options.Root, component.PrivateDir, filepath.Join(names...))
}

func (f *Fleet) newPipeline(name string) *Pipeline {
	dir := f.private("pipelines", name)
	return &Pipeline{
		Name: name, Monitor: &monitor.Monitor{Room: f.roomForRows}, fleet: f, dir: dir, stateDir: filepath.Join(dir, "state"),
		log: f.options.Log.With("pipeline", name), status: Starting,
	}
}

// roomForRows is one pipeline's share of the memory that is given to recent rows.
func (f *Fleet) roomForRows() int {
	const share = 8
	f.mu.Lock()
	defer f.mu.Unlock()
	return int(f.options.Memory / share / int64(max(len(f.pipelines), 1)))
}

// List returns the pipelines in order of name.
func (f *Fleet) List() []*Pipeline {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.SortedFunc(maps.Values(f.pipelines), func(a, b *Pipeline) int { return strings.Compare(a.Name, b.Name) })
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

const maxPipelines = 1000

var validName = regexp.MustCompile(`^[\pL\pN_]([\pL\pN_. -]*[\pL\pN_-])?$`)

func checkName(name string) error {
	const longest = 100
	if len(name) > longest || !validName.MatchString(name) {
		return component.Usagef("a pipeline's name is up to %d letters, digits, spaces, dots, - and _, and starts with a letter or digit", longest)
	}
	return nil
}

// Check reports whether a definition could be put under a name. It changes nothing.
func (f *Fleet) Check(name string, d Definition) error {
	if err := checkName(name); err != nil {
		return err
	}
	_, _, err := f.newPipeline(name).build(d)
	return err
}

// An Outcome is what Put did.
type Outcome struct {
	Created bool
	// Reset names the steps whose state was discarded.
	Reset []string
	// SetAside names the files that were in the way of its outputs, as they are now called.
	SetAside []string
}

// Put starts a pipeline, or replaces one and hands its state over. If the new
// one cannot start, the old one goes on. reset discards state that would not fit.
func (f *Fleet) Put(name string, d Definition, reset bool) (*Pipeline, Outcome, error) {
	if err := checkName(name); err != nil {
		return nil, Outcome{}, err
	}
	p, created, err := f.obtain(name)
	if err != nil {
		return nil, Outcome{}, err
	}
	defer p.change.Unlock()
	if !created {
		steps, err := p.replace(d, reset)
		return p, Outcome{Reset: steps}, err
	}
	aside, err := p.create(d)
	if err != nil {
		return nil, Outcome{}, errors.Join(err, p.remove())
	}
	return p, Outcome{Created: true, SetAside: aside}, nil
}

// obtain finds or adds a pipeline, and takes its change lock.
func (f *Fleet) obtain(name string) (p *Pipeline, created bool, err error) {
	for {
		if p, created, err = f.findOrAdd(name); created || err != nil {
			return p, created, err
		}
		if p.begin() == nil {
			return p, false, nil
		}
	}
}

func (f *Fleet) findOrAdd(name string) (*Pipeline, bool, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case f.closed:
		return nil, false, conflictf("the server is stopping")
	case f.pipelines[name] != nil:
		return f.pipelines[name], false, nil
	case len(f.pipelines) >= maxPipelines:
		return nil, false, conflictf("a server holds up to %d pipelines; delete one first", maxPipelines)
	}
	p := f.newPipeline(name)
	// Where names ignore letter case, this is another pipeline's folder.
	if _, err := os.Lstat(p.dir); !errors.Is(err, fs.ErrNotExist) {
		return nil, false, conflictf("the name %q is too like that of another pipeline", name)
	}
	p.change.Lock()
	f.pipelines[name] = p
	return p, true, nil
}

// claim makes p the only writer of some files, and of no others.
func (f *Fleet) claim(p *Pipeline, files []component.Text) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, file := range files {
		if other := f.writers[component.RealPath(file.Value)]; other != nil && other != p {
			return conflictf("the pipeline %s already writes %s; name another file", other.Name, filepath.Base(file.Value))
		}
	}
	maps.DeleteFunc(f.writers, func(_ string, writer *Pipeline) bool { return writer == p })
	for _, file := range files {
		f.writers[component.RealPath(file.Value)] = p
	}
	return nil
}

// Ready reports whether the pipelines that were found at the start have opened their state, inputs
// and outputs. One that waits for a broker holds it up only for a time, and a later one not at all.
func (f *Fleet) Ready() bool {
	const longest = 30 * time.Second
	return time.Since(f.opened) > longest || !slices.ContainsFunc(f.restored, func(p *Pipeline) bool { return p.Status() == Starting })
}

// Close commits and stops every pipeline. They go on when the folder is next opened.
func (f *Fleet) Close(ctx context.Context) error {
	f.mu.Lock()
	f.closed = true
	f.mu.Unlock()
	var stopping sync.WaitGroup
	for _, p := range f.List() {
		stopping.Go(func() {
			if p.begin() == nil {
				defer p.change.Unlock()
				p.stop()
				p.gone = true
			}
		})
	}
	stopped := make(chan struct{})
	go func() {
		stopping.Wait()
		close(stopped)
	}()
	select {
	case <-stopped:
		return f.lock.Close()
	case <-ctx.Done():
		return errors.New("some pipelines did not stop in time; they will go on from their last commit")
	}
}
