// Package monitor watches one pipeline from run to run: its figures, its latest
// rejects, the recent rows of its windows, and a tail of any stream.
// All that it holds is in memory, and bounded.
package monitor

import (
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/pipeline"
)

// A Monitor may be used from any goroutine. The zero value has seen no run.
type Monitor struct {
	rejects rejectLog

	mu      sync.Mutex
	plan    *pipeline.Pipeline
	run     *engine.Engine
	started time.Time
	// tails outlive a run, so that a listener follows a pipeline that is replaced.
	tails     map[string]*tail
	histories map[string]*history
}

// NewRun prepares a run that the monitor watches in place of the one before.
func (m *Monitor) NewRun(plan *pipeline.Pipeline, options engine.Options) *engine.Engine {
	m.mu.Lock()
	defer m.mu.Unlock()
	tails, histories := map[string]*tail{}, map[string]*history{}
	options.Taps = map[string]engine.Tap{}
	for _, stream := range append(Streams(plan), engine.RejectsStream) {
		if tails[stream] = m.tails[stream]; tails[stream] == nil {
			tails[stream] = new(tail)
		}
		options.Taps[stream] = tails[stream]
	}
	options.Taps[engine.RejectsStream] = keeper{tails[engine.RejectsStream], m.rejects.add}
	for _, step := range plan.Steps {
		if step.Kind != "window" {
			continue
		}
		h := newHistory(step)
		if old := m.histories[step.Name]; old != nil && old.settings == h.settings {
			h = old
		}
		histories[step.Name], options.Taps[step.Name] = h, keeper{tails[step.Name], h.add}
	}
	m.plan, m.run, m.started = plan, engine.New(plan, options), time.Now()
	m.tails, m.histories = tails, histories
	return m.run
}

// Streams names a pipeline's inputs, steps and side streams, as `from` does.
func Streams(plan *pipeline.Pipeline) []string {
	var names []string
	for _, input := range plan.Inputs {
		names = append(names, input.Name)
	}
	for _, step := range plan.Steps {
		names = append(names, streamsOf(step)...)
	}
	return names
}

func streamsOf(step pipeline.Step) (names []string) {
	for side := range component.Side(len(step.Sides) + 1) {
		if step.Unused[side] == "" {
			names = append(names, streamName(step, side))
		}
	}
	return names
}

func streamName(step pipeline.Step, side component.Side) string {
	if side == component.Main {
		return step.Name
	}
	return step.Name + "." + step.Sides[side-1]
}

// A Snapshot is the figures of the latest run, which start from zero.
type Snapshot struct {
	Started  time.Time `json:"started,omitzero"`
	Taken    time.Time `json:"taken"`
	Read     int64     `json:"read"`
	Written  int64     `json:"written"`
	Rejected int64     `json:"rejected"`

	Watermark     time.Time `json:"watermark,omitzero"`
	LagSeconds    *float64  `json:"lag_seconds,omitempty" doc:"How far the watermark is behind the wall clock."`
	BacklogBytes  int64     `json:"backlog_bytes" doc:"Input of known size that has not been read."`
	CommitSeconds float64   `json:"commit_seconds" doc:"How long the last commit took."`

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
	plan, run, histories, s := m.plan, m.run, m.histories, Snapshot{Started: m.started, Taken: time.Now()}
	m.mu.Unlock()
	if run == nil {
		return s
	}
	summary, vitals, progress := run.Summary(), run.Vitals(), run.Progress()
	s.Read, s.Written, s.Rejected, s.Warnings = summary.Read, summary.Written, summary.Rejected, summary.Warnings
	s.Watermark, s.CommitSeconds, s.BacklogBytes = vitals.Watermark, vitals.CommitTime.Seconds(), max(progress.Total-progress.Bytes, 0)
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
		if h := histories[step.Name]; h != nil {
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

// A NotFound says that a name is not among a pipeline's.
type NotFound string

func (e NotFound) Error() string { return string(e) }

func find[T any](m *Monitor, in *map[string]*T, what, name string) (*T, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if found := (*in)[name]; found != nil {
		return found, nil
	}
	return nil, NotFound(component.Position{}.Unknown(what, name, slices.Sorted(maps.Keys(*in))).Error())
}
