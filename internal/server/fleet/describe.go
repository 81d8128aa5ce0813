package fleet

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/weir-stream/weir/internal/cluster"
	"github.com/weir-stream/weir/internal/server/host"
	"github.com/weir-stream/weir/internal/server/monitor"
)

// A Description is a pipeline's status and figures.
type Description struct {
	Name       string `json:"name"`
	Status     Status `json:"status" enum:"starting,running,paused,suspended,finishing,finished,failed"`
	Error      string `json:"error,omitempty" doc:"Why it failed, or why it is starting again."`
	PID        int    `json:"pid,omitempty" doc:"That of its process, while it runs."`
	Stalled    bool   `json:"stalled,omitempty" doc:"Its process is not answering, so the figures are the last that it gave."`
	CanReplay  bool   `json:"can_replay,omitempty" doc:"Its input can be run again, from a journal or its own files, to trace, compare or rebuild."`
	StateBytes int64  `json:"state_bytes" doc:"The size of its state folder."`
	monitor.Snapshot
	Cluster    string              `json:"cluster,omitempty" doc:"The cluster that it is a member of. The figures are then this member's."`
	Partitions []cluster.Partition `json:"partitions,omitempty" doc:"Those that this member has."`
}

// answerLimit is how long a process may take to give its figures.
const answerLimit = 2 * time.Second

// Describe holds no secrets.
func (p *Pipeline) Describe() Description {
	d := Description{Name: p.Name, CanReplay: !p.fleet.ReadOnly() && p.CanReplay(), StateBytes: sizeOf(p.stateDir)}
	p.mu.Lock()
	r, process := p.run, p.process
	p.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), answerLimit)
	defer cancel()
	if p.watched != nil {
		_ = p.takeFigures(ctx, p.watched) // a host that only watches cannot fail to give them
	} else if r != nil && process != nil && closed(r.begun) && !closed(r.done) {
		d.PID, d.Stalled = process.PID(), errors.Is(p.takeFigures(ctx, process), context.DeadlineExceeded)
	}

	p.mu.Lock()
	d.Status, d.Error, d.Snapshot = p.statusNow(), p.failure, p.figures.Drawn(p.outline.Nodes)
	d.Warnings = append(d.Warnings, p.remarks...)
	secrets := p.outline.Secrets
	p.mu.Unlock()
	if member := p.member(); member != nil {
		d.Cluster, d.Partitions = member.Name, hideInPartitions(member.Partitions(), secrets)
	}
	d.hide(secrets)
	return d
}

// takeFigures keeps a host's, unless they are not yet counted or later ones have been kept.
func (p *Pipeline) takeFigures(ctx context.Context, from host.Peer) error {
	asked := time.Now()
	figures, err := host.Read.Ask(ctx, from, host.Nothing{})
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil && !figures.Since.IsZero() && !asked.Before(p.figures.Taken) {
		if figures.Started.IsZero() {
			figures.Started, figures.Watermark = p.figures.Started, p.figures.Watermark
		}
		p.figures, p.figures.Taken = figures, asked
	}
	return err
}

func (d *Description) hide(secrets *host.Secrets) {
	for i, warning := range d.Warnings {
		d.Warnings[i] = secrets.Hide(warning)
	}
	for i, connection := range d.Connections {
		d.Connections[i].Error = secrets.Hide(connection.Error)
	}
	for i := range d.Nodes {
		node := &d.Nodes[i]
		node.Place, node.Archive = secrets.Hide(node.Place), secrets.Hide(node.Archive)
		for j, check := range node.Checks {
			node.Checks[j].Rule = secrets.Hide(check.Rule)
		}
	}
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
