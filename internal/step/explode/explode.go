// Package explode is the `explode` step.
package explode

import (
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Spec declares the step.
var Spec = component.Spec[component.Step]{
	Kind:    "explode",
	Summary: "Makes a record for each item of an array.",
	Doc: "Each record has one item in the array's place, and all the other fields. A field that is not an array is `bad_value`. " +
		"A record that would expand to over 256 MiB is `too_large`.",
	Example: `
steps:
  - explode: {field: readings, index: position}
  - set: {kwh: readings.kwh}`,
	New: func() component.Builder[component.Step] { return new(config) },
}

type config struct {
	field, index *record.Field
	empty        string
}

func (c *config) Settings() []component.Setting {
	return []component.Setting{
		{Name: "field", Into: &c.field, Main: true, Required: true, Doc: "The array."},
		{Name: "index", Into: &c.index, Doc: "A field to take each item's position, from 0."},
		{Name: "empty", Into: &c.empty, Default: "drop", OneOf: []string{"drop", "keep"},
			Doc: "A record whose array is empty, null or missing is dropped and counted, or kept with null in its place."},
	}
}

func (c *config) Build(b *component.Build) (component.Step, error) {
	if c.index != nil && c.index.Name() == c.field.Name() {
		return component.Step{}, b.At.Errorf("`index` would overwrite %s; give it another name", c.field.Name())
	}
	flow := component.Flow{Kind: component.Edits, Multiplies: true, Sets: map[string]component.Fact{c.field.Name(): {}}}
	if c.index != nil {
		flow.Sets[c.index.Name()] = component.Fact{}
	}
	return component.Step{Flow: flow, NewTransform: func() component.Transform {
		return &exploder{config: c}
	}}, nil
}

type exploder struct {
	*config
	editor record.Editor
}

func (e *exploder) Process(out *component.Emitter, r *record.Record) error {
	array := e.field.Get(r)
	if !array.IsNil() && array.Kind() != record.KindArray {
		return record.Faultf(record.BadValue, "%s: %s is not an array", e.field.Name(), array.Excerpt())
	}
	// Items are set in a copy without the array, so that each costs only its own size.
	e.editor.Start(r)
	e.editor.Set(e.field, record.Null())
	if e.index != nil {
		e.editor.Set(e.index, record.Null())
	}
	blank, err := e.editor.Build(out.Arena)
	if err != nil {
		return err
	}
	before, count := out.Held(), int64(0)
	for item := range array.Elements() {
		e.editor.Start(blank)
		e.editor.Set(e.field, item)
		if e.index != nil {
			e.editor.Set(e.index, record.Int(count).Value())
		}
		if _, err := out.EmitEdited(component.Main, &e.editor); err != nil {
			return err
		}
		if err := out.CheckExpansion(before); err != nil {
			return err
		}
		count++
	}
	switch {
	case count > 0:
	case e.empty == "keep":
		_, err = out.EmitEdited(component.Main, &e.editor)
	default:
		out.Drop("empty")
	}
	return err
}
