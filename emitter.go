package weir

import (
	"cmp"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// An Emitter takes what one call of a step sends on. If the call returns an
// error, or a record cannot be made, all that it sent is taken back.
type Emitter struct {
	loan
	out    *component.Emitter
	format record.TimeFormat
	schema *record.Schema
	editor record.Editor
	// drafts holds a record on its way to out, whose own arena may neither check nor index it.
	drafts *record.Arena
	held   int
	err    error
}

func newEmitter(b *component.Build) *Emitter {
	return &Emitter{loan: loan{indexer: record.NewArena(b.Schema)}, format: b.Timing.Format(), schema: b.Schema, drafts: record.NewArena(b.Schema)}
}

// Pass sends on the record that the step was given, with any changes.
func (e *Emitter) Pass(r Record, changes ...Change) {
	if len(changes) == 0 {
		e.open().Pass(component.Main, r.lent())
	} else {
		e.edit(r.indexed(), changes)
	}
}

// Emit sends a new record that has only these fields. It has the time, key and
// metadata of the record that the step was given, or the time of the timer.
func (e *Emitter) Emit(fields ...Change) {
	out := e.open()
	e.edit(out.Arena.Blank(out.Base, e.schema), fields)
}

// EmitJSON is Emit for a record that is a JSON object, which it copies.
func (e *Emitter) EmitJSON(object []byte) {
	out := e.open()
	if e.err != nil {
		return
	}
	e.recycleDrafts()
	draft := e.drafts.Parse(object, nil, 0)
	if draft.Fault != nil {
		e.err = Reject("the step emitted something that is not a record: %s", draft.Fault.Detail)
		return
	}
	_, err := out.Emit(component.Main, draft.AppendPayload(out.Buffer()))
	e.err = cmp.Or(err, out.CheckExpansion(e.held))
}

// recycleDrafts spreads the cost of a reset over many small records.
func (e *Emitter) recycleDrafts() {
	if e.drafts.Used() > 512 {
		e.drafts.Reset()
	}
}

func (e *Emitter) edit(r *record.Record, changes []Change) {
	out := e.open()
	e.editor.Start(r)
	for i := range changes {
		switch c := &changes[i]; {
		case c.field == nil:
		case c.err != nil:
			e.err = cmp.Or(e.err, record.Within(c.field.Name(), c.err))
		case c.isTime:
			e.editor.Set(c.field, e.spellTime(c.value))
		case c.value.Exists():
			e.editor.Set(c.field, c.value)
		default:
			e.editor.Remove(c.field)
		}
	}
	if e.err == nil {
		if _, e.err = out.EmitEdited(component.Main, &e.editor); e.err == nil {
			e.err = out.CheckExpansion(e.held)
		}
	}
}

func (e *Emitter) spellTime(nanoseconds record.Value) record.Value {
	n, _, _ := nanoseconds.Number() // Field.Time made it from an int64
	at, _ := n.Int64()
	return e.format.Value(record.Time(at))
}

func (e *Emitter) open() *component.Emitter {
	if e.out == nil {
		panic("weir: an Emitter was used after the call that received it")
	}
	return e.out
}

// start begins a call of the step.
func (e *Emitter) start(out *component.Emitter) { e.out, e.held, e.err = out, out.Held(), nil }

// finish ends that call, and returns its outcome.
func (e *Emitter) finish(result error) error {
	e.out = nil
	e.end()
	if result != nil {
		return result
	}
	return e.err
}
