package compile

import (
	"github.com/dop251/goja/ast"

	"github.com/weir-stream/weir/internal/js/library"
	"github.com/weir-stream/weir/internal/js/value"
)

// await has nothing to wait for: compiled code has no promises, and runs an async function to its end.
func (c *compiler) await(e *ast.AwaitExpression) expr {
	c.scope.function.awaits++
	call, isCall := e.Argument.(*ast.CallExpression)
	switch {
	case !isCall:
		return c.expression(e.Argument)
	case c.isPromiseAll(call):
		return c.promiseAll(call.ArgumentList[0])
	}
	return c.call(call, true)
}

func (c *compiler) isPromiseAll(e *ast.CallExpression) bool {
	a, ok := c.accessOf(e.Callee)
	name, isName := a.of.(*ast.Identifier)
	return ok && isName && name.Name == "Promise" && c.lookUp("Promise") == nil && a.name == "all" && len(e.ArgumentList) == 1
}

// promiseAll gives the items of its argument, none of which can be a promise.
func (c *compiler) promiseAll(argument ast.Expression) expr {
	var list expr
	if call, ok := argument.(*ast.CallExpression); ok {
		if a, ok := c.accessOf(call.Callee); ok && a.name == "map" {
			inherited := c.methodsNamed(a.name)
			inherited[value.KindArray] = library.MapAwaited
			list = c.methodCall(call, a, inherited, false, false)
		}
	}
	if list == nil {
		list = c.expression(argument)
	}
	h := c.h
	return func() value.Value {
		items := list()
		copied := h.New(value.KindArray, 0)
		h.AppendAll(copied, items)
		return copied.Value()
	}
}

// finalAwaits counts the awaits of the host's functions after which a function's body has nothing left to do.
func (c *compiler) finalAwaits(node ast.Node) int {
	switch n := node.(type) {
	case *ast.BlockStatement:
		if len(n.List) > 0 {
			return c.finalAwaits(n.List[len(n.List)-1])
		}
	case *ast.IfStatement:
		return c.finalAwaits(n.Consequent) + c.finalAwaits(n.Alternate)
	case *ast.ExpressionBody:
		return c.finalAwaits(n.Expression)
	case *ast.ExpressionStatement:
		return c.finalAwaits(n.Expression)
	case *ast.ReturnStatement:
		return c.finalAwaits(n.Argument)
	case *ast.AwaitExpression:
		if call, ok := n.Argument.(*ast.CallExpression); ok && c.isHostFunction(call.Callee) {
			return 1
		}
	}
	return 0
}

// isHostFunction recognises `global` and `global.method`. The script's own names never hide those.
func (c *compiler) isHostFunction(callee ast.Expression) bool {
	method, isMethod := callee.(*ast.DotExpression)
	if isMethod {
		callee = method.Left
	}
	name, ok := callee.(*ast.Identifier)
	if !ok {
		return false
	}
	f := c.Globals[name.Name.String()]
	if isMethod && f.Kind() == value.KindBuiltin {
		f = f.Builtin().Members[method.Identifier.Name.String()]
	}
	return f.Kind() == value.KindBuiltin && f.Builtin().Awaitable
}
