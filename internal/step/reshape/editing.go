package reshape

import (
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A changer moves or removes fields: in one record, and in a run of records that have the same ones.
type changer interface {
	change(*record.Editor, *record.Record)
	changeRun(*record.RunEditor)
}

// editing returns the step that emits each record with some changes. It takes runs only if it is given the fields that change.
func editing(flow component.Flow, fields []*record.Field, c changer) component.Step {
	return component.Step{Flow: flow, NewTransform: func() component.Transform {
		return &editor{changer: c, runs: record.NewRunEditor(fields, c.change)}
	}}
}

type editor struct {
	changer
	single record.Editor
	// runs may be nil.
	runs *record.RunEditor
}

func (e *editor) Process(out *component.Emitter, r *record.Record) error {
	e.single.Start(r)
	e.change(&e.single, r)
	_, err := out.EmitEdited(component.Main, &e.single)
	return err
}

func (e *editor) ProcessRun(out *component.Emitter, records []*record.Record) int {
	return editRun(out, records, e.runs, e.changeRun)
}

func editRun(out *component.Emitter, records []*record.Record, runs *record.RunEditor, change func(*record.RunEditor)) int {
	if runs == nil {
		return 0
	}
	runs.Start(out.Arena, records)
	change(runs)
	edited := runs.Build()
	out.PassAll(edited)
	return len(edited)
}
