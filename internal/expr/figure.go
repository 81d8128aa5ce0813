package expr

import (
	"github.com/expr-lang/expr/ast"

	"github.com/weir-stream/weir/internal/component"
)

// figureOf says what kind of number a term gives.
func (c *compiler) figureOf(node ast.Node) component.Figure {
	if field := c.terms[node].field; field != nil {
		return c.known.Of(field).Figure
	}
	switch n := node.(type) {
	case *ast.UnaryNode:
		return c.figureOf(n.Node)
	case *ast.ConditionalNode:
		return min(c.figureOf(n.Exp1), c.figureOf(n.Exp2))
	case *ast.BinaryNode:
		return figureAfter(n.Operator, c.figureOf(n.Left), c.figureOf(n.Right))
	case *ast.BuiltinNode:
		return c.figureOfCall(n.Name, n.Arguments)
	case *ast.CallNode:
		return c.figureOfCall(n.Callee.String(), n.Arguments)
	}
	return component.Rate
}

func figureAfter(operator string, left, right component.Figure) component.Figure {
	switch either := min(left, right); {
	case isPriced(operator, left, right):
		return component.Total
	case operator == "*" && either == component.Level:
		return component.Amount // as seats at a price are
	case operator == "/" && right != component.Rate, operator == "%", operator == "**", operator == "^":
		return component.Rate
	default:
		return either
	}
}

// isPriced reports whether two terms are a quantity and its price, in either order, that both come with the records.
func isPriced(operator string, left, right component.Figure) bool {
	return operator == "*" && max(left, right) != component.Rate
}

// factorsIn returns the fields of a term that may be such a price. isFactor says that the term itself may be.
func (c *compiler) factorsIn(node ast.Node, isFactor bool) (names []string) {
	isFactor = isFactor && c.figureOf(node) == component.Amount
	if field := c.terms[node].field; field != nil && isFactor {
		return []string{field.Name()}
	}
	var operands []ast.Node
	switch n := node.(type) {
	case *ast.UnaryNode:
		operands = []ast.Node{n.Node}
	case *ast.ConditionalNode:
		operands = []ast.Node{n.Exp1, n.Exp2}
	case *ast.BinaryNode:
		operands = []ast.Node{n.Left, n.Right}
		isFactor = isFactor || isPriced(n.Operator, c.figureOf(n.Left), c.figureOf(n.Right))
	case *ast.BuiltinNode:
		operands = n.Arguments
	case *ast.CallNode:
		operands = n.Arguments
	}
	for _, operand := range operands {
		names = append(names, c.factorsIn(operand, isFactor)...)
	}
	return names
}

func (c *compiler) figureOfCall(name string, arguments []ast.Node) component.Figure {
	if name == "graduated" || name == "volume" {
		return component.Total
	}
	figure := component.Rate
	for _, argument := range arguments {
		figure = min(figure, c.figureOf(argument))
	}
	return figure
}
