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
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/dialect/draft"
	"github.com/weir-stream/weir/internal/dialect/streamdaq"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/server/monitor"
)

// Options says how pipelines are run.
type Options struct {
	Root     string
	Registry *component.Registry
	// AllowEnv lists the environment variables that pipelines may read. A name may end in *.
	AllowEnv []string
	// AllowCredentials lists the kinds of the server's own that they may use.
	AllowCredentials []string
	// Extensions are modules for streamdaq tasks, or folders of them.
	Extensions []string
	// Workers is for each pipeline, and Memory for all together.
	Workers int
	Memory  int64
	// Patience is how long a request waits for a run to start or finish before it answers anyway. The default is 3 s.
	Patience time.Duration
	Log      *slog.Logger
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
	options.Patience = cmp.Or(options.Patience, 3*time.Second)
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
