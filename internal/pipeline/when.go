package pipeline

import (
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/expr"
	"github.com/weir-stream/weir/internal/record"
)

// compileWhen returns an entry's condition, or nil if it has none.
func compileWhen(e *entry, context *component.Build) (*expr.Expr, error) {
	switch when := e.common.Get("when"); {
	case when == nil:
		return nil, nil
	case when.Kind != component.ScalarNode:
		return nil, when.At.Errorf("`when` takes an expression")
	default:
		return expr.Compile(component.Text{Value: when.Text, At: when.At}, context)
	}
}

// applyWhen sends the records for which a step's condition is not true past it, unchanged.
func applyWhen(step *component.Step, e *entry, context *component.Build) error {
	when, err := compileWhen(e, context)
	if when == nil {
		return err
	}
	newTransform := step.NewTransform
	if newTransform == nil {
		return e.common.Get("when").At.Errorf("%s keeps state, so it cannot take `when`; put a `filter` before it", e.kind)
	}
	step.NewTransform = func() component.Transform { return &conditional{when, newTransform()} }
	return nil
}

type conditional struct {
	when      *expr.Expr
	transform component.Transform
}

func (c *conditional) Process(out *component.Emitter, r *record.Record) error {
	switch holds, err := c.when.Test(r); {
	case err != nil:
		return err
	case holds:
		return c.transform.Process(out, r)
	}
	out.Pass(component.Main, r)
	return nil
}
