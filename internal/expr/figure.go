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
	case operator == "*" && either == component.Level:
		return component.Amount // as seats at a price are
	case operator == "/" && right != component.Rate, operator == "%", operator == "**", operator == "^":
		return component.Rate
	default:
		return either
	}
}

func (c *compiler) figureOfCall(name string, arguments []ast.Node) component.Figure {
	if name == "graduated" || name == "volume" {
		return component.Amount
	}
	figure := component.Rate
	for _, argument := range arguments {
		figure = min(figure, c.figureOf(argument))
	}
	return figure
}
