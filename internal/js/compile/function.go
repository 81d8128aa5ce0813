package compile

import (
	"slices"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"

	"github.com/weir-stream/weir/internal/js/value"
)

// A frequency is how often a function runs. Unless that is often, its variables
// outside loops exist only once, so closures can use their slots.
type frequency uint8

const (
	runsOften frequency = iota
	runsOnceInACall
	runsAtLoad
)

// A function is one that is being compiled.
type function struct {
	outer *function
	runs  frequency
	// slots are all that a call of the function inside itself must save.
	slots []*value.Value
	// outerCells are the slots from which a closure takes its cells, and ownCells those in which a call puts them.
	outerCells, ownCells []*value.Value
	cellSlots            map[*variable]*value.Value
	// loops and jumps are those around the code that is being compiled.
	loops int
	jumps []jump
	// awaits counts those compiled so far.
	awaits int
}

func (f *function) newSlot() *value.Value {
	f.slots = append(f.slots, new(value.Value))
	return f.slots[len(f.slots)-1]
}

// cellSlot returns where the function has the cell of a boxed variable.
func (f *function) cellSlot(v *variable) *value.Value {
	if v.scope.function == f {
		return v.slot
	}
	if f.cellSlots[v] == nil {
		f.cellSlots[v] = f.newSlot()
		f.outerCells, f.ownCells = append(f.outerCells, f.outer.cellSlot(v)), append(f.ownCells, f.cellSlots[v])
	}
	return f.cellSlots[v]
}

// A definition is what functions and arrows have in common.
type definition struct {
	parameters *ast.ParameterList
	body       ast.ConciseBody
	vars       []*ast.VariableDeclaration
	// this and self are nil, or declare the receiver and the function's own name.
	this, self *ast.Identifier
	async      bool
}

// subtracts recognises the functions that sort numbers, for value.Code.
func (d definition) subtracts() float64 {
	concise, ok := d.body.(*ast.ExpressionBody)
	if !ok || d.async || len(d.parameters.List) != 2 {
		return 0
	}
	difference, ok := concise.Expression.(*ast.BinaryExpression)
	if !ok || difference.Operator != token.MINUS {
		return 0
	}
	first, second := d.parameters.List[0].Target, d.parameters.List[1].Target
	switch {
	case sameName(difference.Left, first) && sameName(difference.Right, second):
		return 1
	case sameName(difference.Left, second) && sameName(difference.Right, first):
		return -1
	}
	return 0
}

func sameName(a, b ast.Expression) bool {
	x, isName := a.(*ast.Identifier)
	y, isNameToo := b.(*ast.Identifier)
	return isName && isNameToo && x.Name == y.Name
}

const thisName = "this"

func (c *compiler) arrow(a *ast.ArrowFunctionLiteral, runs frequency) expr {
	return c.closure(definition{parameters: a.ParameterList, body: a.Body, vars: a.DeclarationList, async: a.Async}, runs)
}

// function compiles a function. self is nil unless it is an expression with a name.
func (c *compiler) function(f *ast.FunctionLiteral, self *ast.Identifier, runs frequency) expr {
	if f.Generator {
		c.refuse(f, "a generator")
	}
	this := &ast.Identifier{Name: thisName, Idx: f.ParameterList.Opening}
	return c.closure(definition{f.ParameterList, f.Body, f.DeclarationList, this, self, f.Async}, runs)
}

// closure returns the code that makes a function.
func (c *compiler) closure(d definition, runs frequency) expr {
	f := &function{runs: runs, cellSlots: map[*variable]*value.Value{}}
	if c.scope != nil {
		f.outer = c.scope.function
	}
	c.scope = &scope{outer: c.scope, function: f, byName: map[string]*variable{}}
	a := &activation{machine: c.machine, function: f}
	c.activations = append(c.activations, a)
	c.parameters(a, d)
	c.openScope()
	a.body = c.functionBody(d)
	a.enterBody = c.leaveScope()
	a.enter = c.leaveScope()

	h, code := c.h, &value.Code{Run: a.runner(), Async: d.async, Prompt: d.async && f.awaits == c.finalAwaits(d.body), Subtracts: d.subtracts()}
	return func() value.Value {
		made := h.NewFunction(code, len(f.outerCells))
		for i, cell := range f.outerCells {
			made.Cells[i] = *cell
		}
		return made.Value()
	}
}

