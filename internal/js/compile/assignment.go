package compile

import (
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"

	"github.com/weir-stream/weir/internal/js/value"
)

func (c *compiler) assignment(e *ast.AssignExpression) expr {
	if e.Operator == token.ASSIGN {
		return c.plainAssignment(e)
	}
	if name, ok := e.Left.(*ast.Identifier); ok && keepsLeft(e.Operator) == nil {
		return c.plainAssignment(&ast.AssignExpression{Left: name, Right: &ast.BinaryExpression{Operator: e.Operator, Left: name, Right: e.Right}})
	}
	right := c.operand(e.Right)
	if keeps := keepsLeft(e.Operator); keeps != nil {
		return c.update(e.Left, func(old value.Value) (result, stored value.Value) {
			if keeps(old) {
				return old, value.Value{}
			}
			v := right.get()
			return v, v
		})
	}
	operate := c.arithmetic(e, e.Operator)
	return c.update(e.Left, func(old value.Value) (result, stored value.Value) {
		v := operate(old, right.get())
		return v, v
	})
}

func (c *compiler) plainAssignment(e *ast.AssignExpression) expr {
	if _, isMember := c.accessOf(e.Left); isMember {
		r, right := c.reference(e.Left), c.operand(e.Right)
		return func() value.Value {
			of, key := r.resolve()
			v := right.get()
			r.set(of, key, v)
			return v
		}
	}
	right := c.operand(e.Right)
	into := c.target(e.Left, assigning)
	return func() value.Value {
		v := right.get()
		into.put(v)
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
	return func() value.Value {
		of, key := r.resolve()
		result, stored := change(r.get(of, key))
		if !stored.IsNothing() {
			r.set(of, key, stored)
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
	return c.update(e.Operand, func(old value.Value) (result, stored value.Value) {
		before := h.Float(old)
		if postfix {
			return value.Number(before), value.Number(before + by)
		}
		return value.Number(before + by), value.Number(before + by)
	})
}
