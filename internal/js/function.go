package js

import (
	"errors"
	"fmt"

	"github.com/dop251/goja"
	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/record"
)

// A Function calls a user's function with JSON values. It serves one goroutine.
type Function struct {
	// Now is what Date and moment take for the present.
	Now record.Time

	program *Program
	rt      *Runtime
	call    goja.Callable
	writer  Writer
	args    []record.Value
}

// NewFunction loads a program from CompileFunction. A mistake in it is a *component.UsageError.
func NewFunction(p *Program) (*Function, error) {
	f := &Function{program: p}
	return f, f.load()
}

func (f *Function) load() error {
	f.rt = NewRuntime(DefaultLimit)
	f.rt.Seed, f.writer.Runtime = f.seed, f.rt
	exported, err := f.rt.Load(f.program, nil)
	if fault, ok := errors.AsType[*record.Fault](err); ok {
		return f.program.At().Errorf("%s", fault.Detail)
	} else if err != nil {
		return err
	}
	var ok bool
	if f.call, ok = goja.AssertFunction(exported); !ok {
		return f.program.At().Errorf("expected a function, such as `x => x + 1`, or a file whose default export is one")
	}
	return nil
}

// seed makes Math.random depend on nothing but the arguments.
func (f *Function) seed() uint64 {
	var text []byte
	for _, arg := range f.args {
		text = append(arg.AppendJSON(text), ',')
	}
	return xxh3.Hash(text)
}

// Call appends the function's result as JSON; undefined is null. A throw is a
// *record.Fault. A call that overruns twice is an error that should stop the run.
func (f *Function) Call(dst []byte, args ...record.Value) ([]byte, error) {
	f.args = args
	for attempt := 1; ; attempt++ {
		result, err := f.attempt(dst)
		if _, overran := errors.AsType[*Overrun](err); !overran {
			return result, err
		}
		if loadErr := f.load(); loadErr != nil || attempt == 2 {
			return dst, errors.Join(fmt.Errorf("%w, twice", err), loadErr)
		}
	}
}

func (f *Function) attempt(dst []byte) ([]byte, error) {
	rt := f.rt
	values := make([]goja.Value, len(f.args))
	for i, arg := range f.args {
		values[i] = rt.Value(arg)
	}
	rt.Now = f.Now
	rt.Begin()
	result, err := rt.Await(f.call, values...)
	if err != nil {
		return dst, err
	}
	f.writer.Start(dst, "result")
	if err := rt.Do(func() { f.writer.Value(result) }); err != nil {
		return dst, err
	}
	return f.writer.Buffer, nil
}
