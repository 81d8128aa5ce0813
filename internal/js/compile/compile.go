// Package compile turns a bundle's syntax tree into Go closures.
//
// It handles only what it can do exactly as goja does. Syntax or a name that it
// does not know is Unsupported, and leaves the whole script to goja. Anything unusual
// at run time, such as a TypeError, bails out, and leaves that call to goja. So there are
// no error messages here.
//
// The closures serve one heap, and have each variable at a fixed address. A small function
// that makes one is marked go:noinline, since Go inlines nothing into the copy of a closure.
package compile

import (
	"fmt"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"

	"github.com/weir-stream/weir/internal/js/library"
	"github.com/weir-stream/weir/internal/js/value"
)

// An Environment is what a bundle is compiled for.
type Environment struct {
	Heap    *value.Heap
	Classes *library.Classes
	// Globals are those beyond the library's.
	Globals map[string]value.Value
	// Packages are what `require` may name.
	Packages map[string]value.Value
	// Entry names a function that is called once for each call, and never by the script.
	Entry string
}

// Unsupported is why a bundle was not compiled.
type Unsupported struct {
	At   file.Idx
	What string
}

// A KeptVariable is the panic of a call that assigns to a variable that would outlast it.
type KeptVariable struct {
	At   file.Idx
	Name string
}

// A Script is a bundle's exported function.
type Script struct {
	*machine
	function *value.Function
}

// A machine is what a script's closures share as they run.
type machine struct {
	h *value.Heap
	// result is what the latest return statement gave.
	result value.Value
	// reentries counts the functions that are running inside themselves.
	reentries int
	// tries counts the try statements begun.
	tries       uint64
	activations []*activation
}

// Call runs the function, in a call that the heap has begun. It may panic with a value.Bailout or a KeptVariable.
func (s *Script) Call(args value.Args) value.Value {
	s.reentries = 0
	return s.function.Code.Run(s.function, value.Undefined(), args)
}

type compiler struct {
	Environment
	*machine
	modules
	scope *scope
	// captured has the variables, by where they are declared, that inner functions use, and usesThis the receivers that anything does.
	captured, usesThis map[file.Idx]bool
	wants
	// ownNames are the names that the script gives members.
	ownNames map[string]bool
	hasClass bool
	// regExp is the global RegExp, which keeps the patterns that it has compiled.
	regExp value.Value
	// flows counts those given out.
	flows flow
	// inTable says that a constant literal is being compiled.
	inTable bool
	// freezesVariables says that any literal may be frozen after it is made.
	freezesVariables bool
}

// wants are what the script relies on having somewhere, which is known only when all of it has been seen.
type wants struct {
	calledMethods []*ast.Identifier
	// constructions are those of something that is not built in.
	constructions []*ast.NewExpression
}

// Load compiles the function that is a bundle's top level, and runs it.
func Load(env Environment, top *ast.ArrowFunctionLiteral) (script *Script, why *Unsupported) {
	c := &compiler{Environment: env, machine: &machine{h: env.Heap}, captured: map[file.Idx]bool{}, usesThis: map[file.Idx]bool{}, ownNames: map[string]bool{}}
	c.regExp = library.NewRegExp()
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case *Unsupported:
			why = failure
		case value.Bailout:
			why = &Unsupported{c.loadingAt, "what this does as the file loads"}
		default:
			panic(failure)
		}
	}()
	c.h.Begin(value.Loading)
	// The first pass finds what is captured, which decides where the second keeps it.
	c.arrow(top, runsAtLoad)
	c.checkMethods()
	if len(c.constructions) > 0 && !c.hasClass {
		c.refuse(c.constructions[0], "this use of new")
	}
	c.activations = nil
	exported := c.load(c.arrow(top, runsAtLoad))
	if exported.Kind() != value.KindFunction {
		c.refuse(top, "an export that is not a function of the script's own")
	}
	return &Script{c.machine, exported.Function()}, nil
}

func (c *compiler) refuse(node ast.Node, format string, args ...any) {
	panic(&Unsupported{node.Idx0(), fmt.Sprintf(format, args...)})
}

// refuseSyntax refuses a sort of node.
func (c *compiler) refuseSyntax(node ast.Node) {
	if _, ok := node.(*ast.MetaProperty); ok {
		c.refuse(node, "new.target")
	}
	c.refuse(node, "this syntax")
}

// checkMethods refuses a method that neither the library nor the script has.
func (c *compiler) checkMethods() {
	var addMembers func(members map[string]value.Value)
	addMembers = func(members map[string]value.Value) {
		for name, member := range members {
			c.ownNames[name] = true
			if member.Kind() == value.KindBuiltin {
				addMembers(member.Builtin().Members)
			}
		}
	}
	addMembers(c.Packages)
	addMembers(c.Globals)
	c.ownNames["default"] = true
	for _, method := range c.calledMethods {
		name := method.Name.String()
		if !c.ownNames[name] && c.methodsNamed(name) == nil {
			c.refuse(method, "the method %s", name)
		}
	}
}

// bail is the code for what goja must do.
func (m *machine) bail() value.Value {
	m.h.Bail()
	return value.Value{}
}
