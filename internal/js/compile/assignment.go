package compile

import (
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"

	"github.com/weir-stream/weir/internal/js/value"
)

func (c *compiler) assignment(e *ast.AssignExpression) expr {
	switch e.Operator {
	case token.ASSIGN:
		return c.plainAssignment(e)
	case token.LOGICAL_OR, token.LOGICAL_AND, token.COALESCE:
		return c.logicalAssignment(e)
	}
	if name, ok := e.Left.(*ast.Identifier); ok {
		return c.plainAssignment(&ast.AssignExpression{Left: name, Right: &ast.BinaryExpression{Operator: e.Operator, Left: name, Right: e.Right}})
	}
	right, operate, adds := c.operand(e.Right), c.arithmetic(e, e.Operator), e.Operator == token.PLUS
	return c.update(e.Left, func(old value.Value) (result, stored value.Value) {
		v := right.get()
		if adds && old.IsNumber() && v.IsNumber() {
			v = value.Number(old.Float() + v.Float())
		} else {
			v = operate(old, v)
		}
		return v, v
	})
}

func (c *compiler) logicalAssignment(e *ast.AssignExpression) expr {
	right, coalesces, keptIf := c.operand(e.Right), e.Operator == token.COALESCE, e.Operator == token.LOGICAL_OR
	return c.update(e.Left, func(old value.Value) (result, stored value.Value) {
		if coalesces && !old.IsNullish() || !coalesces && old.Truthy() == keptIf {
			return old, value.Value{}
		}
		v := right.get()
		return v, v
	})
}

func (c *compiler) plainAssignment(e *ast.AssignExpression) expr {
	if _, isMember := c.accessOf(e.Left); isMember {
		return c.memberAssignment(c.reference(e.Left), c.operand(e.Right))
	}
	right := c.operand(e.Right)
	into := c.target(e.Left, assigning)
	return func() value.Value {
		v := right.get()
		into.put(v)
		return v
	}
}

//go:noinline
func (c *compiler) memberAssignment(r *reference, right operand) expr {
	h, s := c.h, r.site
	if s == nil {
		return func() value.Value {
			of, key, v := r.of.get(), r.key.get(), right.get()
			setKey(h, of, key, v)
			return v
		}
	}
	return func() value.Value {
		of, v := r.of.get(), right.get()
		if s.isKnownIn(of) {
			h.Set(of.Object(), s.position, v)
		} else {
			s.set(of, v)
		}
		return v
	}
}

// update compiles an assignment that reads its target first. Nothing is stored if change gives nothing to store.
func (c *compiler) update(target ast.Expression, change func(old value.Value) (result, stored value.Value)) expr {
	if name, ok := target.(*ast.Identifier); ok {
		from, into := c.operand(name), c.assigner(name)
		return func() value.Value {
			result, stored := change(from.get())
			if !stored.IsNothing() {
				into.put(stored)
			}
			return result
		}
	}
	r := c.reference(target)
	if s := r.site; s != nil {
		return func() value.Value {
			of := r.of.get()
			result, stored := change(s.get(of))
			if !stored.IsNothing() {
				s.set(of, stored)
			}
			return result
		}
	}
	return func() value.Value {
		of, key := r.of.get(), r.key.get()
		result, stored := change(getKey(r.h, of, key))
		if !stored.IsNothing() {
			setKey(r.h, of, key, stored)
		}
		return result
	}
}

// step compiles ++ and --.
func (c *compiler) step(e *ast.UnaryExpression) expr {
	h, by, postfix := c.h, 1.0, e.Postfix
	if e.Operator == token.DECREMENT {
		by = -1
	}
	change := func(old value.Value) (result, stored value.Value) {
		before := h.Float(old)
		if postfix {
			return value.Number(before), value.Number(before + by)
		}
		return value.Number(before + by), value.Number(before + by)
	}
	if name, ok := e.Operand.(*ast.Identifier); ok {
		if slot := c.assigner(name).slot; slot != nil {
			return func() (result value.Value) {
				result, *slot = change(*slot)
				return result
			}
		}
	}
	return c.update(e.Operand, change)
}
