package js

import (
	"errors"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/js/sandbox"
	"github.com/weir-stream/weir/internal/js/value"
	"github.com/weir-stream/weir/internal/record"
)

// A Function calls a user's function with JSON values. It serves one goroutine.
type Function struct {
	// Now is what Date and moment take for the present.
	Now record.Time
	// FellBack says that the last call was of compiled code, and had to be repeated on goja.
	FellBack bool

	runner *Runner
	script *Script
	task   functionTask
}

type functionTask struct {
	args   []record.Value
	writer value.Writer
}

// NewFunction loads a program from CompileFunction. A mistake in it is a *component.UsageError.
func NewFunction(p *Program) (*Function, error) {
	return newFunction(p, NewRunner(value.NewShapes(), sandbox.DefaultLimit))
}

func newFunction(p *Program, r *Runner) (*Function, error) {
	script, err := r.Load(p, map[string]value.Value{})
	if _, threw := errors.AsType[*record.Fault](err); threw || errors.Is(err, errNoFunction) {
		return nil, p.At().Errorf("%s", err)
	}
	f := &Function{runner: r, script: script, task: functionTask{writer: value.Writer{Heap: r.Heap}}}
	r.Heap.Seed = f.task.seed
	return f, err
}

// Call appends the function's result as JSON; undefined is null. A throw is a
// *record.Fault. Any other error should stop the run.
func (f *Function) Call(dst []byte, args ...record.Value) (_ []byte, err error) {
	f.task.args, f.runner.Heap.Now = args, f.Now
	f.FellBack, err = f.runner.Run(f.script, &f.task)
	if _, overran := errors.AsType[*Overrun](err); overran {
		return dst, fmt.Errorf("%w, twice", err)
	} else if err != nil {
		return dst, err
	}
	return f.task.AppendEffects(dst), nil
}

// seed makes Math.random depend on nothing but the arguments.
func (t *functionTask) seed() uint64 {
	var text []byte
	for _, arg := range t.args {
		text = append(arg.AppendJSON(text), ',')
	}
	return xxh3.Hash(text)
}

func (t *functionTask) Attempt(call Call) {
	h := t.writer.Heap
	args := h.Values(len(t.args))
	for i, arg := range t.args {
		args[i] = h.FromJSON(arg).OrUndefined()
	}
	result := call(args)
	t.writer.Start(t.writer.Buffer[:0], "result")
	t.writer.Value(result)
}

func (t *functionTask) Undo()                           {}
func (t *functionTask) Sends() bool                     { return true }
func (t *functionTask) AppendEffects(dst []byte) []byte { return append(dst, t.writer.Buffer...) }
