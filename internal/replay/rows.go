package replay

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
)

// findStream returns a step's stream by its name in `from` or, for no name, the last step's.
func findStream(plan *pipeline.Pipeline, name string) (pipeline.Stream, error) {
	if name == "" {
		return pipeline.Stream{Step: len(plan.Steps) - 1}, nil
	}
	var names []string
	for i, step := range plan.Steps {
		if step.Name == name {
			return pipeline.Stream{Step: i}, nil
		}
		if side, ok := strings.CutPrefix(name, step.Name+"."); ok && slices.Contains(step.Sides, side) {
			return pipeline.Stream{Step: i, Side: component.Side(1 + slices.Index(step.Sides, side))}, nil
		}
		names = append(names, step.Name)
	}
	return pipeline.Stream{}, component.Usagef("the pipeline has no step %q%s", name, component.Suggest(name, names))
}

// leadingTo marks a step and all those whose records reach it, which are then read whole.
func leadingTo(plan *pipeline.Pipeline, last int) []bool {
	leads := make([]bool, len(plan.Steps))
	leads[last] = true
	for i := last; i >= 0; i-- {
		for _, stream := range plan.Steps[i].From.Streams {
			leads[stream.Step] = leads[stream.Step] || leads[i]
		}
	}
	return leads
}

// keep returns the keeper that gives a stream to a writer for each worker.
func keep(plan *pipeline.Pipeline, stream pipeline.Stream, newWriter func() component.Writer) engine.Keeper {
	// The pipeline's own outputs may need less of the input than this stream has.
	for i := range plan.Inputs {
		plan.Inputs[i].Needs.Whole = true
	}
	open := func(context.Context, *component.Env) (component.Sink, error) { return rowSink(newWriter), nil }
	return engine.Keeper{Stream: stream, Output: component.Output{Open: open}}
}

type rowSink func() component.Writer

func (s rowSink) NewWriter() component.Writer                 { return s() }
func (rowSink) Checkpoint(bool) (component.Checkpoint, error) { return component.Checkpoint{}, nil }
func (rowSink) Close() error                                  { return nil }

// reread returns a row whose fields are those of another arena's schema. It lasts until the next call.
func reread(r *record.Record, arena *record.Arena) (*record.Record, error) {
	arena.Reset()
	return arena.Build(r.AppendPayload(arena.Buffer()), r)
}

// wrap returns a keyed step whose operators are wrapped, also after it resumes.
func wrap(keyed *component.Keyed, around func(component.Operator) (component.Operator, error)) *component.Keyed {
	wrapped := *keyed
	wrapped.NewOperator = func() (component.Operator, error) {
		operator, err := keyed.NewOperator()
		if err != nil {
			return nil, err
		}
		return around(operator)
	}
	if keyed.Resume != nil {
		wrapped.Resume = func(past component.Past) (*component.Keyed, error) {
			resumed, err := keyed.Resume(past)
			if err != nil {
				return nil, err
			}
			again := wrap(resumed, around)
			if wrapped.NewCombiner == nil {
				again.NewCombiner = nil
			}
			return again, nil
		}
	}
	return &wrapped
}

// A wrapper is embedded by an operator that stands around another.
type wrapper struct {
	inner component.Operator
	// rejects is the side on which the step's rejects go.
	rejects component.Side
}

func newWrapper(inner component.Operator, step *pipeline.Step) wrapper {
	return wrapper{inner, component.Side(len(step.Sides) + 1)}
}

func (w *wrapper) Close() error {
	if closer, ok := w.inner.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}
