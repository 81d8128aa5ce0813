package expr

import (
	"bytes"

	"github.com/expr-lang/expr/ast"

	"github.com/weir-stream/weir/internal/record"
)

// A textuality is how plainly an operand of + is written as text.
type textuality uint8

const (
	// anyValue is added, unless both operands are words.
	anyValue textuality = iota
	// writtenAsText, such as "7" or a slice, is joined to text and added to a number.
	writtenAsText
	// meantAsText is joined to anything.
	meantAsText
)

func (c *compiler) textualityOf(node ast.Node) textuality {
	if f := c.terms[node].field; f != nil && c.known.Of(f).Text {
		return meantAsText
	}
	switch n := node.(type) {
	case *ast.StringNode:
		if !record.IsNumber([]byte(n.Value)) {
			return meantAsText
		}
		return writtenAsText
	case *ast.SliceNode:
		return writtenAsText
	case *ast.BuiltinNode:
		if n.Name == "string" {
			return meantAsText
		}
	case *ast.ConditionalNode:
		return min(c.textualityOf(n.Exp1), c.textualityOf(n.Exp2))
	case *ast.BinaryNode:
		switch n.Operator {
		case "+":
			return max(c.textualityOf(n.Left), c.textualityOf(n.Right))
		case "??":
			return c.textualityOf(n.Left)
		}
	}
	return anyValue
}

// An addend is one side of a +.
type addend struct {
	eval       evaluator
	textuality textuality
	// asRead marks a field that no step computed. In a table, only its spelling makes it a number.
	asRead bool
}

func (c *compiler) addend(node ast.Node) addend {
	t := c.terms[node]
	a := addend{eval: t.eval, textuality: c.textualityOf(node)}
	if t.field != nil {
		fact := c.known.Of(t.field)
		a.asRead = len(fact.Notes) == 0 && !fact.Counter
	}
	return a
}

// plus compiles a + whose operands are compiled.
func (c *compiler) plus(n *ast.BinaryNode) evaluator {
	left, right := c.addend(n.Left), c.addend(n.Right)
	eval := func(r *record.Record) (record.Value, error) {
		a, err := left.eval(r)
		if err != nil {
			return a, err
		}
		b, err := right.eval(r)
		if err != nil {
			return b, err
		}
		if a.Kind() != record.KindText && b.Kind() != record.KindText {
			return add(a, b)
		}
		return plusText(r, left, right, a, b)
	}
	if c.textualityOf(n) == meantAsText {
		return eval
	}
	return c.withHeldAsZero(n, eval)
}

// plusText is + where at least one value is text.
func plusText(r *record.Record, left, right addend, a, b record.Value) (record.Value, error) {
	isTextA, isTextB := a.Kind() == record.KindText, b.Kind() == record.KindText
	switch {
	case a.IsNil() || b.IsNil():
		return record.Null(), nil
	case max(a.Kind(), b.Kind()) > record.KindText:
	case isTextA && left.textuality == meantAsText, isTextB && right.textuality == meantAsText,
		isTextA && isTextB && max(left.textuality, right.textuality) == writtenAsText, areWords(a, b):
		return record.Text(a.Borrowed() + b.Borrowed()), nil
	}
	sum, err := add(a, b)
	if err != nil {
		return sum, badValue("%v; to join a number to text, write string(number)", err)
	}
	inTable := r != nil && r.Origin != nil && r.Origin.Rows != nil
	bothSpelt := (isTextA || inTable && left.asRead) && (isTextB || inTable && right.asRead)
	if bothSpelt && !sum.IsNil() && (looksLikeCode(a) || looksLikeCode(b)) {
		return sum, badValue("%s and %s could be added or joined; write number(x) + number(y) to add, or string(x) + string(y) to join", a.Excerpt(), b.Excerpt())
	}
	return sum, nil
}

// looksLikeCode reports whether numeric text has a plus sign, or a zero that a quantity would not need.
func looksLikeCode(v record.Value) bool {
	text := bytes.TrimSpace(v.Bytes())
	return len(text) > 1 && (text[0] == '+' || text[0] == '0' && text[1] >= '0' && text[1] <= '9')
}
