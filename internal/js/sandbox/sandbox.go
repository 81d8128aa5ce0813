// Package sandbox is goja, with no way to reach files, the network or the
// environment, and with limits on a call's time and memory. It shows Weir's values
// and native functions to the scripts that it runs.
package sandbox

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/dop251/goja"

	"github.com/weir-stream/weir/internal/js/library"
	"github.com/weir-stream/weir/internal/js/value"
	"github.com/weir-stream/weir/internal/record"
)

// A Sandbox serves one heap. Once it is Spent it must be thrown away.
type Sandbox struct {
	vm      *goja.Runtime
	h       *value.Heap
	classes *library.Classes
	// code is what is running.
	code  *Code
	watch watch
	// unhandled holds the promises that were rejected with nobody listening.
	unhandled []*goja.Promise
	// builtInDepth counts the guarded built-in functions that are running.
	builtInDepth int

	date, newMap, newSet goja.Value
	prototypes           [value.Kinds]*goja.Object
	builtins             map[*value.Builtin]*goja.Object
	borrowed             map[string]native
	patterns             map[*value.Pattern]goja.Value
	small                [2048]goja.Value
	longs                map[*uint64]string
	// views[:opened] are in use. The rest wait to be used again.
	views  []*view
	opened int
	// copies holds goja's copy of each fresh object in the value that is being converted.
	copies []*goja.Object
}

// Code is a compiled bundle: a function that takes the globals, and returns what it exports.
type Code struct {
	Program *goja.Program
	// Async says that the code makes promises of its own, and Chains that it calls then, catch or finally on something.
	Async, Chains bool
	// Location returns the innermost line of the user's own in a stack, or else the first.
	Location func([]goja.StackFrame) string
}

const maxCallDepth = 10_000

// New returns a sandbox in which each call has the given time.
func New(h *value.Heap, classes *library.Classes, limit time.Duration) *Sandbox {
	vm := goja.New()
	s := &Sandbox{
		vm: vm, h: h, classes: classes, date: vm.Get("Date"), newMap: vm.Get("Map"), newSet: vm.Get("Set"),
		builtins: map[*value.Builtin]*goja.Object{}, borrowed: map[string]native{}, patterns: map[*value.Pattern]goja.Value{},
	}
	s.prototypes[value.KindPlain], s.prototypes[value.KindArray] = vm.NewObject().Prototype(), vm.NewArray().Prototype()
	s.watch.start(vm, limit)
	vm.SetMaxCallStackSize(maxCallDepth)
	vm.SetTimeSource(func() time.Time { return h.Now.UTC() })
	vm.SetRandSource(h.Random)
	vm.SetPromiseRejectionTracker(s.trackRejection)
	s.seal()
	return s
}

func (s *Sandbox) trackRejection(p *goja.Promise, operation goja.PromiseRejectionOperation) {
	if operation == goja.PromiseRejectionReject {
		s.unhandled = append(s.unhandled, p)
	} else {
		s.unhandled = slices.DeleteFunc(s.unhandled, func(other *goja.Promise) bool { return other == p })
	}
}

// Spent reports whether a call has been stopped for its time or its memory.
func (s *Sandbox) Spent() bool { return s.watch.fired.Load() != nil }

// Load runs the code's top level, and returns its function, or nil if it exports none.
func (s *Sandbox) Load(code *Code, globals map[string]value.Value) (script func(value.Args) value.Value, err error) {
	err = s.Run(code, func() {
		host := s.vm.NewObject()
		for name, v := range globals {
			s.define(host, name, s.Native(v))
		}
		// This is reached only by a call that esbuild could not follow.
		s.define(host, "require", s.function(func(call goja.FunctionCall) goja.Value {
			s.throw("cannot load %.60q; require takes the name of an installed package or a file, written out in full", call.Argument(0).String())
			return nil
		}))
		loader, err := s.vm.RunProgram(code.Program)
		must(err)
		script = s.script(code, bind(loader)(nil, host))
	})
	return script, err
}

func (s *Sandbox) script(code *Code, exported goja.Value) func(value.Args) value.Value {
	call, ok := goja.AssertFunction(exported)
	if !ok {
		return nil
	}
	// Calling it directly is quicker, but settles no promises.
	if direct, ok := exported.Export().(native); ok && !code.Async {
		return func(args value.Args) value.Value {
			return s.fromGoja(direct(goja.FunctionCall{This: goja.Undefined(), Arguments: s.natives(args)}))
		}
	}
	return func(args value.Args) value.Value {
		s.unhandled = s.unhandled[:0]
		result, err := call(nil, s.natives(args)...)
		must(err)
		return s.fromGoja(s.settled(result))
	}
}

