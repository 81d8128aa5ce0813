package js

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/dop251/goja"

	"github.com/weir-stream/weir/internal/js/moment"
	"github.com/weir-stream/weir/internal/record"
)

// A Runtime is a sandbox. After an *Overrun it must be thrown away.
type Runtime struct {
	VM *goja.Runtime
	// Program is the one whose lines errors name. Load sets it.
	Program *Program
	// Now is what Date and moment take for the present.
	Now record.Time
	// Seed is asked, once in each call that uses Math.random, what to draw from.
	Seed func() uint64

	watch   watch
	random  rand.PCG
	seeded  bool
	moments *moment.Library
	// unhandled holds the promises that were rejected with nobody listening.
	unhandled []*goja.Promise

	// builtInDepth counts the guarded built-in functions that are running.
	builtInDepth int
	longs        map[*uint64]LongNumber

	date, newMap, newSet goja.Value
	plain, decimals      *goja.Object
	inside               goja.Callable
	small                [2048]goja.Value
	task                 func()
}

const maxCallDepth = 10_000

// NewRuntime returns a sandbox in which each call has the given time.
func NewRuntime(limit time.Duration) *Runtime {
	vm := goja.New()
	rt := &Runtime{VM: vm, date: vm.Get("Date"), newMap: vm.Get("Map"), newSet: vm.Get("Set"), plain: vm.NewObject().Prototype()}
	rt.watch.start(vm, limit)
	vm.SetMaxCallStackSize(maxCallDepth)
	vm.SetTimeSource(func() time.Time { return rt.Now.UTC() })
	vm.SetRandSource(rt.draw)
	vm.SetPromiseRejectionTracker(rt.trackRejection)
	rt.inside, _ = goja.AssertFunction(rt.Func(func(goja.FunctionCall) goja.Value { rt.task(); return nil }))
	rt.addDecimal()
	rt.seal()
	return rt
}

func (rt *Runtime) draw() float64 {
	if !rt.seeded {
		rt.seeded = true
		rt.random.Seed(rt.Seed(), 0)
	}
	return float64(rt.random.Uint64()>>11) / (1 << 53)
}

func (rt *Runtime) trackRejection(p *goja.Promise, operation goja.PromiseRejectionOperation) {
	if operation == goja.PromiseRejectionReject {
		rt.unhandled = append(rt.unhandled, p)
	} else {
		rt.unhandled = slices.DeleteFunc(rt.unhandled, func(other *goja.Promise) bool { return other == p })
	}
}

// Moments returns the built-in moment library.
func (rt *Runtime) Moments() *moment.Library {
	if rt.moments == nil {
		rt.moments = moment.New(rt.VM, func() int64 { return Millis(rt.Now) })
	}
	return rt.moments
}

// require is reached only by a call that esbuild could not follow.
func (rt *Runtime) require(call goja.FunctionCall) goja.Value {
	rt.Throw("cannot load %.60q; require takes the name of an installed package or a file, written out in full", call.Argument(0).String())
	return nil
}

// Load runs a program's top level with its globals, and returns what it exports.
func (rt *Runtime) Load(p *Program, globals map[string]goja.Value) (exported goja.Value, err error) {
	rt.Program = p
	host := rt.VM.NewObject()
	for name, value := range globals {
		rt.Define(host, name, value)
	}
	rt.Define(host, "require", rt.Func(rt.require))
	if p.usage.mentions[momentName] > 1 {
		rt.Define(host, momentName, rt.Moments().Module)
	}
	loader, err := rt.VM.RunProgram(p.compiled)
	if err != nil {
		return nil, err
	}
	load, _ := goja.AssertFunction(loader)
	seed := rt.Seed
	defer func() { rt.Seed = seed }()
	rt.Seed = func() uint64 { return 0 }
	rt.Begin()
	return rt.Call(load, host)
}

// Begin starts the time of a call, and its own series of random numbers.
func (rt *Runtime) Begin() {
	rt.seeded, rt.longs = false, nil
	rt.watch.calls.Add(1)
}

// Call runs a function under guard. Its error is a *record.Fault or an *Overrun.
func (rt *Runtime) Call(f goja.Callable, args ...goja.Value) (goja.Value, error) {
	rt.unhandled = rt.unhandled[:0]
	rt.watch.enter()
	result, err := f(nil, args...)
	rt.watch.leave()
	if err != nil {
		return nil, rt.explain(err)
	}
	return result, nil
}

// Do is Call for Go code that may throw, or run the user's getters.
func (rt *Runtime) Do(task func()) error {
	rt.task = task
	_, err := rt.Call(rt.inside)
	return err
}

