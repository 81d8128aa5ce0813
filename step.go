package weir

import (
	"errors"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A Transform turns a record into any number of them. All workers call it at
// once, in no particular order, so it must keep nothing between calls; Weir
// puts the results in order.
type Transform func(r Record, out *Emitter) error

// Step declares a step that holds no state. [Component] explains the arguments.
func Step[S any](kind, summary string, build func(setup *Setup, settings S) (Transform, error)) Component {
	return declare("step", kind, summary, steps, func(setup *Setup, settings S) (component.Step, error) {
		b := setup.build
		transform, err := build(setup, settings)
		if err == nil && transform == nil {
			err = errors.New("its Transform is nil")
		}
		return component.Step{NewTransform: func() component.Transform { return &transformer{transform, newEmitter(b)} }}, err
	})
}

func steps(r *component.Registry) *[]component.Spec[component.Step] { return &r.Steps }

type transformer struct {
	transform Transform
	emitter   *Emitter
}

func (t *transformer) Process(out *component.Emitter, r *record.Record) error {
	e, before := t.emitter, len(out.Emitted)
	e.start(out)
	err := e.finish(t.transform(e.begin(r), e))
	if err == nil && len(out.Emitted) == before {
		out.Drop("filtered")
	}
	return err
}
