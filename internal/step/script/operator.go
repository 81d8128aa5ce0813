package script

import (
	"errors"
	"fmt"
	"maps"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/js"
	"github.com/weir-stream/weir/internal/js/value"
	"github.com/weir-stream/weir/internal/record"
)

// An operator runs one shard's events.
type operator struct {
	*step
	runner *js.Runner
	h      *value.Heap
	// noScript serves a timer for which the user has none.
	transformScript, timeoutScript, noScript *js.Script

	data, customMeta, state, snapshot *value.Editor
	payload, meta                     *recordView
	writer                            value.Writer
	audit                             *auditBook

	context *component.Context
	out     *component.Emitter
	call
}

func (s *step) newOperator() (*operator, error) {
	runner := js.NewRunner(s.shapes, s.timeLimit)
	h := runner.Heap
	o := &operator{
		step: s, runner: runner, h: h, writer: value.Writer{Heap: h}, audit: s.audits.newBook(), noScript: runner.Nothing(s.transform),
		payload: &recordView{h: h, fields: &s.fields}, meta: &recordView{h: h},
		data: h.NewEditor(dataTree, "session.data"), customMeta: h.NewEditor(metaTree, "session.meta"),
		state: h.NewEditor(stateTree, "state"), snapshot: h.NewEditor(storeTree, "the value for store"),
	}
	h.Seed = o.seed
	return o, o.load()
}

func (o *operator) load() (err error) {
	given := o.newGlobals()
	if o.timeout != nil {
		if o.timeoutScript, err = o.runner.Load(o.timeout, maps.Clone(given)); err != nil {
			return err
		}
	}
	given["payload"], given["meta"] = o.payload.builtin(), o.meta.builtin()
	o.transformScript, err = o.runner.Load(o.transform, given)
	return err
}

// Process implements component.Operator.
func (o *operator) Process(c *component.Context, r *record.Record, cell *component.Cell) error {
	o.context, o.out = c, &c.Emitter
	o.stored, _ = cell.Value.(*session)
	return o.handle(o.transformScript, r, cell, r.Time)
}

// Timer implements component.Operator.
func (o *operator) Timer(c *component.Context, cell *component.Cell) error {
	o.context, o.out, o.stored = c, &c.Emitter, cell.Value.(*session)
	script, now := o.noScript, c.Now
	if o.stored.deadline != noDeadline && o.timeout != nil {
		script = o.timeoutScript
	}
	if o.build.Timing.Field == nil {
		now = max(now, c.WallClock)
	}
	return o.handle(script, nil, cell, now)
}

func (o *operator) handle(script *js.Script, r *record.Record, cell *component.Cell, now record.Time) error {
	o.record, o.cell, o.emitted, o.h.Now = r, cell, len(o.out.Emitted), now
	fellBack, err := o.runner.Run(script, o)
	if fellBack && script != o.noScript {
		o.out.Count(js.Fallbacks, 1)
	}
	if err != nil {
		return o.fail(err)
	}
	o.keep()
	return nil
}

// fail deals with a call that has been undone.
func (o *operator) fail(err error) error {
	if fault, ok := errors.AsType[*record.Fault](err); ok {
		return o.reject(fault)
	}
	overrun, ok := errors.AsType[*js.Overrun](err)
	if !ok {
		return err
	}
	advice := "mend the script"
	if overrun.Limit > 0 {
		advice += " or raise `time_limit`"
	}
	return fmt.Errorf("%w, twice, on %s; nothing from there on was committed, so %s and run again", overrun, o.describeEvent(), advice)
}

// reject treats a timer as having fired all the same: the session waits
// for the end of the run or, if this was it, is reported in full.
func (o *operator) reject(fault *record.Fault) error {
	switch {
	case o.record != nil:
	case o.timedOut:
		o.stored.deadline, o.cell.Due = noDeadline, component.AtFinish
	default:
		o.cell.Value = nil
		return record.Faultf(fault.Reason, "%s; the session held %s", fault.Detail, describe(nil, o.stored.data))
	}
	return fault
}

func (o *operator) describeEvent() string {
	r := o.record
	if r == nil {
		return "the timeout of the session " + string(appendKey(nil, o.context.Key))
	}
	excerpt := record.JSON(r.AppendPayload(nil)).Excerpt()
	if r.Origin == nil {
		return "the record " + excerpt
	}
	return fmt.Sprintf("the record at %s:%d, %s", r.Origin.Source, r.Line, excerpt)
}

// newTransform runs a script that keeps nothing.
func (s *step) newTransform() component.Transform {
	o, err := s.newOperator()
	o.context = new(component.Context)
	return component.TransformFunc(func(out *component.Emitter, r *record.Record) error {
		if err != nil {
			return errors.New(err.Error())
		}
		o.out = out
		return o.handle(o.transformScript, r, nil, r.Time)
	})
}
