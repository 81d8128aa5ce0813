package compile

import (
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"

	"github.com/weir-stream/weir/internal/js/library"
	"github.com/weir-stream/weir/internal/js/value"
)

// condition compiles an expression of which only the truth is wanted.
func (c *compiler) condition(e ast.Expression) func() bool {
	switch e := e.(type) {
	case *ast.UnaryExpression:
		if e.Operator == token.NOT {
			test := c.condition(e.Operand)
			return func() bool { return !test() }
		}
	case *ast.BinaryExpression:
		if e.Operator == token.LOGICAL_AND {
			left, right := c.condition(e.Left), c.condition(e.Right)
			return func() bool { return left() && right() }
		}
		if e.Operator == token.LOGICAL_OR {
			left, right := c.condition(e.Left), c.condition(e.Right)
			return func() bool { return left() || right() }
		}
		if test := c.comparison(e); test != nil {
			return test
		}
	}
	o := c.operand(e)
	return func() bool { return o.get().Truthy() }
}

// comparison returns nil unless the operator always gives a boolean.
func (c *compiler) comparison(e *ast.BinaryExpression) func() bool {
	switch e.Operator {
	case token.STRICT_EQUAL, token.STRICT_NOT_EQUAL:
		left, right, wanted := c.operand(e.Left), c.operand(e.Right), e.Operator == token.STRICT_EQUAL
		return func() bool { return left.get().Equals(right.get()) == wanted }
	case token.EQUAL, token.NOT_EQUAL:
		m, left, right, wanted := c.machine, c.operand(e.Left), c.operand(e.Right), e.Operator == token.EQUAL
		return func() bool { return m.looselyEqual(left.get(), right.get()) == wanted }
	case token.LESS, token.LESS_OR_EQUAL, token.GREATER, token.GREATER_OR_EQUAL:
		return c.ordering(e)
	case token.IN:
		h, key, of := c.h, c.operand(e.Left), c.operand(e.Right)
		return func() bool {
			name := h.String(key.get())
			return library.Has(h, of.get(), name)
		}
	case token.INSTANCEOF:
		return c.instanceOf(e)
	}
	return nil
}

func (m *machine) looselyEqual(a, b value.Value) bool {
	switch {
	case a.IsNullish() || b.IsNullish():
		return a.IsNullish() && b.IsNullish()
	case a.Kind() == b.Kind() || !a.IsPrimitive() && !b.IsPrimitive():
		return a.Equals(b)
	case !a.IsPrimitive() || !b.IsPrimitive():
		return m.looselyEqual(m.primitive(a), m.primitive(b))
	case hasBigInt(a, b):
		return m.onBigInts(token.EQUAL, a, b).Truthy()
	}
	return m.h.Float(a) == m.h.Float(b)
}

func (c *compiler) ordering(e *ast.BinaryExpression) func() bool {
	m, left, right, operator := c.machine, c.operand(e.Left), c.operand(e.Right), e.Operator
	ifLess := operator == token.LESS || operator == token.LESS_OR_EQUAL
	ifEqual := operator == token.LESS_OR_EQUAL || operator == token.GREATER_OR_EQUAL
	return func() bool {
		a, b := left.get(), right.get()
		x, y := a.Float(), b.Float()
		switch {
		case a.IsNumber() && b.IsNumber():
		case a.IsText() && b.IsText():
			x, y = float64(library.CompareText(m.h, a, b)), 0
		case hasBigInt(a, b):
			return m.onBigInts(operator, a, b).Truthy()
		default:
			x, y = m.h.Float(a), m.h.Float(b)
		}
		if x == y {
			return ifEqual
		} else if ifLess {
			return x < y
		}
		return x > y
	}
}

func (c *compiler) instanceOf(e *ast.BinaryExpression) func() bool {
	h, left, right := c.h, c.operand(e.Left), c.operand(e.Right)
	return func() bool { return library.InstanceOf(h, left.get(), right.get()) }
}
