package compile

import (
	"slices"
	"strings"

	"github.com/dop251/goja/ast"

	"github.com/weir-stream/weir/internal/js/library"
	"github.com/weir-stream/weir/internal/js/value"
)

// A caller evaluates the arguments at one place in the script, and makes the call.
type caller struct {
	h *value.Heap
	// args has the constants from the start. The others are among the slots of the function that makes the call.
	args     value.Args
	computed []argument
	// spread, if not nil, gives the arguments as an array.
	spread  expr
	awaited bool
}

type argument struct {
	from operand
	into *value.Value
}

func (c *compiler) caller(node ast.Node, list []ast.Expression, awaited bool) *caller {
	k := &caller{h: c.h, awaited: awaited}
	if slices.ContainsFunc(list, func(e ast.Expression) bool { _, ok := e.(*ast.SpreadElement); return ok }) {
		k.spread = c.array(list, node)
		return k
	}
	k.args = make(value.Args, len(list))
	for i, e := range list {
		if k.args[i] = c.known(e); k.args[i].IsNothing() {
			k.computed = append(k.computed, argument{c.operand(e), &k.args[i]})
			c.scope.function.slots = append(c.scope.function.slots, &k.args[i])
		}
	}
	return k
}

func (k *caller) arguments() value.Args {
	if k.spread != nil {
		return k.spread().Object().Slots()
	}
	for i := range k.computed {
		a := &k.computed[i]
		*a.into = a.from.get()
	}
	return k.args
}

// native returns the code that calls a function that is known, and has no receiver.
//
//go:noinline
func (k *caller) native(f value.Native) expr {
	h, args := k.h, k.args
	switch {
	case k.spread != nil || len(k.computed) > 1:
		return func() value.Value { return f(h, value.Undefined(), k.arguments()) }
	case len(k.computed) == 0:
		return func() value.Value { return f(h, value.Undefined(), args) }
	}
	only := &k.computed[0]
	return func() value.Value {
		*only.into = only.from.get()
		return f(h, value.Undefined(), args)
	}
}

func (k *caller) call(f, this value.Value) value.Value {
	if f.IsNothing() {
		return f
	}
	args := k.arguments()
	if f.Kind() == value.KindFunction && (k.awaited || !f.Function().Code.Async) {
		return f.Function().Code.Run(f.Function(), this, args)
	}
	return k.h.Call(f, this, args)
}

func (c *compiler) call(e *ast.CallExpression, awaited bool) expr {
	if helper := c.helperCall(e); helper != nil {
		return helper
	}
	if f := c.known(e.Callee); f.Kind() == value.KindBuiltin && f.Builtin().Call != nil {
		return c.builtinCall(e, f.Builtin())
	}
	callee, optional := e.Callee, false
	if o, ok := callee.(*ast.Optional); ok {
		callee, optional = o.Expression, true
	}
	if a, ok := c.accessOf(callee); ok {
		return c.methodCall(e, a, c.methodsNamed(a.name), optional, awaited)
	}
	if _, ok := callee.(*ast.OptionalChain); ok {
		c.refuseSyntax(e)
	}
	f, k := c.operand(e.Callee), c.caller(e, e.ArgumentList, awaited)
	return func() value.Value { return k.call(f.get(), value.Undefined()) }
}

func (c *compiler) builtinCall(e *ast.CallExpression, f *value.Builtin) expr {
	// What is frozen cannot be a table that calls share.
	inTable := c.inTable
	if f == library.Globals()["Object"].Builtin().Members["freeze"].Builtin() && len(e.ArgumentList) > 0 {
		_, isName := e.ArgumentList[0].(*ast.Identifier)
		c.inTable, c.freezesVariables = true, c.freezesVariables || isName
	}
	k := c.caller(e, e.ArgumentList, false)
	c.inTable = inTable
	return k.native(f.Call)
}

