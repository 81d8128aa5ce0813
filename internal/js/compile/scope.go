package compile

import (
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"

	"github.com/weir-stream/weir/internal/js/library"
	"github.com/weir-stream/weir/internal/js/value"
)

// A scope is a block, or a function's parameters and body.
type scope struct {
	outer    *scope
	function *function
	byName   map[string]*variable
	// entry is what entering the scope must do.
	entry []func()
	// hoisted makes the functions that it declares.
	hoisted []func()
	// isSwitch says that a declaration may be jumped over.
	isSwitch bool
}

// A binding is how a name was declared.
type binding uint8

const (
	bindLet binding = iota
	bindConst
	bindVar
	// bindEarly has its value before any of the scope's code runs.
	bindEarly
)

// A variable has its value in its slot. If each of many closures may have its own,
// the variable is boxed, and the slot holds a cell.
type variable struct {
	name    string
	at      file.Idx
	binding binding
	scope   *scope
	slot    *value.Value
	boxed   bool
	// declared says that the compiler has passed the declaration.
	declared bool
	// known is a constant's value, if the compiler knows it.
	known value.Value
}

func (c *compiler) openScope() *scope {
	c.scope = &scope{outer: c.scope, function: c.scope.function, byName: map[string]*variable{}}
	return c.scope
}

// closeScope returns a statement that enters the scope and then runs body.
func (c *compiler) closeScope(body stmt) stmt {
	enter := c.leaveScope()
	if enter == nil {
		return body
	}
	return func() flow {
		enter()
		return body()
	}
}

// leaveScope returns the code that enters the scope, or nil.
func (c *compiler) leaveScope() func() {
	steps := append(c.scope.entry, c.scope.hoisted...)
	c.scope = c.scope.outer
	if len(steps) == 0 {
		return nil
	}
	return func() {
		for _, step := range steps {
			step()
		}
	}
}

func (c *compiler) declare(name *ast.Identifier, b binding) *variable {
	s, h := c.scope, c.h
	if v := s.byName[name.Name.String()]; v != nil {
		return v
	}
	f, captured := s.function, c.captured[name.Idx]
	v := &variable{name: name.Name.String(), at: name.Idx, binding: b, scope: s, slot: f.newSlot(), declared: b >= bindVar}
	v.boxed = captured && (f.runs == runsOften || f.loops > 0)
	s.byName[v.name] = v

	slot, initial := v.slot, value.Value{}
	if b == bindVar {
		initial = value.Undefined()
	}
	if v.boxed {
		s.entry = append(s.entry, func() { *slot = h.NewCell(initial) })
	} else if b == bindVar || b != bindEarly && (captured || s.isSwitch) {
		s.entry = append(s.entry, func() { *slot = initial })
	}
	return v
}

// declareAll declares each name in a pattern.
func (c *compiler) declareAll(target ast.Expression, b binding) {
	switch t := target.(type) {
	case *ast.Identifier:
		c.declare(t, b)
	case *ast.AssignExpression:
		c.declareAll(t.Left, b)
	case *ast.PropertyShort:
		c.declare(&t.Name, b)
	case *ast.PropertyKeyed:
		c.declareAll(t.Value, b)
	case *ast.ArrayPattern:
		for _, element := range t.Elements {
			c.declareAll(element, b)
		}
		c.declareAll(t.Rest, b)
	case *ast.ObjectPattern:
		for _, property := range t.Properties {
			c.declareAll(property, b)
		}
		c.declareAll(t.Rest, b)
	}
}

// lookUp returns nil for a global.
func (c *compiler) lookUp(name string) *variable {
	for s := c.scope; s != nil; s = s.outer {
		if v := s.byName[name]; v != nil {
			return v
		}
	}
	return nil
}

// global returns nothing for a name that is not known.
func (c *compiler) global(name string) value.Value {
	if v, ok := c.Globals[name]; ok {
		return v
	}
	if name == "RegExp" {
		return c.regExp
	}
	return library.Globals()[name]
}

// reach returns the slot through which the current function sees a variable, and
// whether the variable may still be waiting for its declaration.
func (c *compiler) reach(v *variable) (slot *value.Value, mayBeEarly bool) {
	f := c.scope.function
	if v.scope.function == f {
		return v.slot, v.scope.isSwitch && v.binding < bindVar
	}
	c.captured[v.at] = true
	if v.boxed {
		return f.cellSlot(v), true
	}
	return v.slot, v.binding < bindVar
}

// isTooEarly reports whether a use of a variable comes before its declaration, which is an error.
func (c *compiler) isTooEarly(v *variable) bool {
	return !v.declared && v.scope.function == c.scope.function
}

// knownValue returns nothing unless the compiler knows a name's value.
func (c *compiler) knownValue(name *ast.Identifier) value.Value {
	v := c.lookUp(name.Name.String())
	if v == nil {
		return c.global(name.Name.String())
	}
	if v.scope.function != c.scope.function || v.scope.isSwitch {
		return value.Value{}
	}
	return v.known
}

func (c *compiler) read(v *variable) operand {
	if c.isTooEarly(v) {
		return operand{eval: c.bail}
	}
	m := c.machine
	slot, mayBeEarly := c.reach(v)
	switch {
	case v.boxed:
		return operand{eval: func() value.Value { return m.declared(*slot.Cell()) }}
	case mayBeEarly:
		return operand{eval: func() value.Value { return m.declared(*slot) }}
	}
	return operand{slot: slot}
}

func (m *machine) declared(v value.Value) value.Value {
	if v.IsNothing() {
		panic(value.Bailout{})
	}
	return v
}

// initialiser returns the code that gives a variable its first value.
func (c *compiler) initialiser(v *variable) sink {
	v.declared = true
	slot := v.slot
	if v.boxed {
		return sink{set: func(first value.Value) { *slot.Cell() = first }}
	}
	return sink{slot: slot}
}

// assigner returns the code that changes a variable.
func (c *compiler) assigner(name *ast.Identifier) sink {
	v, m := c.lookUp(name.Name.String()), c.machine
	if v == nil || v.binding == bindConst || c.isTooEarly(v) {
		return sink{set: func(value.Value) { m.bail() }}
	}
	slot, mayBeEarly := c.reach(v)
	owner := v.scope.function
	isLoaded := owner.runs == runsAtLoad && owner != c.scope.function
	if !v.boxed && !mayBeEarly && !isLoaded {
		return sink{slot: slot}
	}
	boxed, kept := v.boxed, KeptVariable{name.Idx, v.name}
	return sink{set: func(changed value.Value) {
		place, outlasts := slot, isLoaded
		if boxed {
			place, outlasts = slot.Cell(), slot.WasLoaded()
		}
		m.declared(*place)
		if outlasts && m.h.Mode() != value.Loading {
			panic(kept)
		}
		*place = changed
	}}
}
