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
	"<":          ordering(func(order int) bool { return order < 0 }),
	"<=":         ordering(func(order int) bool { return order <= 0 }),
	">":          ordering(func(order int) bool { return order > 0 }),
	">=":         ordering(func(order int) bool { return order >= 0 }),
	"+":          plus,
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
		if isText(n) {
			op = concatenate
		}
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
	}, nil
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

// isNumeric reports whether v is a number, or text spelled as one: "7" but not "007".
func isNumeric(v record.Value) bool {
	return v.Kind() == record.KindNumber || v.Kind() == record.KindText && record.IsNumber(v.Bytes())
}

// Equal is the == operator.
func Equal(a, b record.Value) bool {
	switch kindA, kindB := a.Kind(), b.Kind(); {
	case kindA == record.KindText && kindB == record.KindText:
		return bytes.Equal(a.Bytes(), b.Bytes())
	case a.IsNil() || b.IsNil():
		return a.IsNil() == b.IsNil()
	case kindA == record.KindNumber || kindB == record.KindNumber:
		if !isNumeric(a) || !isNumeric(b) {
			return false
		}
		x, y, present, err := numbers(a, b)
		return present && err == nil && x.Cmp(y) == 0
	case kindA == record.KindBool || kindB == record.KindBool:
		x, okA := textBool(a)
		y, okB := textBool(b)
		return okA && okB && x == y
	case kindA != kindB || a.Len() != b.Len():
		return false
	}
	others := collect(b)
	for i, item := range collect(a) {
		if !Equal(item, others[i]) {
			return false
		}
	}
	for name, member := range a.Members() {
		if other := b.Member(name.String()); !other.Exists() || !Equal(member, other) {
			return false
		}
	}
	return true
}

func numbers(a, b record.Value) (x, y record.Number, present bool, err error) {
	x, hasX, err := a.Number()
	if err != nil {
		return x, y, false, err
	}
	y, hasY, err := b.Number()
	return x, y, hasX && hasY, err
}

// areWords reports whether two values are text, and cannot both be numbers or missing ones.
func areWords(a, b record.Value) bool {
	if a.Kind() != record.KindText || b.Kind() != record.KindText {
		return false
	}
	return !a.MayBeNumber() || !b.MayBeNumber() || len(a.Bytes())+len(b.Bytes()) == 0
}

// compare orders two values as words or as numbers. Nil has no order.
func compare(a, b record.Value) (order int, ordered bool, err error) {
	if a.IsNil() || b.IsNil() {
		return 0, false, nil
	}
	if areWords(a, b) {
		return bytes.Compare(a.Bytes(), b.Bytes()), true, nil
	}
	x, y, present, err := numbers(a, b)
	return x.Cmp(y), present, err
}

func ordering(accepts func(order int) bool) operator {
	return func(a, b record.Value) (record.Value, error) {
		order, ordered, err := compare(a, b)
		return record.Bool(ordered && accepts(order)), err
	}
}

func arithmetic(op func(a, b record.Number) (record.Number, error)) operator {
	return func(a, b record.Value) (record.Value, error) {
		if a.IsNil() || b.IsNil() {
			return record.Null(), nil
		}
		x, y, present, err := numbers(a, b)
		if err != nil || !present {
			return record.Null(), err
		}
		if x, err = op(x, y); err == nil {
			x, err = x.Limited()
		}
		return x.Value(), err
	}
}

var add = arithmetic(func(a, b record.Number) (record.Number, error) { return a.Add(b), nil })

// isText reports whether an operand is written so that it can only be text.
func isText(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.StringNode, *ast.SliceNode:
		return true
	case *ast.BinaryNode:
		return n.Operator == "+" && (isText(n.Left) || isText(n.Right))
	case *ast.BuiltinNode:
		return n.Name == "string"
	}
	return false
}

// concatenate is + where one operand is meant as text, so that digits are joined, not added.
func concatenate(a, b record.Value) (record.Value, error) {
	if a.Kind() == record.KindText && b.Kind() == record.KindText {
		return record.Text(string(a.Bytes()) + string(b.Bytes())), nil
	}
	return plus(a, b)
}

func plus(a, b record.Value) (record.Value, error) {
	if areWords(a, b) {
		return concatenate(a, b)
	}
	sum, err := add(a, b)
	if err != nil && (a.Kind() == record.KindText || b.Kind() == record.KindText) {
		err = badValue("%v; to join a number to text, write string(number)", err)
	}
	return sum, err
}

func division(op func(a, b record.Number) record.Number) operator {
	return arithmetic(func(a, b record.Number) (record.Number, error) {
		if b.Sign() == 0 {
			return a, badValue("division by zero")
		}
		return op(a, b), nil
	})
}

func power(base, exponent record.Number) (record.Number, error) {
	n, whole := exponent.Abs().Int64()
	if !whole {
		return base, badValue("the exponent %s is not a whole number; sqrt() gives square roots", exponent)
	}
	result := record.Int(1)
	for square := base; n > 0; n >>= 1 {
		var err error
		if square, err = square.Limited(); err != nil {
			return base, err
		}
		if n&1 == 1 {
			result = result.Mul(square)
		}
		square = square.Mul(square)
	}
	switch {
	case exponent.Sign() >= 0:
		return result, nil
	case base.Sign() == 0:
		return base, badValue("division by zero")
	}
	return record.Int(1).Quo(result), nil
}

func in(item, container record.Value) (record.Value, error) {
	switch container.Kind() {
	case record.KindArray:
		for candidate := range container.Elements() {
			if Equal(item, candidate) {
				return record.Bool(true), nil
			}
		}
	case record.KindObject:
		return record.Bool(!item.IsNil() && container.Member(item.String()).Exists()), nil
	case record.KindMissing, record.KindNull:
	default:
		return item, badValue("%s is not a list; to search text, write `contains`", container.Excerpt())
	}
	return record.Bool(false), nil
}

// textTest reads a number as its digits, since a CSV cell of digits is a number.
func textTest(holds func(text, part []byte) bool) operator {
	return func(a, b record.Value) (record.Value, error) {
		return record.Bool(!a.IsNil() && !b.IsNil() && holds(a.Bytes(), b.Bytes())), nil
	}
}
