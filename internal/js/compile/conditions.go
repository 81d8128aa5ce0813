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
		return c.equality(e)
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

func (c *compiler) equality(e *ast.BinaryExpression) func() bool {
	left, right, wanted := c.operand(e.Left), c.operand(e.Right), e.Operator == token.STRICT_EQUAL
	switch known := c.known(e.Right); known.Kind() {
	case value.KindNumber:
		return func() bool {
			v := left.get()
			return (v.IsNumber() && v.Float() == known.Float()) == wanted
		}
	case value.KindText:
		return func() bool {
			v := left.get()
			return (v.IsText() && v.Text() == known.Text()) == wanted
		}
	}
	return func() bool { return left.get().Equals(right.get()) == wanted }
}

func (c *compiler) ordering(e *ast.BinaryExpression) func() bool {
	m, left, right, operator := c.machine, c.operand(e.Left), c.operand(e.Right), e.Operator
	return func() bool {
		a, b := left.get(), right.get()
		if a.IsNumber() && b.IsNumber() {
			return areInOrder(operator, a.Float(), b.Float())
		}
		return m.areInOrder(operator, a, b)
	}
}

func areInOrder(operator token.Token, x, y float64) bool {
	switch operator {
	case token.LESS:
		return x < y
	case token.GREATER:
		return x > y
	case token.LESS_OR_EQUAL:
		return x <= y
	}
	return x >= y
}

func (m *machine) areInOrder(operator token.Token, a, b value.Value) bool {
	switch {
	case a.IsText() && b.IsText():
		return areInOrder(operator, float64(library.CompareText(m.h, a, b)), 0)
	case hasBigInt(a, b):
		return m.onBigInts(operator, a, b).Truthy()
	}
	return areInOrder(operator, m.h.Float(a), m.h.Float(b))
}

func (c *compiler) instanceOf(e *ast.BinaryExpression) func() bool {
	h, left, right := c.h, c.operand(e.Left), c.operand(e.Right)
	return func() bool { return library.InstanceOf(h, left.get(), right.get()) }
}