// Await is Call for a function that may make promises. All of them run first.
func (rt *Runtime) Await(f goja.Callable, args ...goja.Value) (goja.Value, error) {
	result, err := rt.Call(f, args...)
	if err != nil {
		return nil, err
	}
	if len(rt.unhandled) > 0 {
		reason := rt.unhandled[0].Result()
		return nil, rt.Do(func() { panic(reason) })
	}
	if object, ok := result.(*goja.Object); ok && object.ExportType() == promiseType {
		promise := object.Export().(*goja.Promise)
		if promise.State() == goja.PromiseStatePending {
			return nil, record.Faultf(record.ScriptError, "%s: the script awaits a promise that nothing will settle", rt.Program.Place())
		}
		result = promise.Result()
	}
	return result, nil
}

func (rt *Runtime) explain(err error) error {
	// Whatever a call throws once its time is up must not become a result.
	if fired := rt.watch.fired.Load(); fired != nil {
		overrun := Overrun{Place: rt.Program.Place(), Limit: fired.Limit}
		if stopped, ok := err.(interface{ Stack() []goja.StackFrame }); ok {
			overrun.Place = rt.Program.placeOf(stopped.Stack())
		}
		return &overrun
	}
	if deep, ok := errors.AsType[*goja.StackOverflowError](err); ok {
		return record.Faultf(record.ScriptError, "%s: RangeError: calls are nested over %d deep", rt.Program.placeOf(deep.Stack()), maxCallDepth)
	}
	thrown, ok := errors.AsType[*goja.Exception](err)
	if !ok {
		return err
	}
	// Spelling what was thrown can run the user's code, so it is guarded too.
	text := "something that cannot be shown was thrown"
	rt.task = func() { text = rt.Show(thrown.Value()) }
	rt.watch.enter()
	_, err = rt.inside(nil)
	rt.watch.leave()
	if err != nil && rt.watch.fired.Load() != nil {
		return rt.explain(err)
	}
	const longest = 2000
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "..."
	}
	return record.Faultf(record.ScriptError, "%s: %s", rt.Program.placeOf(thrown.Stack()), text)
}

// Show spells a value for a person: data as JSON, and anything else as JavaScript does.
func (rt *Runtime) Show(v goja.Value) string {
	if text, ok := v.(goja.String); ok && text.Length() > record.MaxSize {
		return "text " + tooLarge
	}
	object, ok := v.(*goja.Object)
	if !ok || object.ClassName() == "Error" {
		return v.String()
	}
	// A Map may be its own key, and a key is spelled by showing it.
	if rt.builtInDepth > record.MaxDepth {
		rt.throwRange("keys are nested over %d deep", record.MaxDepth)
	}
	rt.builtInDepth++
	defer func() { rt.builtInDepth-- }()
	w := Writer{Runtime: rt, Lenient: true}
	w.Value(v)
	return string(w.Buffer)
}

// Throw ends a native function with a TypeError.
func (rt *Runtime) Throw(format string, args ...any) {
	panic(rt.VM.NewTypeError("%s", fmt.Sprintf(format, args...)))
}

func (rt *Runtime) throwRange(format string, args ...any) {
	thrown, err := rt.VM.New(rt.VM.Get("RangeError"), Primitive(fmt.Sprintf(format, args...)))
	Must(err)
	panic(thrown)
}

// Must throws an error that goja returned to a native function.
func Must(err error) {
	if err != nil {
		panic(err)
	}
}

// Func makes a native function.
func (rt *Runtime) Func(f func(goja.FunctionCall) goja.Value) goja.Value { return rt.VM.ToValue(f) }

// Define adds a property as an object literal would, whatever its name.
func (rt *Runtime) Define(object *goja.Object, name string, value goja.Value) {
	Must(object.DefineDataProperty(name, value, goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_TRUE))
}

// Methods holds native functions by name.
type Methods map[string]func(goja.FunctionCall) goja.Value

// NewObject returns an object that has the methods, and that scripts cannot change.
func (rt *Runtime) NewObject(methods Methods) *goja.Object {
	object := rt.VM.NewObject()
	rt.AddMethods(object, methods)
	return object
}

// AddMethods gives an object methods, and then freezes it.
func (rt *Runtime) AddMethods(object *goja.Object, methods Methods) {
	for name, method := range methods {
		Must(object.DefineDataProperty(name, rt.Func(method), goja.FLAG_FALSE, goja.FLAG_FALSE, goja.FLAG_FALSE))
	}
	rt.Invoke(rt.VM.Get("Object").(*goja.Object), "freeze", object)
}

// Invoke calls an object's method from a native function.
func (rt *Runtime) Invoke(object *goja.Object, method string, args ...goja.Value) goja.Value {
	f, ok := goja.AssertFunction(object.Get(method))
	if !ok {
		rt.Throw("%s is not a function", method)
	}
	result, err := f(object, args...)
	Must(err)
	return result
}
