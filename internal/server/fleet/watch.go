package fleet

import (
	"log/slog"
	"time"

	"github.com/weir-stream/weir/internal/server/host"
)

// Watch returns a fleet of one pipeline that the caller runs, from a folder. It can only be read.
// h is nil if the pipeline could not be loaded.
func Watch(name, dir, stateDir string, h *host.Host, secrets *host.Secrets) *Fleet {
	f := &Fleet{opened: time.Now(), options: Options{Config: host.Config{Root: dir}}}
	p := &Pipeline{
		Name: name, fleet: f, watched: h, stateDir: stateDir, status: Starting, log: slog.New(slog.DiscardHandler),
		change: make(lock, 1), outline: host.Outline{Secrets: secrets}, tails: map[uint64]string{},
	}
	if h != nil {
		p.outline.Nodes = h.Nodes()
	}
	f.pipelines, f.restored = map[string]*Pipeline{name: p}, []*Pipeline{p}
	return f
}

// Ended gives a watched pipeline the result of its run.
func (p *Pipeline) Ended(result error, suspended bool) {
	switch {
	case result != nil:
		p.settle(Failed, result)
	case suspended:
		p.settle(Suspended, nil)
	default:
		p.settle(Finished, nil)
	}
}

// ReadOnly reports whether the fleet came from Watch.
func (f *Fleet) ReadOnly() bool { return f.lock == nil }
