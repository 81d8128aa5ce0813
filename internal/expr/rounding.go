package expr

import (
	"github.com/expr-lang/expr/ast"

	"github.com/weir-stream/weir/internal/record"
)

// A price is mostly a quotient that is then rounded, as in round(seconds / 60 * rate, 2). Carrying
// the quotient's 34 digits through costs far more than the rest of such a record does, so the
// operand is first tried as a fraction of two short numbers. The 34 digits are within 1e-33 of that
// fraction, which is itself over 1e-20 from any point where the rounding changes, unless it is on one.
// So both round alike, and where that is not sure the expression is evaluated as it is written.

type fraction struct {
	numerator, denominator record.Number
}

// A fractionEvaluator reports false for anything but short numbers.
type fractionEvaluator func(r *record.Record) (fraction, bool)

// roundedTo compiles the rounding of an operand that is compiled.
func (c *compiler) roundedTo(node ast.Node, places int32, mode record.Rounding) evaluator {
	operand := c.quantity(node)
	asWritten := func(r *record.Record) (record.Value, error) {
		v, err := operand(r)
		if err != nil {
			return v, err
		}
		n, present, err := v.Number()
		if !present {
			return record.Null(), err
		}
		return n.Round(places, mode).Value(), nil
	}
	if !divides(node) {
		return asWritten
	}
	// A lone quotient that is on the edge has few digits, and so is exact.
	isLone, asFraction := isLoneQuotient(node), c.fraction(node)
	return func(r *record.Record) (record.Value, error) {
		if f, ok := asFraction(r); ok {
			if n, onEdge, fits := f.numerator.QuoRound(f.denominator, places, mode); fits && (isLone || !onEdge) {
				return n.Value(), nil
			}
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
	return func(r *record.Record) (fraction, bool) {
		a, ok := left(r)
		if !ok {
			return a, false
		}
		b, ok := right(r)
		switch operator {
		case '*':
			return fraction{a.numerator.Mul(b.numerator), a.denominator.Mul(b.denominator)}, ok
		case '/':
			return fraction{a.numerator.Mul(b.denominator), a.denominator.Mul(b.numerator)}, ok && b.numerator.Sign() != 0
		}
		// Terms that cancel would leave the error larger beside the result.
		x, y := a.numerator.Mul(b.denominator), b.numerator.Mul(a.denominator)
		return fraction{x.Add(y), a.denominator.Mul(b.denominator)}, ok && x.Sign()*y.Sign() >= 0
	}
}

func quotient(dividend, divisor numberOperand) fractionEvaluator {
	return func(r *record.Record) (f fraction, ok bool) {
		if f.numerator, ok = dividend.read(r); ok {
			f.denominator, ok = divisor.read(r)
		}
		return f, ok && f.denominator.Sign() != 0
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
