package monitor

import (
	"slices"
	"strconv"
	"time"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/pipeline"
)

// A Snapshot is a pipeline's figures. Its counts are of all the runs that the monitor has seen.
type Snapshot struct {
	Started  time.Time `json:"started,omitzero" doc:"When its latest run began."`
	Taken    time.Time `json:"taken"`
	Read     int64     `json:"read"`
	Written  int64     `json:"written"`
	Rejected int64     `json:"rejected"`

	Watermark     time.Time `json:"watermark,omitzero"`
	HeldBy        string    `json:"watermark_held_by,omitempty" doc:"The input that keeps the watermark behind the other inputs' times, if one does."`
	LagSeconds    *float64  `json:"lag_seconds,omitempty" doc:"How far the watermark is behind the wall clock."`
	BacklogBytes  int64     `json:"backlog_bytes" doc:"Input of known size that has not been read."`
	CommitSeconds float64   `json:"commit_seconds" doc:"How long the last commit took."`

	Connections []engine.Connection `json:"connections,omitempty" doc:"How each input and output that has a server stands with it, while the pipeline runs."`

	Nodes    []Node   `json:"nodes,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// A Node is an input, step or output.
type Node struct {
	engine.Figures
	Role    string   `json:"role" enum:"input,step,output"`
	From    []string `json:"from,omitempty" doc:"The streams that feed it."`
	Streams []string `json:"streams,omitempty" doc:"Its streams, any of which can be tailed."`
	Keyed   bool     `json:"keyed,omitempty" doc:"It holds state."`
	Key     []string `json:"key,omitempty" doc:"The fields of its key."`
	Checks  []Check  `json:"checks,omitempty"`
}

// Snapshot takes the figures.
func (m *Monitor) Snapshot() Snapshot {
	m.mu.Lock()
	v := m.view()
	m.mu.Unlock()
	return v.snapshot()
}

// A view is what a snapshot needs of a monitor. It is read without the monitor's lock.
type view struct {
	plan      *pipeline.Pipeline
	run       *engine.Engine
	started   time.Time
	earlier   earlier
	histories map[string]*history
}

func (m *Monitor) view() view { return view{m.plan, m.run, m.started, m.earlier, m.histories} }

func (v view) snapshot() Snapshot {
	plan, run, s := v.plan, v.run, Snapshot{Started: v.started, Taken: time.Now()}
	if run == nil {
		return s
	}
	summary, vitals, progress := run.Summary(), run.Vitals(), run.Progress()
	s.Read, s.Written, s.Rejected, s.Warnings = summary.Read, summary.Written, summary.Rejected, summary.Warnings
	s.Watermark, s.CommitSeconds, s.BacklogBytes = vitals.Watermark, vitals.CommitTime.Seconds(), max(progress.Total-progress.Bytes, 0)
	s.Connections = run.Connections()
	s.HeldBy = vitals.HeldBy
	if !s.Watermark.IsZero() {
		s.LagSeconds = new(max(s.Taken.Sub(s.Watermark).Seconds(), 0))
	}
	for _, figures := range summary.Inputs {
		s.Nodes = append(s.Nodes, Node{Figures: figures, Role: "input", Streams: []string{figures.Name}})
	}
	for i, step := range plan.Steps {
		node := Node{Figures: summary.Steps[i], Role: "step", From: sources(plan, step.From), Streams: streamsOf(step), Keyed: step.Keyed != nil}
		if node.Keyed {
			node.Key = step.Keyed.KeyNames
		}
		// A dedup's key ends with the group, which only a `group` step gives.
		if step.Kind == "dedup" && !slices.ContainsFunc(plan.Steps[:i], func(s pipeline.Step) bool { return s.Groups }) {
			node.Key = node.Key[:max(len(node.Key)-1, 0)]
		}
		if h := v.histories[step.Name]; h != nil {
			node.Checks = h.checks
		}
		s.Nodes = append(s.Nodes, node)
	}
	namesakes := map[string]int{}
	for i, output := range plan.Outputs {
		if namesakes[output.Name]++; namesakes[output.Name] > 1 {
			summary.Outputs[i].Name += "#" + strconv.Itoa(namesakes[output.Name])
		}
		s.Nodes = append(s.Nodes, Node{Figures: summary.Outputs[i], Role: "output", From: sources(plan, output.From)})
	}
	v.earlier.addTo(&s)
	return s
}

func sources(plan *pipeline.Pipeline, from pipeline.From) (names []string) {
	for _, input := range from.Inputs {
		names = append(names, plan.Inputs[input].Name)
	}
	for _, stream := range from.Streams {
		names = append(names, streamName(plan.Steps[stream.Step], stream.Side))
	}
	return names
}

// earlier is the counts of the runs before this one, which a pause, a replacement or a finish would otherwise wipe.
type earlier struct {
	read, written, rejected int64
	nodes                   map[nodeID]engine.Figures
}

type nodeID struct{ role, name, kind string }

func (n *Node) id() nodeID { return nodeID{n.Role, n.Name, n.Kind} }

func earlierOf(s Snapshot) earlier {
	e := earlier{s.Read, s.Written, s.Rejected, map[nodeID]engine.Figures{}}
	for _, node := range s.Nodes {
		e.nodes[node.id()] = node.Figures
	}
	return e
}

func (e earlier) addTo(s *Snapshot) {
	s.Read, s.Written, s.Rejected = s.Read+e.read, s.Written+e.written, s.Rejected+e.rejected
	for i := range s.Nodes {
		node := &s.Nodes[i]
		if before, ok := e.nodes[node.id()]; ok {
			node.In, node.Out = node.In+before.In, node.Out+before.Out
			node.Sides, node.Counts = sum(node.Sides, before.Sides), sum(node.Counts, before.Counts)
			node.Dropped, node.Rejected = sum(node.Dropped, before.Dropped), sum(node.Rejected, before.Rejected)
		}
	}
}

func sum(a, b map[string]int64) map[string]int64 {
	total := make(map[string]int64, len(a))
	for _, counts := range []map[string]int64{a, b} {
		for name, n := range counts {
			total[name] += n
		}
	}
	return total
}
