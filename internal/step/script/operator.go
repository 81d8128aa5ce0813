package script

import (
	"errors"
	"fmt"
	"sync"

	"github.com/dop251/goja"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/js"
	"github.com/weir-stream/weir/internal/js/tree"
	"github.com/weir-stream/weir/internal/record"
)

// An operator runs one shard's events in one sandbox.
type operator struct {
	*step
	sandbox
	audit *auditBook

	context *component.Context
	out     *component.Emitter
	events  component.Events
	// result is that of the last event, for the engine.
	result error
	// overruns counts the tries that the current event has wasted.
	overruns int
	over     bool
	call
}

// A sandbox is all that belongs to one runtime.
type sandbox struct {
	rt                                *js.Runtime
	transformScript, timeoutScript    goja.Value
	loop                              goja.Callable
	nextScript                        goja.Value
	data, customMeta, state, snapshot *tree.Editor
	payload, meta                     *recordView
	writer                            js.Writer
	writing                           bool
}

// The loop runs inside the interpreter, because entering it costs more than a short script does.
var loopProgram = sync.OnceValue(func() *goja.Program {
	return goja.MustCompile("built-in", "(function (next) { for (var script; (script = next()); ) script(); })", true)
})

func (s *step) newOperator() (*operator, error) {
	o := &operator{step: s, audit: s.audits.newBook()}
	return o, o.load()
}

func (o *operator) load() error {
	rt := js.NewRuntime(o.timeLimit)
	rt.Seed = o.seed
	o.sandbox = sandbox{
		rt: rt, writer: js.Writer{Runtime: rt}, payload: newRecordView(rt, o.step, false), meta: newRecordView(rt, o.step, true),
		data: tree.NewEditor(rt, "session.data"), customMeta: tree.NewEditor(rt, "session.meta"),
		state: tree.NewEditor(rt, "state"), snapshot: tree.NewEditor(rt, "the value for store"),
		nextScript: rt.Func(func(goja.FunctionCall) goja.Value { return o.next() }),
	}
	loop, err := rt.VM.RunProgram(loopProgram())
	if err != nil {
		return err
	}
	o.loop, _ = goja.AssertFunction(loop)
	given := o.newGlobals()
	if o.timeout != nil {
		if o.timeoutScript, err = rt.Load(o.timeout, given); err != nil {
			return err
		}
	}
	given["payload"], given["meta"] = o.payload.object, o.meta.object
	o.transformScript, err = rt.Load(o.transform, given)
	return err
}

// Drive implements component.Driver.
func (o *operator) Drive(c *component.Context, events component.Events) error {
	o.context, o.out = c, &c.Emitter
	return o.drive(events)
}

func (o *operator) drive(events component.Events) error {
	o.events, o.result, o.over = events, nil, false
	for !o.over {
		if err := o.runScripts(); err != nil {
			if err := o.recoverFrom(err); err != nil {
				return err
			}
		}
	}
	return nil
}

// runScripts handles events until they run out or one fails.
func (o *operator) runScripts() error {
	if !o.transform.Async && (o.timeout == nil || !o.timeout.Async) {
		_, err := o.rt.Call(o.loop, o.nextScript)
		return err
	}
	// Promises are settled only on the way out of the interpreter.
	next, _ := goja.AssertFunction(o.nextScript)
	for {
		value, err := o.rt.Call(next)
		script, more := goja.AssertFunction(value)
		if !more {
			return err
		}
		if _, err := o.rt.Await(script); err != nil {
			return err
		}
	}
}

// next ends the call whose script has just run, and begins the next that has a script.
func (o *operator) next() goja.Value {
	for {
		if o.active {
			o.finish()
			o.overruns = 0
		}
		r, cell := o.record, o.cell
		if o.overruns == 0 {
			var more bool
			if r, cell, more = o.events.Next(o.result); !more {
				o.over = true
				return nil
			}
			o.result = nil
		}
		if script := o.begin(r, cell); script != nil {
			return script
		}
	}
}

// recoverFrom undoes a call that failed. It returns an error if the run must stop.
func (o *operator) recoverFrom(err error) error {
	wasActive := o.active
	if wasActive {
		o.undo()
	}
	if fault, ok := errors.AsType[*record.Fault](err); ok && wasActive {
		o.result, o.overruns = o.reject(fault), 0
		return nil
	}
	overrun, ok := errors.AsType[*js.Overrun](err)
	if !ok {
		return err
	}
	if wasActive {
		o.overruns++
	}
	if o.overruns < 2 {
		return o.load()
	}
	advice := "mend the script"
	if overrun.Limit > 0 {
		advice += " or raise `time_limit`"
	}
	return fmt.Errorf("%w, twice, on %s; nothing from there on was committed, so %s and run again", overrun, o.describeEvent(), advice)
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

var errDriven = errors.New("a script step runs its own loop")

// Process is not called, because an operator is a component.Driver.
func (*operator) Process(*component.Context, *record.Record, *component.Cell) error { return errDriven }

// Timer is not called either.
func (*operator) Timer(*component.Context, *component.Cell) error { return errDriven }

// A transform runs a script that keeps nothing, as a run of one event for each record.
type transform struct {
	operator *operator
	pending  *record.Record
	err      error
}

func (s *step) newTransform() component.Transform {
	o, err := s.newOperator()
	if o.context = new(component.Context); err != nil {
		return component.TransformFunc(func(*component.Emitter, *record.Record) error { return errors.New(err.Error()) })
	}
	return &transform{operator: o}
}

func (t *transform) Process(out *component.Emitter, r *record.Record) error {
	t.pending, t.operator.out = r, out
	if err := t.operator.drive(t); err != nil {
		return err
	}
	return t.err
}

// Next implements component.Events.
func (t *transform) Next(result error) (r *record.Record, _ *component.Cell, ok bool) {
	r, t.pending, t.err = t.pending, nil, result
	return r, nil, r != nil
}
