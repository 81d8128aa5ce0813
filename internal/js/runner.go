package js

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"time"

	"github.com/weir-stream/weir/internal/js/compile"
	"github.com/weir-stream/weir/internal/js/library"
	"github.com/weir-stream/weir/internal/js/moment"
	"github.com/weir-stream/weir/internal/js/sandbox"
	"github.com/weir-stream/weir/internal/js/value"
)

// A Runner runs scripts for one goroutine: compiled where it can, and otherwise on goja.
type Runner struct {
	Heap *value.Heap
	// Doubt, which tests set, is asked whether to undo a compiled call and repeat it on goja.
	Doubt func() bool
	// Repeating says that the current call has been made already, so that it should log nothing.
	Repeating bool

	limit   time.Duration
	classes library.Classes
	moment  value.Value
	// sandbox is nil until something needs goja.
	sandbox *sandbox.Sandbox
}

// A Script is a program that a runner has loaded.
type Script struct {
	program *Program
	// globals is nil for a script from Nothing.
	globals map[string]value.Value
	// compiled is nil for a script that is left to goja.
	compiled Call
	// interpreted is the function in the sandbox loadedIn.
	interpreted Call
	loadedIn    *sandbox.Sandbox
	// keeps says that the script was compiled, until a call changed something that outlasts it.
	keeps bool
	// fallbacks counts those since a compiled call last succeeded.
	fallbacks int
	// calls counts those on goja that have sent nothing, and those that have.
	calls [2]uint64
}

// A Call calls a script.
type Call = func(value.Args) value.Value

// A Task is one event for a script. It may be attempted several times.
type Task interface {
	// Attempt makes the call, and does all else that may throw. It keeps nothing.
	Attempt(Call)
	// Undo follows each attempt that is not to be kept.
	Undo()
	// Sends reports whether an attempt that has succeeded has a result to send on.
	Sends() bool
	// AppendEffects appends all that would be kept of such an attempt.
	AppendEffects(dst []byte) []byte
}

// Fallbacks is the summary's name for the calls of compiled scripts that were repeated on goja.
const Fallbacks = "calls that fell back"

// An Overrun is a call that took too much time or memory.
type Overrun = sandbox.Overrun

// NewRunner returns a runner for the trees whose shapes are given. limit is the time that one call has.
func NewRunner(shapes *value.Shapes, limit time.Duration) *Runner {
	r := &Runner{Heap: value.NewHeap(shapes, limit), limit: limit, classes: library.Standard()}
	moments := moment.New(r.Heap)
	r.moment, r.classes[value.KindMoment], r.classes[value.KindDuration] = moments.Module, moments.Moments, moments.Durations
	r.Heap.Interpreter = func() value.Interpreter { return r.currentSandbox() }
	return r
}

func (r *Runner) currentSandbox() *sandbox.Sandbox {
	if r.sandbox == nil {
		r.sandbox = sandbox.New(r.Heap, &r.classes, r.limit)
	}
	return r.sandbox
}

// Load runs a program's top level with its globals. A throw there is a *record.Fault.
func (r *Runner) Load(p *Program, globals map[string]value.Value) (*Script, error) {
	s := &Script{program: p, globals: globals}
	if p.unsupported.Load() == nil {
		compiled, why := compile.Load(compile.Environment{
			Heap: r.Heap, Classes: &r.classes, Globals: globals, Entry: entryFunction,
			Packages: map[string]value.Value{"moment": r.moment, "moment-timezone": r.moment},
		}, p.top)
		if why == nil {
			s.compiled = compiled.Call
			return s, nil
		}
		p.unsupported.CompareAndSwap(nil, why)
	}
	return s, r.loadInterpreted(s)
}

// Nothing returns a script for a task that needs no code of the user's. Its errors are placed in p.
func (r *Runner) Nothing(p *Program) *Script {
	return &Script{program: p, compiled: func(value.Args) value.Value { return value.Undefined() }}
}

var errNoFunction = errors.New("expected a function, such as `x => x + 1`, or a file whose default export is one")

func (r *Runner) loadInterpreted(s *Script) (err error) {
	if s.globals == nil {
		s.interpreted, s.loadedIn = s.compiled, r.currentSandbox()
		return nil
	}
	// A top level is the same for each worker, whenever it runs.
	h, seed, now := r.Heap, r.Heap.Seed, r.Heap.Now
	defer func() { h.Seed, h.Now = seed, now }()
	h.Seed, h.Now = func() uint64 { return 0 }, 0
	h.Begin(value.Interpreted)

	globals := maps.Clone(s.globals)
	if s.program.usage.mentions[momentName] > 1 {
		globals[momentName] = r.moment
	}
	if s.interpreted, err = r.currentSandbox().Load(&s.program.code, globals); err != nil {
		return err
	} else if s.interpreted == nil {
		return errNoFunction
	}
	s.loadedIn = r.sandbox
	return nil
}

// Run attempts a task until it succeeds or fails. It reports whether a compiled script had to fall back on goja.
// An error is a *record.Fault, an *Overrun that happened twice, or another that should stop the run.
func (r *Runner) Run(s *Script, t Task) (fellBack bool, err error) {
	if s.compiled == nil {
		return s.keeps, r.interpret(s, t)
	}
	// A script that always falls back should not pay for trying each time.
	const patience, retryEvery = 256, 32
	if s.fallbacks < patience || s.fallbacks%retryEvery == 0 {
		failure := r.attemptCompiled(s, t)
		if failure == nil {
			s.fallbacks = 0
			return false, nil
		}
		t.Undo()
		if err := r.noteKeeping(s, failure); err != nil {
			return false, err
		}
	}
	s.fallbacks++
	return true, r.interpret(s, t)
}

// attemptCompiled returns why the attempt was given up, or nil.
func (r *Runner) attemptCompiled(s *Script, t Task) (failure any) {
	defer func() {
		// Outside tests, even a mistake in compiled code costs only speed.
		stopped := recover()
		if _, isMistake := stopped.(runtime.Error); isMistake && r.Doubt != nil {
			panic(stopped)
		} else if stopped != nil {
			failure = stopped
		}
	}()
	r.Heap.Begin(value.Compiled)
	t.Attempt(s.compiled)
	if r.Doubt != nil && r.Doubt() {
		return value.Bailout{}
	}
	return nil
}

// interpret tries a call that overruns once more, since it may only have been unlucky.
func (r *Runner) interpret(s *Script, t Task) error {
	err := r.attemptChecked(s, t)
	if _, overran := errors.AsType[*Overrun](err); overran {
		err = r.attemptChecked(s, t)
	}
	return err
}

func (r *Runner) attemptInterpreted(s *Script, t Task) error {
	if r.sandbox != nil && r.sandbox.Spent() {
		r.sandbox = nil
	}
	if s.loadedIn != r.currentSandbox() {
		if err := r.loadInterpreted(s); err != nil {
			return fmt.Errorf("loading the script again: %s", err.Error())
		}
	}
	r.Heap.Begin(value.Interpreted)
	err := r.sandbox.Run(&s.program.code, func() { t.Attempt(s.interpreted) })
	if err != nil {
		t.Undo()
	}
	return err
}
