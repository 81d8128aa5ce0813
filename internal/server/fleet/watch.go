package fleet

import (
	"log/slog"
	"time"

	"github.com/weir-stream/weir/internal/cluster"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/server/monitor"
)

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
