// Package reshape is the steps that change a record's fields: set, keep, drop and rename.
package reshape

import (
	"cmp"
	"maps"
	"slices"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/expr"
	"github.com/weir-stream/weir/internal/record"
)

// Set declares the `set` step.
var Set = component.Spec[component.Step]{
	Kind:    "set",
	Summary: "Gives fields the values of expressions.",
	Doc: "Fields are set in the order written, and an expression sees those set before it. A field that exists keeps its place; " +
		"a new one goes last. `$key` and `$meta.NAME` can be set too. Text needs quotes of its own, inside YAML's: `'\"EUR\"'`.",
	Example: `
steps:
  - set:
      cost: units * price
      tax: round(cost * 0.25, 2, "half_even")
      currency: '"EUR"'`,
	New: func() component.Builder[component.Step] { return new(setConfig) },
}

type setConfig struct{ values component.Map[component.Text] }

func (c *setConfig) Settings() []component.Setting {
	return []component.Setting{{Name: "fields", Into: &c.values, Whole: true, Required: true, Doc: "Each field with its expression."}}
}

type assignment struct {
	field *record.Field
	value *expr.Expr
	// note is nil for a mere copy.
	note *component.NilNote
}

func (c *setConfig) Build(b *component.Build) (component.Step, error) {
	var assignments []assignment
	var fields []*record.Field
	flow, soFar := component.Flow{Kind: component.Edits, Sets: map[string]component.Fact{}}, *b
	for _, entry := range c.values {
		field, err := b.Schema.Field(entry.Name)
		if err != nil {
			return component.Step{}, entry.At.Errorf("%v", err)
		}
		value, err := expr.Compile(component.Text{Value: cmp.Or(entry.Value.Value, "nil"), At: entry.Value.At}, &soFar)
		if err != nil {
			return component.Step{}, err
		}
		a := assignment{field: field, value: value}
		if copied := value.SoleField(); copied != nil {
			maps.Copy(flow.Sets, soFar.Known.Moved(copied, field.Name()))
		} else {
			fact := value.Fact()
			a.note = &component.NilNote{Field: b.Schema.Note(field.Name()), Operands: fact.Notes}
			fact.Notes = []*component.NilNote{a.note}
			flow.Sets[field.Name()] = fact
		}
		soFar.Known = b.Known.After(flow)
		assignments, fields = append(assignments, a), append(fields, field)
	}
	groups := slices.ContainsFunc(c.values, func(e component.Entry[component.Text]) bool { return e.Name == "$meta.group" })
	return component.Step{Flow: flow, Groups: groups, NewTransform: func() component.Transform {
		return &setter{assignments: assignments, runs: record.NewRunEditor(fields, func(editor *record.Editor, _ *record.Record) {
			for _, f := range fields {
				editor.Set(f, record.Null())
			}
		})}
	}}, nil
}

// wantsNote reports whether a later step asks why the value is nil.
func (a *assignment) wantsNote() bool { return a.note != nil && a.note.Wanted }

type setter struct {
	assignments []assignment
	editor      record.Editor
	// runs may be nil.
	runs *record.RunEditor
}

func (s *setter) Process(out *component.Emitter, r *record.Record) error {
	s.editor.Start(r)
	for i := range s.assignments {
		a, draft := &s.assignments[i], s.editor.Draft()
		v, err := a.value.Eval(draft)
		if err != nil {
			return err
		}
		if v.IsNil() && a.wantsNote() {
			s.editor.Set(a.note.Field, a.value.WhyNil(draft).Note())
		}
		s.editor.Set(a.field, v)
	}
	_, err := out.EmitEdited(component.Main, &s.editor)
	return err
}

func (s *setter) ProcessRun(out *component.Emitter, records []*record.Record) int {
	return editRun(out, records, s.runs, func(runs *record.RunEditor) {
		for i := range s.assignments {
			a := &s.assignments[i]
			runs.Set(a.field, a.value.Evaluator(), !a.wantsNote())
		}
	})
}