func (c *compiler) parameters(a *activation, d definition) {
	for _, p := range d.parameters.List {
		c.declareAll(p.Target, bindLet)
	}
	c.declareAll(d.parameters.Rest, bindLet)
	if d.this != nil {
		this := c.initialiser(c.declare(d.this, bindEarly))
		if c.usesThis[d.this.Idx] {
			a.this = &this
		}
	}
	if d.self != nil && c.scope.byName[d.self.Name.String()] == nil {
		a.self = new(c.initialiser(c.declare(d.self, bindConst)))
	}
	for _, p := range d.parameters.List {
		a.parameters = append(a.parameters, c.withDefault(p.Target, p.Initializer, declaring))
	}
	if d.parameters.Rest != nil {
		a.rest = new(c.target(d.parameters.Rest, declaring))
	}
}

func (c *compiler) functionBody(d definition) operand {
	if concise, ok := d.body.(*ast.ExpressionBody); ok {
		return c.operand(concise.Expression)
	}
	for _, declaration := range d.vars {
		for _, b := range declaration.List {
			if name, ok := b.Target.(*ast.Identifier); ok && c.scope.outer.byName[name.Name.String()] != nil {
				c.refuse(name, "a var with the name of a parameter")
			} else if !c.isHelper(b) {
				c.declareAll(b.Target, bindVar)
			}
		}
	}
	m, statements := c.machine, c.statements(d.body.(*ast.BlockStatement).List)
	return operand{eval: func() value.Value {
		for _, statement := range statements {
			if statement() != onward {
				return m.result
			}
		}
		return value.Undefined()
	}}
}

// An activation runs one function of the script.
type activation struct {
	*machine
	*function
	// Each of these is nil unless the function needs it.
	enter, enterBody func()
	this, self, rest *sink

	parameters []sink
	body       operand
	run        func(f *value.Function, this value.Value, args value.Args) value.Value
	// runningIn is the heap's call in which the function is running, if it is.
	runningIn uint64
	// startedAfter is the number of try statements that had begun when it started.
	startedAfter uint64
}

// runner returns the code of a function that has been compiled.
//
//go:noinline
func (a *activation) runner() func(f *value.Function, this value.Value, args value.Args) value.Value {
	h := a.h
	isSimple := len(a.ownCells) == 0 && a.enter == nil && a.this == nil && a.self == nil && a.rest == nil &&
		!slices.ContainsFunc(a.parameters, func(p sink) bool { return p.slot == nil })
	a.run = func(f *value.Function, this value.Value, args value.Args) value.Value {
		if a.runningIn == h.Calls() {
			return a.reenter(f, this, args)
		}
		a.runningIn, a.startedAfter = h.Calls(), a.tries
		if isSimple {
			for i := range a.parameters {
				*a.parameters[i].slot = args.At(i)
			}
		} else {
			a.bind(f, this, args)
		}
		h.Spend(1)
		if a.enterBody != nil {
			a.enterBody()
		}
		result := a.body.get()
		a.runningIn = 0
		return result
	}
	return a.run
}

// bind gives a call all of the names that are outside its body.
func (a *activation) bind(f *value.Function, this value.Value, args value.Args) {
	for i, slot := range a.ownCells {
		*slot = f.Cells[i]
	}
	if a.enter != nil {
		a.enter()
	}
	if a.this != nil {
		a.this.put(this)
	}
	if a.self != nil {
		a.self.put(f.Value())
	}
	for i := range a.parameters {
		a.parameters[i].put(args.At(i))
	}
	if a.rest != nil {
		a.rest.put(a.h.NewArray(args.From(len(a.parameters))...))
	}
}

// reenter runs a function inside itself, and then gives the outer call its variables back.
func (a *activation) reenter(f *value.Function, this value.Value, args value.Args) value.Value {
	// This is well within goja's limits, which are the ones that count.
	const deepest = 300
	a.reentries++
	if a.reentries > deepest {
		a.bail()
	}
	saved := a.h.Push(len(a.slots) + len(args))
	for i, slot := range a.slots {
		saved[i] = *slot
	}
	// The arguments may be in those slots.
	passed := saved[len(a.slots):]
	copy(passed, args)
	startedAfter := a.startedAfter
	a.runningIn = 0
	result := a.run(f, this, passed)
	for i, slot := range a.slots {
		*slot = saved[i]
	}
	a.h.Pop(saved)
	a.runningIn, a.startedAfter = a.h.Calls(), startedAfter
	a.reentries--
	return result
}
