package expr

import (
	"bytes"
	"slices"

	"github.com/expr-lang/expr/ast"

	"github.com/weir-stream/weir/internal/record"
)

// A condition is an evaluator whose value is true or false. Nil is false.
type condition func(r *record.Record) (bool, error)

// A relation is an operator whose value is true or false.
type relation func(a, b record.Value) (bool, error)

// compileCondition compiles a node that can only be true or false. For any other it returns nil.
func (c *compiler) compileCondition(node ast.Node) (condition, error) {
	switch n := node.(type) {
	case *ast.UnaryNode:
		if n.Operator != "-" && n.Operator != "+" {
			return c.negation(n.Node)
		}
	case *ast.BinaryNode:
		if isCondition(n.Operator) {
			return c.binaryCondition(n)
		}
	}
	return nil, nil
}

func isCondition(operator string) bool {
	return relations[operator] != nil || slices.Contains([]string{"<", "<=", ">", ">=", "and", "&&", "or", "||", "matches"}, operator)
}

var relations = map[string]relation{
	"==":         func(a, b record.Value) (bool, error) { return Equal(a, b), nil },
	"!=":         func(a, b record.Value) (bool, error) { return !Equal(a, b), nil },
	"in":         in,
	"contains":   textTest(bytes.Contains),
	"startsWith": textTest(bytes.HasPrefix),
	"endsWith":   textTest(bytes.HasSuffix),
}

func (holds condition) evaluator() evaluator {
	return func(r *record.Record) (record.Value, error) {
		result, err := holds(r)
		return record.Bool(result), err
	}
}

// asCondition takes a node that is compiled, whatever its value.
func (c *compiler) asCondition(node ast.Node) condition {
	t := c.terms[node]
	if t.holds != nil {
		return t.holds
	}
	return func(r *record.Record) (bool, error) {
		v, err := t.eval(r)
		if err != nil || v.Kind() <= record.KindBool {
			return v.IsTrue(), err
		}
		holds, ok := textBool(v)
		if !ok {
			return false, badValue("%s is not true or false", v.Excerpt())
		}
		return holds, nil
	}
}

func (c *compiler) negation(node ast.Node) (condition, error) {
	_, err := c.compile(node)
	operand := c.asCondition(node)
	return func(r *record.Record) (bool, error) {
		holds, err := operand(r)
		return !holds, err
	}, err
}

func (c *compiler) binaryCondition(n *ast.BinaryNode) (condition, error) {
	if span, ok := n.Right.(*ast.BinaryNode); ok && n.Operator == "in" && span.Operator == ".." {
		return c.binaryCondition(&ast.BinaryNode{Operator: "and",
			Left:  &ast.BinaryNode{Operator: ">=", Left: n.Left, Right: span.Left},
			Right: &ast.BinaryNode{Operator: "<=", Left: n.Left, Right: span.Right}})
	}
	operands, err := c.compileAll(n.Left, n.Right)
	if err != nil {
		return nil, err
	}
	left, right := operands[0], operands[1]
	switch n.Operator {
	case "and", "&&":
		return logical(c.asCondition(n.Left), c.asCondition(n.Right), false), nil
	case "or", "||":
		return logical(c.asCondition(n.Left), c.asCondition(n.Right), true), nil
	case "<", "<=", ">", ">=":
		return c.ordering(n), nil
	case "==", "!=", "in":
		return c.equality(n), nil
	case "matches":
		pattern, err := regexpOf(n.Right)
		return relate(textTest(func(text, _ []byte) bool { return pattern.Match(text) }), left, right), err
	}
	return relate(relations[n.Operator], left, right), nil
}

func relate(holds relation, left, right evaluator) condition {
	return func(r *record.Record) (bool, error) {
		a, err := left(r)
		if err != nil {
			return false, err
		}
		b, err := right(r)
		if err != nil {
			return false, err
		}
		return holds(a, b)
	}
}

// logical stops at a left operand that decides the result.
func logical(left, right condition, decisive bool) condition {
	return func(r *record.Record) (bool, error) {
		holds, err := left(r)
		if err != nil || holds == decisive {
			return holds, err
		}
		return right(r)
	}
}

// ordering compiles a comparison whose operands are compiled.
func (c *compiler) ordering(n *ast.BinaryNode) condition {
	// An order is -1, 0 or 1. Looking its result up needs no branch.
	results := [...]bool{n.Operator[0] == '<', len(n.Operator) == 2, n.Operator[0] == '>'}
	compare, ofTimes := c.compareAny, isTime(n.Left) || isTime(n.Right)
	if ofTimes {
		compare = c.compareTimes
	}
	inOrder := func(a, b record.Value) (bool, error) {
		order, ordered, err := compare(a, b)
		return ordered && results[order+1], err
	}
	if _, isNumber := n.Right.(*ast.IntegerNode); !isNumber || ofTimes {
		return relate(inOrder, c.terms[n.Left].eval, c.terms[n.Right].eval)
	}
	left := c.quantity(n.Left)
	bound, _ := c.terms[n.Right].eval(nil) // compiling it met any error
	return func(r *record.Record) (bool, error) {
		v, err := left(r)
		if err != nil {
			return false, err
		}
		if x, y, ok := record.Computed(v, bound); ok {
			return results[x.Cmp(y)+1], nil
		}
		return inOrder(v, bound)
	}
}

// equality compiles an ==, != or in whose operands are compiled.
func (c *compiler) equality(n *ast.BinaryNode) condition {
	left, right, holds := c.terms[n.Left], c.terms[n.Right].eval, relations[n.Operator]
	var literals []record.Value
	if _, isList := n.Right.(*ast.ArrayNode); allLiteral([]ast.Node{n.Right}) && isList == (n.Operator == "in") {
		literal, _ := right(nil) // compiling it met any error
		literals = []record.Value{literal}
		if isList {
			literals = collect(literal)
			holds = inList(literals)
		}
	}
	asWritten := relate(c.watchBareWords(n, holds), left.eval, right)
	isNoWord := func(v record.Value) bool { return v.Kind() != record.KindText || isNumeric(v) }
	if left.field == nil || len(literals) == 0 || slices.ContainsFunc(literals, isNoWord) {
		return asWritten
	}
	return amongWords(left.field, literals, n.Operator != "!=", asWritten)
}

// amongWords is the short way to compare a field with texts that spell no number, where only its own spelling can matter.
func amongWords(f *record.Field, literals []record.Value, ifAmong bool, otherwise condition) condition {
	var words []string
	for _, literal := range literals {
		words = append(words, literal.String())
	}
	return func(r *record.Record) (bool, error) {
		text, ok := f.OwnText(r)
		if !ok {
			v := f.Get(r)
			if v.Kind() != record.KindText {
				return otherwise(r)
			}
			text = v.Bytes()
		}
		for _, word := range words {
			if string(text) == word {
				return ifAmong, nil
			}
		}
		return !ifAmong, nil
	}
}

// textBool reads true or false as a CSV cell holds them.
func textBool(v record.Value) (holds, ok bool) {
	holds = bytes.EqualFold(v.Bytes(), []byte("true"))
	return holds, holds || bytes.EqualFold(v.Bytes(), []byte("false"))
}

// textTest reads a number as its digits, since a CSV cell of digits is a number.
func textTest(holds func(text, part []byte) bool) relation {
	return func(a, b record.Value) (bool, error) {
		return !a.IsNil() && !b.IsNil() && holds(a.Bytes(), b.Bytes()), nil
	}
}
