package reshape

import (
	"maps"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Keep declares the `keep` step.
var Keep = component.Spec[component.Step]{
	Kind:    "keep",
	Summary: "Keeps only some fields, in the order listed.",
	Doc:     "A nested field keeps the objects around it. A field that a record lacks stays absent.",
	Example: `
steps:
  - keep: [id, customer.name, cost]`,
	New: func() component.Builder[component.Step] { return new(keepConfig) },
}

// Drop declares the `drop` step.
var Drop = component.Spec[component.Step]{
	Kind:    "drop",
	Summary: "Removes some fields.",
	Example: `
steps:
  - drop: [password, customer.email]`,
	New: func() component.Builder[component.Step] { return new(dropConfig) },
}

type fieldList struct{ fields []*record.Field }

func (c *fieldList) Settings() []component.Setting {
	return []component.Setting{{Name: "fields", Into: &c.fields, Main: true, Required: true, Doc: "The fields."}}
}

type keepConfig struct{ fieldList }

func (c *keepConfig) Build(b *component.Build) (component.Step, error) {
	flow := component.Flow{Kind: component.Makes, Sets: map[string]component.Fact{}}
	for _, f := range c.fields {
		maps.Copy(flow.Sets, b.Known.Moved(f, f.Label()))
	}
	projection := record.NewProjection(c.fields)
	return component.Step{Flow: flow, NewTransform: func() component.Transform { return &keeper{projection: projection} }}, nil
}

type keeper struct {
	projection *record.Projection
	run        []*record.Record
}

func (k *keeper) Process(out *component.Emitter, r *record.Record) error {
	kept, err := k.projection.Apply(out.Arena, r)
	if err == nil {
		out.Pass(component.Main, kept)
	}
	return err
}

func (k *keeper) ProcessRun(out *component.Emitter, records []*record.Record) int {
	k.run = k.projection.ApplyRun(k.run[:0], out.Arena, records)
	out.PassAll(k.run)
	return len(k.run)
}

type dropConfig struct{ fieldList }

func (c *dropConfig) Build(*component.Build) (component.Step, error) {
	flow := component.Flow{Kind: component.Edits}
	for _, f := range c.fields {
		flow.Removes = append(flow.Removes, f.Name())
	}
	return editing(flow, c.fields, c), nil
}

func (c *dropConfig) change(editor *record.Editor, r *record.Record) {
	for _, f := range c.fields {
		if f.Get(r).Exists() {
			editor.Remove(f)
		}
	}
}

func (c *dropConfig) changeRun(editor *record.RunEditor) {
	for _, f := range c.fields {
		editor.Remove(f)
	}
}
