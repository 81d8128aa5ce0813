// Package filter is the `filter` step.
package filter

import (
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/expr"
	"github.com/weir-stream/weir/internal/record"
)

// Spec declares the step.
var Spec = component.Spec[component.Step]{
	Kind:    "filter",
	Summary: "Keeps the records for which an expression is true.",
	Doc:     "A missing field is nil, and is no reason for a reject. It is neither above nor below anything, and is equal only to nil: `kind != \"data\"` keeps a record with no `kind`.",
	Example: `
steps:
  - filter: kind == "data" && bytes > 0`,
	New: func() component.Builder[component.Step] { return new(config) },
}

type config struct{ condition component.Text }

func (c *config) Settings() []component.Setting {
	return []component.Setting{{Name: "condition", Into: &c.condition, Main: true, Required: true, Doc: "An expression."}}
}

func (c *config) Build(b *component.Build) (component.Step, error) {
	condition, err := expr.Compile(c.condition, b)
	newFilter := func() component.Transform { return &filter{condition: condition, selector: condition.NewSelector()} }
	return component.Step{Flow: component.Flow{Kind: component.Edits}, NewTransform: newFilter}, err
}

const dropReason = "filtered"

type filter struct {
	condition *expr.Expr
	selector  *expr.Selector
}

func (f *filter) Process(out *component.Emitter, r *record.Record) error {
	holds, err := f.condition.Test(r)
	if holds {
		out.Pass(component.Main, r)
	} else if err == nil {
		out.Drop(dropReason)
	}
	return err
}

func (f *filter) ProcessRun(out *component.Emitter, records []*record.Record) (done int) {
	passing, done := f.selector.Select(records)
	out.PassAll(passing)
	if dropped := done - len(passing); dropped > 0 {
		out.Dropped.Add(dropReason, int64(dropped))
	}
	return done
}
