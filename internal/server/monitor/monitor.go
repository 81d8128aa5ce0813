// Package monitor watches a pipeline's run: its figures, its latest rejects, the
// history of its windows, and a tail of any stream. All that it holds is bounded.
package monitor

import (
	"maps"
	"slices"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/pipeline"
)

// A Monitor may be used from any goroutine.
type Monitor struct {
	// Rejects is nil if the state keeps them.
	Rejects   *RejectLog
	tails     map[string]*tail
	histories map[string]*History
}

// Keeping says where what a monitor learns is kept.
type Keeping int

const (
	// InState has the run commit it, so that it outlasts the process.
	InState Keeping = iota
	// InMemory is for one run.
	InMemory
	// InMemoryOfMember is for a cluster's member, whose partitions share it.
	InMemoryOfMember
)

// Watch adds a monitor to a run's options. room is how many bytes its histories may take together.
func Watch(plan *pipeline.Pipeline, options *engine.Options, keeping Keeping, room int) *Monitor {
	m := &Monitor{tails: map[string]*tail{}, histories: map[string]*History{}}
	options.Taps = map[string]engine.Tap{}
	for _, stream := range Streams(Nodes(plan)) {
		m.tails[stream] = new(tail)
		options.Taps[stream] = m.tails[stream]
	}
	options.QueueRejects = keeping == InState
	if keeping != InState {
		m.Rejects = new(RejectLog)
		options.Taps[engine.RejectsStream] = copyingTail{m.tails[engine.RejectsStream], m.Rejects.add}
	}
	for i, step := range plan.Steps {
		if step.Kind != windowKind {
			continue
		}
		h := newHistory(step, keeping == InState)
		m.histories[step.Name] = h
		if keeping == InMemoryOfMember {
			options.Taps[step.Name] = copyingTail{m.tails[step.Name], h.add}
		} else {
			options.Keepers = append(options.Keepers, engine.Keeper{Stream: pipeline.Stream{Step: i}, Output: component.Output{Open: h.open}})
		}
	}
	for _, h := range m.histories {
		h.room = min(max(room/len(m.histories), leastRoom), mostRoom)
	}
	return m
}

const windowKind = "window"

// History returns that of a window step, or nil.
func (m *Monitor) History(step string) *History { return m.histories[step] }

// A NotFound says that a name is not among a pipeline's.
type NotFound string

func (e NotFound) Error() string { return string(e) }

// Among returns a NotFound unless a name is known.
func Among(known []string, what, name string) error {
	if slices.Contains(known, name) {
		return nil
	}
	return NotFound(component.Position{}.Unknown(what, name, known).Error())
}

// Listen starts to follow a stream.
func (m *Monitor) Listen(stream string) (*Listener, error) {
	if err := Among(slices.Sorted(maps.Keys(m.tails)), "stream", stream); err != nil {
		return nil, err
	}
	return m.tails[stream].listen(), nil
}
