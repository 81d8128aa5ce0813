package compile

import (
	"math"
	"math/big"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"

	"github.com/weir-stream/weir/internal/js/library"
	"github.com/weir-stream/weir/internal/js/value"
)

func (c *compiler) binary(e *ast.BinaryExpression) expr {
	if test := c.comparison(e); test != nil {
		return func() value.Value { return value.Bool(test()) }
	}
	left, right := c.operand(e.Left), c.operand(e.Right)
	switch e.Operator {
	case token.COALESCE:
		return func() value.Value {
			if v := left.get(); !v.IsNullish() {
				return v
			}
			return right.get()
		}
	case token.LOGICAL_OR, token.LOGICAL_AND:
		keptIf := e.Operator == token.LOGICAL_OR
		return func() value.Value {
			if v := left.get(); v.Truthy() == keptIf {
				return v
			}
			return right.get()
		}
	}
	operate := c.arithmetic(e, e.Operator)
	// Each of the commonest has a closure of its own, which saves a call for numbers.
	switch e.Operator {
	case token.PLUS:
		return func() value.Value {
			a, b := left.get(), right.get()
			if a.IsNumber() && b.IsNumber() {
				return value.Number(a.Float() + b.Float())
			}
			return operate(a, b)
		}
	case token.MINUS:
		return func() value.Value {
			a, b := left.get(), right.get()
			if a.IsNumber() && b.IsNumber() {
				return value.Number(a.Float() - b.Float())
			}
			return operate(a, b)
		}
	case token.MULTIPLY:
		return func() value.Value {
			a, b := left.get(), right.get()
			if a.IsNumber() && b.IsNumber() {
				return value.Number(a.Float() * b.Float())
			}
			return operate(a, b)
		}
	}
	usual := onNumbers(e.Operator)
	return func() value.Value {
		a, b := left.get(), right.get()
		if a.IsNumber() && b.IsNumber() && usual != nil {
			return value.Number(usual(a.Float(), b.Float()))
		}
		return operate(a, b)
	}
}

func (c *compiler) arithmetic(node ast.Node, operator token.Token) func(a, b value.Value) value.Value {
	h := c.h
	switch operator {
	case token.PLUS:
		return c.add
	case token.EXPONENT:
		return func(a, b value.Value) value.Value { return library.Power(h, a, b) }
	}
	operate := onNumbers(operator)
	if operate == nil {
		c.refuseSyntax(node)
	}
	m := c.machine
	return func(a, b value.Value) value.Value {
		if hasBigInt(a, b) {
			return m.onBigInts(operator, a, b)
		}
		return value.Number(operate(h.Float(a), h.Float(b)))
	}
}

func onNumbers(operator token.Token) func(a, b float64) float64 {
	const shiftMask = 31
	switch operator {
	case token.MINUS:
		return func(a, b float64) float64 { return a - b }
	case token.MULTIPLY:
		return func(a, b float64) float64 { return a * b }
	case token.SLASH:
		return func(a, b float64) float64 { return a / b }
	case token.REMAINDER:
		return remainder
	case token.AND:
		return func(a, b float64) float64 { return float64(library.Int32(a) & library.Int32(b)) }
	case token.OR:
		return func(a, b float64) float64 { return float64(library.Int32(a) | library.Int32(b)) }
	case token.EXCLUSIVE_OR:
		return func(a, b float64) float64 { return float64(library.Int32(a) ^ library.Int32(b)) }
	case token.SHIFT_LEFT:
		return func(a, b float64) float64 { return float64(library.Int32(a) << (library.Int32(b) & shiftMask)) }
	case token.SHIFT_RIGHT:
		return func(a, b float64) float64 { return float64(library.Int32(a) >> (library.Int32(b) & shiftMask)) }
	case token.UNSIGNED_SHIFT_RIGHT:
		return func(a, b float64) float64 { return float64(uint32(library.Int32(a)) >> (library.Int32(b) & shiftMask)) }
	}
	return nil
}

func remainder(a, b float64) float64 {
	if x, y := int64(a), int64(b); float64(x) == a && float64(y) == b && 0 < x && x <= value.MaxExact && 0 < y && y <= value.MaxExact {
		return float64(x % y)
	}
	return math.Mod(a, b)
}

func (m *machine) add(a, b value.Value) value.Value {
	if a.IsNumber() && b.IsNumber() {
		return value.Number(a.Float() + b.Float())
	}
	switch a, b = m.primitive(a), m.primitive(b); {
	case a.IsText() || b.IsText():
		return m.h.Concat(a, b)
	case hasBigInt(a, b):
		return m.onBigInts(token.PLUS, a, b)
	}
	return value.Number(m.h.Float(a) + m.h.Float(b))
}

// primitive converts an object as + and == do.
func (m *machine) primitive(v value.Value) value.Value {
	switch kind := v.Kind(); {
	case v.IsPrimitive():
		return v
	case kind == value.KindArray || kind == value.KindDate:
		return m.h.ToText(v)
	case kind == value.KindMoment || kind == value.KindDuration:
		return value.Number(m.h.Float(v))
	}
	return m.bail()
}

func hasBigInt(a, b value.Value) bool {
	return a.Kind() == value.KindBigInt || b.Kind() == value.KindBigInt
}

// onBigInts borrows goja's operator. A shift is left to goja whole, which bounds it.
func (m *machine) onBigInts(operator token.Token, a, b value.Value) value.Value {
	if operator == token.SHIFT_LEFT || operator == token.SHIFT_RIGHT {
		m.bail()
	}
	// A product can take long.
	m.h.Spend(1000)
	return m.h.Borrow("((a, b) => a "+operator.String()+" b)", value.Undefined(), a, b)
}

func (c *compiler) unary(e *ast.UnaryExpression) expr {
	h := c.h
	switch e.Operator {
	case token.INCREMENT, token.DECREMENT:
		return c.step(e)
	case token.NOT:
		test := c.condition(e.Operand)
		return func() value.Value { return value.Bool(!test()) }
	case token.DELETE:
		r := c.reference(e.Operand)
		return func() value.Value {
			of, key := r.of.get(), r.key.get()
			library.Delete(h, of, h.String(key))
			return value.Bool(true)
		}
	}
	of := c.operand(e.Operand)
	switch e.Operator {
	case token.MINUS:
		return func() value.Value {
			v := of.get()
			if v.Kind() == value.KindBigInt {
				return value.BigInt(new(big.Int).Neg(v.BigInt()))
			}
			return value.Number(-h.Float(v))
		}
	case token.PLUS:
		return func() value.Value { return value.Number(h.Float(of.get())) }
	case token.BITWISE_NOT:
		return func() value.Value { return value.Number(float64(^library.Int32(h.Float(of.get())))) }
	case token.TYPEOF:
		return func() value.Value { return value.Text(typeOf(of.get())) }
	case token.VOID:
		return func() value.Value {
			of.get()
			return value.Undefined()
		}
	}
	c.refuseSyntax(e)
	return nil
}

func typeOf(v value.Value) string {
	switch {
	case v.IsPrimitive():
		return [...]string{"", "undefined", "object", "boolean", "number", "string", "bigint"}[v.Kind()]
	case v.IsCallable():
		return "function"
	}
	return "object"
}
