package replay

import (
	"slices"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
)

// stepNamed returns an index, or -1.
func stepNamed(plan *pipeline.Pipeline, name string) int {
	return slices.IndexFunc(plan.Steps, func(step pipeline.Step) bool { return step.Name == name })
}

// hasPort reports whether mended rejects can enter under a name.
func hasPort(plan *pipeline.Pipeline, name string) bool {
	return slices.ContainsFunc(plan.Steps, func(step pipeline.Step) bool {
		for port := range step.Feeds() {
			if step.PortName(port) == name {
				return true
			}
		}
		return false
	})
}

// merges reports whether a step's results may each come from several records.
func merges(step *pipeline.Step) bool {
	return step.Merges || step.Keyed != nil && step.Flow.Kind != component.Edits && step.Keyed.Scope == component.OwnKey
}

// A way is how the input's records come to a step.
type way struct {
	// isOneToOne says that each arrives as one record at most, and isOnly that they go nowhere else first.
	isOneToOne, isOnly bool
	// onward marks the step and those after it.
	onward []bool
}

// wayTo takes a step that the pipeline no longer has to have been just before the first that merges records.
func wayTo(plan *pipeline.Pipeline, name string) way {
	steps, index := plan.Steps, stepNamed(plan, name)
	isGone := index < 0
	if isGone {
		index = slices.IndexFunc(steps, func(step pipeline.Step) bool { return merges(&step) })
	}
	if index < 0 {
		index = len(steps) - 1
	}
	w, before := way{true, true, make([]bool, len(steps))}, leadingTo(plan, index)
	for i := range steps {
		step := &steps[i]
		isOnward := func(s pipeline.Stream) bool { return w.onward[s.Step] }
		w.onward[i] = i == index || slices.ContainsFunc(step.From.Streams, isOnward) || isGone && !before[i]
		switch isEarlier := func(s pipeline.Stream) bool { return !isOnward(s) }; {
		case i == index:
		case before[i]:
			w.isOneToOne = w.isOneToOne && step.Flow.Kind == component.Edits && !step.Merges && !step.Flow.Multiplies
		case len(step.From.Inputs) > 0 || slices.ContainsFunc(step.From.Streams, isEarlier):
			w.isOnly = false
		}
	}
	return w
}

// readersOf reports whether a stream's records reach a keyed step, and whether they reach an output before any.
func readersOf(plan *pipeline.Pipeline, outputs []pipeline.Output, stream pipeline.Stream) (feedsState, feedsOutput bool) {
	feedsOutput = slices.ContainsFunc(outputs, func(o pipeline.Output) bool { return slices.Contains(o.From.Streams, stream) })
	for i, step := range plan.Steps {
		if !slices.Contains(step.From.Streams, stream) {
			continue
		}
		if step.Keyed != nil {
			feedsState = true
			continue
		}
		for side := range len(step.Sides) + 1 {
			state, output := readersOf(plan, outputs, pipeline.Stream{Step: i, Side: component.Side(side)})
			feedsState, feedsOutput = feedsState || state, feedsOutput || output
		}
	}
	return feedsState, feedsOutput
}
