package expr

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"

	"github.com/expr-lang/expr/ast"

	"github.com/weir-stream/weir/internal/record"
)

type operator func(a, b record.Value) (record.Value, error)

var operators = map[string]operator{
	"==":         func(a, b record.Value) (record.Value, error) { return record.Bool(Equal(a, b)), nil },
	"!=":         func(a, b record.Value) (record.Value, error) { return record.Bool(!Equal(a, b)), nil },
	"+":          add,
	"-":          arithmetic(func(a, b record.Number) (record.Number, error) { return a.Sub(b), nil }),
	"*":          arithmetic(func(a, b record.Number) (record.Number, error) { return a.Mul(b), nil }),
	"/":          division(record.Number.Quo),
	"%":          division(record.Number.Rem),
	"**":         arithmetic(power),
	"^":          arithmetic(power),
	"in":         in,
	"contains":   textTest(bytes.Contains),
	"startsWith": textTest(bytes.HasPrefix),
	"endsWith":   textTest(bytes.HasSuffix),
}

func (c *compiler) binary(n *ast.BinaryNode) (evaluator, error) {
	if span, ok := n.Right.(*ast.BinaryNode); ok && n.Operator == "in" && span.Operator == ".." {
		return c.binary(&ast.BinaryNode{Operator: "and",
			Left:  &ast.BinaryNode{Operator: ">=", Left: n.Left, Right: span.Left},
			Right: &ast.BinaryNode{Operator: "<=", Left: n.Left, Right: span.Right}})
	}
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
	case "<", "<=", ">", ">=":
		if _, isNumber := n.Right.(*ast.IntegerNode); isNumber {
			left = c.quantity(n.Left)
		}
		op = ordering(n.Operator, c.compareAny)
		if isTime(n.Left) || isTime(n.Right) {
			op = ordering(n.Operator, c.compareTimes)
		}
	case "==", "!=", "in":
		if _, isList := n.Right.(*ast.ArrayNode); isList && n.Operator == "in" && allLiteral([]ast.Node{n.Right}) {
			list, _ := right(nil) // compiling it met any error
			op = inList(collect(list))
		}
		op = c.watchBareWords(n, op)
	case "and", "&&":
		return logical(left, right, false), nil
	case "or", "||":
		return logical(left, right, true), nil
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
	case "matches":
		pattern, err := regexpOf(n.Right)
		if err != nil {
			return nil, err
		}
		op = textTest(func(text, _ []byte) bool { return pattern.Match(text) })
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

// logical stops at a left operand that decides the result.
func logical(left, right evaluator, decisive bool) evaluator {
	return func(r *record.Record) (record.Value, error) {
		holds, err := test(left, r)
		if err == nil && holds != decisive {
			holds, err = test(right, r)
		}
		return record.Bool(holds), err
	}
}

func test(condition evaluator, r *record.Record) (bool, error) {
	v, err := condition(r)
	if err != nil || v.Kind() <= record.KindBool {
		return v.IsTrue(), err
	}
	holds, ok := textBool(v)
	if !ok {
		return false, badValue("%s is not true or false", v.Excerpt())
	}
	return holds, nil
}

// textBool reads true or false as a CSV cell holds them.
func textBool(v record.Value) (holds, ok bool) {
	holds = bytes.EqualFold(v.Bytes(), []byte("true"))
	return holds, holds || bytes.EqualFold(v.Bytes(), []byte("false"))
}

// textTest reads a number as its digits, since a CSV cell of digits is a number.
func textTest(holds func(text, part []byte) bool) operator {
	return func(a, b record.Value) (record.Value, error) {
		return record.Bool(!a.IsNil() && !b.IsNil() && holds(a.Bytes(), b.Bytes())), nil
	}
}
