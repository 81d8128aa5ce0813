package expr

import (
	"github.com/expr-lang/expr/ast"

	"github.com/weir-stream/weir/internal/record"
)

// A price is mostly a quotient that is then rounded, as in round(seconds / 60 * rate, 2). The quotient's
// 34 digits are slow to carry, and a hair off, which tips a price that is just between two cents. So such
// a calculation is first tried as a fraction of two short numbers, which is exact. Where that cannot be
// done, as when the quotient came from an earlier step, its last few digits are settled before it is rounded.

// A fractionEvaluator reports false for anything but short numbers. Its results are apart so that they stay in registers.
type fractionEvaluator func(r *record.Record) (numerator, denominator record.Number, ok bool)

// roundedTo compiles the rounding of an operand that is compiled.
func (c *compiler) roundedTo(node ast.Node, places int32, mode record.Rounding) evaluator {
	operand, round := c.quantity(node), c.rounderOf(node)
	asWritten := func(r *record.Record) (record.Value, error) {
		v, err := operand(r)
		if err != nil {
			return v, err
		}
		n, present, err := v.Number()
		if !present {
			return record.Null(), err
		}
		return round(n, places, mode).Value(), nil
	}
	if !divides(node) {
		return asWritten
	}
	asFraction := c.fraction(node)
	return func(r *record.Record) (record.Value, error) {
		if numerator, denominator, ok := asFraction(r); ok {
			if n, fits := numerator.QuoRound(denominator, places, mode); fits {
				return n.Value(), nil
			}
		}
		return asWritten(r)
	}
}

// rounderOf returns the way to round an operand that is compiled.
func (c *compiler) rounderOf(node ast.Node) func(record.Number, int32, record.Rounding) record.Number {
	if c.terms[node].approximate {
		return record.Number.RoundApproximate
	}
	return record.Number.Round
}

// dividingLast compiles a product whose operands are compiled, so that 1 / 3 * 3 is 1.
func (c *compiler) dividingLast(node ast.Node, asWritten evaluator) evaluator {
	if !divides(node) {
		return asWritten
	}
	asFraction := c.fraction(node)
	return func(r *record.Record) (record.Value, error) {
		if numerator, denominator, ok := asFraction(r); ok && numerator.IsShort() && denominator.IsShort() {
			return numerator.Quo(denominator).Value(), nil
		}
		return asWritten(r)
	}
}

// divides reports whether a node is a quotient, or a product or sum of which one is a part.
func divides(node ast.Node) bool {
	n, ok := node.(*ast.BinaryNode)
	return ok && (n.Operator == "/" || (n.Operator == "*" || n.Operator == "+") && (divides(n.Left) || divides(n.Right)))
}

func isLoneQuotient(node ast.Node) bool {
	n, ok := node.(*ast.BinaryNode)
	return ok && n.Operator == "/" && !divides(n.Left) && !divides(n.Right)
}

func (c *compiler) fraction(node ast.Node) fractionEvaluator {
	if !divides(node) {
		return quotient(c.numberOperand(node), numberOperand{constant: record.Int(1)})
	}
	n := node.(*ast.BinaryNode)
	if isLoneQuotient(n) {
		return quotient(c.numberOperand(n.Left), c.numberOperand(n.Right))
	}
	left, right, operator := c.fraction(n.Left), c.fraction(n.Right), n.Operator[0]
	return func(r *record.Record) (numerator, denominator record.Number, ok bool) {
		a, b, ok := left(r)
		if !ok {
			return a, b, false
		}
		x, y, ok := right(r)
		switch operator {
		case '*':
			return a.Mul(x), b.Mul(y), ok
		case '/':
			return a.Mul(y), b.Mul(x), ok && x.Sign() != 0
		}
		return a.Mul(y).Add(x.Mul(b)), b.Mul(y), ok
	}
}

func quotient(dividend, divisor numberOperand) fractionEvaluator {
	return func(r *record.Record) (numerator, denominator record.Number, ok bool) {
		if numerator, ok = dividend.read(r); ok {
			denominator, ok = divisor.read(r)
		}
		return numerator, denominator, ok && denominator.Sign() != 0
	}
}

// A numberOperand is mostly a number: a field, the result of eval or else a constant.
type numberOperand struct {
	field    *record.Field
	eval     evaluator
	constant record.Number
}

func (c *compiler) numberOperand(node ast.Node) numberOperand {
	term := c.terms[node]
	if _, isNumber := node.(*ast.IntegerNode); !isNumber {
		return numberOperand{field: term.field, eval: term.eval}
	}
	v, _ := term.eval(nil)
	n, _, _ := v.Number()
	return numberOperand{constant: n}
}

// read reports false for anything but a number.
func (n *numberOperand) read(r *record.Record) (record.Number, bool) {
	if n.eval == nil {
		return n.constant, true
	}
	if n.field != nil {
		if number, ok := n.field.ShortNumber(r); ok {
			return number, true
		}
	}
	v, err := n.eval(r)
	if err != nil || v.Kind() != record.KindNumber {
		return record.Number{}, false
	}
	number, present, _ := v.Number()
	return number, present
}