// methodsNamed returns each kind's method of a name, or nil if none has one.
func (c *compiler) methodsNamed(name string) (methods *[value.Kinds]value.Native) {
	for kind, class := range c.Classes {
		if method := class.Methods[name]; method != nil {
			if methods == nil {
				methods = new([value.Kinds]value.Native)
			}
			methods[kind] = method
		}
	}
	return methods
}

func (c *compiler) methodCall(e *ast.CallExpression, a access, inherited *[value.Kinds]value.Native, optional, awaited bool) expr {
	h, receiver := c.h, c.receiver(a)
	own := &method{h: h, optional: optional, inherited: inherited}
	if own.inherited == nil {
		own.inherited = new([value.Kinds]value.Native)
	}
	if a.key != nil {
		own.key = c.operand(a.key)
	} else {
		own.site = c.newSite(a.name)
	}
	if dot, ok := e.Callee.(*ast.DotExpression); ok {
		c.known(dot)
		c.calledMethods = append(c.calledMethods, &dot.Identifier)
	}
	k := c.caller(e, e.ArgumentList, awaited)
	return func() value.Value {
		this := receiver.get()
		kind := this.Kind()
		native := own.inherited[kind]
		switch {
		case native == nil || (kind == value.KindPlain || kind == value.KindBuiltin) && own.isHidden(this):
			return k.call(own.of(this), this)
		case len(k.computed) == 1:
			*k.computed[0].into = k.computed[0].from.get()
		case len(k.computed) > 1 || k.spread != nil:
			return native(h, this, k.arguments())
		}
		return native(h, this, k.args)
	}
}

func (c *compiler) receiver(a access) operand {
	// A pattern that has only just been made has no last match to go on from.
	if p, ok := a.of.(*ast.RegExpLiteral); ok && (a.name == "test" || a.name == "exec") {
		return operand{eval: c.pattern(p, strings.ReplaceAll(p.Flags, "g", ""))}
	}
	return c.operand(a.of)
}

// A method finds what one place in the script calls.
type method struct {
	h         *value.Heap
	inherited *[value.Kinds]value.Native
	// site is nil if the method has a key and not a name.
	site     *site
	key      operand
	optional bool
	// member is that of the builtin that was last the receiver.
	builtin, member value.Value
}

// isHidden reports whether a plain object or a builtin may have a member of its own in place of the inherited one.
func (m *method) isHidden(this value.Value) bool {
	if this.Kind() == value.KindPlain {
		return this.Object().Bare || this.Object().Find(m.site.name) >= 0
	}
	b := this.Builtin()
	return b.Parent != nil || !b.Members[m.site.name].IsNothing() || b.Properties != nil && b.Properties.Has(m.site.name)
}

// of returns a receiver's own method. It returns nothing if an optional chain ends here or before.
func (m *method) of(this value.Value) (f value.Value) {
	switch {
	case this.IsNothing():
		return this
	case m.site == nil:
		f = library.GetKey(m.h, this, m.key.get())
	case this == m.builtin:
		f = m.member
	default:
		f = m.site.get(this)
		if this.Kind() == value.KindBuiltin && this.Builtin().Properties == nil {
			m.builtin, m.member = this, f
		}
	}
	if m.optional && f.IsNullish() {
		return value.Value{}
	}
	return f
}

func (c *compiler) construction(e *ast.NewExpression) expr {
	if f := c.known(e.Callee); f.Kind() == value.KindBuiltin && f.Builtin().Construct != nil {
		return c.caller(e, e.ArgumentList, false).native(f.Builtin().Construct)
	}
	c.constructions = append(c.constructions, e)
	h, class, k := c.h, c.operand(e.Callee), c.caller(e, e.ArgumentList, false)
	return func() value.Value {
		f := class.get()
		if f.Kind() != value.KindBuiltin || f.Builtin().Construct == nil {
			h.Bail()
		}
		return f.Builtin().Construct(h, value.Undefined(), k.arguments())
	}
}
