package expr

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/expr-lang/expr/ast"

	"github.com/weir-stream/weir/internal/record"
)

type operator func(a, b record.Value) (record.Value, error)

var operators = map[string]operator{
	"+":  add,
	"-":  arithmetic(func(a, b record.Number) (record.Number, error) { return a.Sub(b), nil }),
	"*":  arithmetic(func(a, b record.Number) (record.Number, error) { return a.Mul(b), nil }),
	"/":  division(record.Number.Quo),
	"%":  division(record.Number.Rem),
	"**": arithmetic(power),
	"^":  arithmetic(power),
}

func (c *compiler) binary(n *ast.BinaryNode) (evaluator, error) {
	operands, err := c.compileAll(n.Left, n.Right)
	if err != nil {
		return nil, err
	}
	left, right, op := operands[0], operands[1], operators[n.Operator]
	switch n.Operator {
	case "*":
		return c.dividingLast(n, combine(op, c.quantity(n.Left), c.quantity(n.Right))), nil
	case "/":
		c.quotients++
		fallthrough
	case "%", "**", "^":
		left, right = c.quantity(n.Left), c.quantity(n.Right)
	case "??":
		return func(r *record.Record) (record.Value, error) {
			if v, err := left(r); err != nil || !v.IsNil() {
				return v, err
			}
			return right(r)
		}, nil
	case "+":
		return c.plus(n), nil
	case "-":
		return c.withHeldAsZero(n, combine(op, c.quantity(n.Left), c.quantity(n.Right))), nil
	}
	if op == nil {
		return nil, fmt.Errorf("%s is not available here", n.Operator)
	}
	return combine(op, left, right), nil
}

func combine(op operator, left, right evaluator) evaluator {
	return func(r *record.Record) (record.Value, error) {
		a, err := left(r)
		if err != nil {
			return a, err
		}
		b, err := right(r)
		if err != nil {
			return b, err
		}
		return op(a, b)
	}
}

func regexpOf(node ast.Node) (*regexp.Regexp, error) {
	literal, ok := node.(*ast.StringNode)
	if !ok {
		return nil, errors.New("a regular expression must be written in quotes")
	}
	return regexp.Compile(literal.Value)
}
