// Package monitor watches one pipeline from run to run: its figures, its latest
// rejects, the recent rows of its windows, and a tail of any stream.
// All that it holds is in memory, and bounded.
package monitor

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
)

// A Monitor may be used from any goroutine. The zero value has seen no run.
type Monitor struct {
	// Room, if set, returns how many bytes the window steps' rows may take together.
	Room func() int

	rejects rejectLog

	mu      sync.Mutex
	plan    *pipeline.Pipeline
	run     *engine.Engine
	started time.Time
	earlier earlier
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
	for stream, old := range m.tails {
		old.orphaned.Store(tails[stream] == nil)
	}
	windows := slices.DeleteFunc(slices.Clone(plan.Steps), func(step pipeline.Step) bool { return step.Kind != "window" })
	room := func() int {
		if m.Room == nil {
			return historySize
		}
		return min(max(m.Room()/len(windows), 2*blockSize), historySize)
	}
	for _, step := range windows {
		h := newHistory(step)
		if old := m.histories[step.Name]; old != nil && old.settings == h.settings {
			h = old
		}
		histories[step.Name], options.Taps[step.Name] = h, keeper{tails[step.Name], func(rows []*record.Record) { h.add(rows, room()) }}
	}
	if m.run != nil {
		select {
		case <-m.run.Started():
			m.earlier = earlierOf(m.view().snapshot())
		default:
		}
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