var promiseType = reflect.TypeFor[*goja.Promise]()

// settled returns what a call's promise came to, once all promises have run.
func (s *Sandbox) settled(result goja.Value) goja.Value {
	if len(s.unhandled) > 0 {
		panic(s.unhandled[0].Result())
	}
	if result.ExportType() != promiseType {
		return result
	}
	promise := result.Export().(*goja.Promise)
	if promise.State() == goja.PromiseStatePending {
		panic(record.Faultf(record.ScriptError, "%s: the script awaits a promise that nothing will settle", s.code.Location(nil)))
	}
	return promise.Result()
}

// Run does a task that may call the code, throw or run the user's getters, as one call of the
// heap's. Its error is a *record.Fault, an *Overrun, or one that should stop the run.
func (s *Sandbox) Run(code *Code, task func()) error {
	s.code, s.longs = code, nil
	s.watch.calls.Add(1)
	err := s.try(task)
	if err != nil {
		err = s.explain(err)
	}
	s.closeViews()
	return err
}

func (s *Sandbox) try(task func()) (err error) {
	s.watch.enter()
	defer func() {
		s.watch.leave()
		switch failure := recover().(type) {
		case nil:
		case error:
			err = failure
		default:
			err = fmt.Errorf("%v", failure)
		}
	}()
	if thrown := s.vm.Try(task); thrown != nil {
		return thrown
	}
	return nil
}

func (s *Sandbox) explain(err error) error {
	place := s.code.Location
	// Whatever a call throws once its time is up must not become a result.
	if fired := s.watch.fired.Load(); fired != nil {
		overrun := Overrun{Location: place(nil), Limit: fired.Limit}
		if stopped, ok := err.(interface{ Stack() []goja.StackFrame }); ok {
			overrun.Location = place(stopped.Stack())
		}
		return &overrun
	}
	if deep, ok := errors.AsType[*goja.StackOverflowError](err); ok {
		return record.Faultf(record.ScriptError, "%s: RangeError: calls are nested over %d deep", place(deep.Stack()), maxCallDepth)
	}
	if fault, ok := errors.AsType[*record.Fault](err); ok {
		return fault
	}
	thrown, ok := errors.AsType[*goja.Exception](err)
	if !ok {
		return fmt.Errorf("%s: the interpreter failed: %w", place(nil), err)
	}
	// Spelling what was thrown can run the user's code, so it is guarded too.
	text := "something that cannot be shown was thrown"
	if err := s.try(func() { text = s.h.Show(s.fromGoja(thrown.Value())) }); err != nil && s.Spent() {
		return s.explain(err)
	}
	const longest = 2000
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "..."
	}
	return record.Faultf(record.ScriptError, "%s: %s", place(thrown.Stack()), text)
}

// Throw implements value.Interpreter.
func (s *Sandbox) Throw(message string) { panic(s.vm.NewTypeError("%s", message)) }

func (s *Sandbox) throw(format string, args ...any) { s.Throw(fmt.Sprintf(format, args...)) }

func (s *Sandbox) throwRange(format string, args ...any) {
	thrown, err := s.vm.New(s.vm.Get("RangeError"), value.Primitive(fmt.Sprintf(format, args...)))
	must(err)
	panic(thrown)
}

// must throws an error that goja returned to a native function.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

func (s *Sandbox) function(f native) goja.Value { return s.vm.ToValue(f) }

// define adds a property as an object literal would, whatever its name.
func (s *Sandbox) define(object *goja.Object, name string, v goja.Value) {
	must(object.DefineDataProperty(name, v, goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_TRUE))
}

// defineFixed adds a property that is not listed and cannot be changed.
func (s *Sandbox) defineFixed(object *goja.Object, name string, v goja.Value) {
	must(object.DefineDataProperty(name, v, goja.FLAG_FALSE, goja.FLAG_FALSE, goja.FLAG_FALSE))
}

// invoke calls an object's method from a native function.
func (s *Sandbox) invoke(object *goja.Object, method string, args ...goja.Value) goja.Value {
	f, ok := goja.AssertFunction(object.Get(method))
	if !ok {
		s.throw("%s is not a function", method)
	}
	result, err := f(object, args...)
	must(err)
	return result
}
