package monitor

import (
	"slices"
	"time"

	"github.com/weir-stream/weir/internal/engine"
)

// A Snapshot is a pipeline's figures. In a durable run its counts are of what was committed.
type Snapshot struct {
	Started  time.Time `json:"started,omitzero" doc:"When its latest run began."`
	Since    time.Time `json:"since,omitzero" doc:"When counting began. It is absent until the counts are known."`
	Taken    time.Time `json:"taken"`
	Read     int64     `json:"read"`
	Written  int64     `json:"written"`
	Rejected int64     `json:"rejected"`

	OpenRejects *int64           `json:"open_rejects,omitempty" doc:"The rejects that have been neither resubmitted nor dismissed, if the pipeline has a queue of them."`
	FailedFiles int64            `json:"failed_files,omitempty" doc:"Files that a folder set aside as failed."`
	Passed      map[string]int64 `json:"passed,omitempty" doc:"By stream, the records of the present run, committed or not. Rates come from these."`

	Watermark     time.Time `json:"watermark,omitzero"`
	HeldBy        string    `json:"watermark_held_by,omitempty" doc:"The input that keeps the watermark behind the other inputs' times, if one does."`
	LagSeconds    *float64  `json:"lag_seconds,omitempty" doc:"How far the watermark is behind the wall clock."`
	BacklogBytes  int64     `json:"backlog_bytes" doc:"Input of known size that has not been read."`
	CommitSeconds float64   `json:"commit_seconds" doc:"How long the last commit took."`

	Connections []engine.Connection `json:"connections,omitempty" doc:"How each input and output that has a server stands with it, while the pipeline runs."`

	Nodes    []Node   `json:"nodes,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// SnapshotOf holds some totals. Its nodes have only figures, until it is Drawn.
func SnapshotOf(t engine.Totals) Snapshot {
	s := Snapshot{Since: t.Since, Read: t.Read, Written: t.Written, Rejected: t.Rejected, Warnings: t.Warnings}
	if t.Backlogs != nil {
		s.OpenRejects = new(int64)
		for _, backlog := range t.Backlogs {
			*s.OpenRejects += backlog.Open
		}
	}
	for _, figures := range t.Inputs {
		s.Nodes = append(s.Nodes, Node{Figures: figures, Role: "input"})
		s.FailedFiles += figures.Counts["files failed"]
	}
	for _, figures := range t.Steps {
		s.Nodes = append(s.Nodes, Node{Figures: figures, Role: "step"})
	}
	names := namesakes{}
	for _, figures := range t.Outputs {
		figures.Name = names.number(figures.Name)
		s.Nodes = append(s.Nodes, Node{Figures: figures, Role: "output"})
	}
	return s
}

// AddVitals adds how a run is getting on.
func (s *Snapshot) AddVitals(run *engine.Engine) {
	vitals, progress, summary := run.Vitals(), run.Progress(), run.Summary()
	s.Watermark, s.HeldBy, s.CommitSeconds = vitals.Watermark, vitals.HeldBy, vitals.CommitTime.Seconds()
	s.BacklogBytes, s.Connections = max(progress.Total-progress.Bytes, 0), run.Connections()
	s.Passed = map[string]int64{}
	for _, figures := range slices.Concat(summary.Inputs, summary.Steps) {
		s.Passed[figures.Name] = figures.Out
		for side, n := range figures.Sides {
			s.Passed[figures.Name+"."+side] = n
		}
	}
}

// Drawn returns the snapshot as of now, with its figures on a plan's nodes. It shares no list with s.
func (s Snapshot) Drawn(plan []Node) Snapshot {
	counted := s.Nodes
	s.Taken, s.Nodes = time.Now(), slices.Clone(plan)
	s.Warnings, s.Connections = slices.Clone(s.Warnings), slices.Clone(s.Connections)
	for i, node := range s.Nodes {
		j := slices.IndexFunc(counted, func(n Node) bool { return n.Role == node.Role && n.Name == node.Name && n.Kind == node.Kind })
		if j >= 0 {
			s.Nodes[i].Figures = counted[j].Figures
		}
		s.Nodes[i].Checks = slices.Clone(node.Checks)
	}
	if !s.Watermark.IsZero() {
		s.LagSeconds = new(max(s.Taken.Sub(s.Watermark).Seconds(), 0))
	}
	return s
}
