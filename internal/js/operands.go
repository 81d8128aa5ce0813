package js

import (
	"reflect"
	"slices"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"
	"github.com/dop251/goja/unistring"

	"github.com/weir-stream/weir/internal/js/sandbox"
)

// checkOperands puts the sandbox's checks of operands into a program.
func checkOperands(program *ast.Program) {
	walk(reflect.ValueOf(program.Body), func(v reflect.Value) bool {
		switch n := v.Interface().(type) {
		case *ast.BinaryExpression:
			checkRightOperand(n.Operator, n.Left, &n.Right)
		case *ast.AssignExpression:
			checkRightOperand(n.Operator, n.Left, &n.Right)
		case *ast.CallExpression:
			checkCode(n.Callee, n.ArgumentList)
		case *ast.NewExpression:
			checkCode(n.Callee, n.ArgumentList)
		}
		return true
	})
}

func checkRightOperand(operator token.Token, left ast.Expression, right *ast.Expression) {
	switch operator {
	case token.EXPONENT, token.SHIFT_LEFT, token.SHIFT_RIGHT:
		if literal, ok := (*right).(*ast.NumberLiteral); !ok || reflect.TypeOf(literal.Value).Kind() == reflect.Pointer {
			passThrough(sandbox.CheckedExponent, right)
		}
	case token.PLUS:
		// Joining text costs nothing until it is read, so `s += s` reaches terabytes unseen.
		before := summands(left)
		if slices.ContainsFunc(summands(*right), func(name string) bool { return name != "" && slices.Contains(before, name) }) {
			passThrough(sandbox.CheckedText, right)
		}
	}
}

// summands spells the variables and members in a sum. Any other term is "".
func summands(e ast.Expression) []string {
	if sum, ok := e.(*ast.BinaryExpression); ok && sum.Operator == token.PLUS {
		return append(summands(sum.Left), summands(sum.Right)...)
	}
	if member, ok := e.(*ast.DotExpression); ok {
		return []string{rootOf(member) + "." + member.Identifier.Name.String()}
	}
	return []string{nameOf(e)}
}

func checkCode(callee ast.Expression, args []ast.Expression) {
	if !slices.Contains([]string{"eval", "Function", "RegExp"}, nameOf(callee)) {
		return
	}
	for i, arg := range args {
		if _, spreads := arg.(*ast.SpreadElement); !spreads {
			passThrough(sandbox.CheckedCode, &args[i])
		}
	}
}

func passThrough(global unistring.String, e *ast.Expression) {
	at := (*e).Idx0()
	*e = &ast.CallExpression{Callee: &ast.Identifier{Name: global, Idx: at}, LeftParenthesis: at, ArgumentList: []ast.Expression{*e}, RightParenthesis: at}
}
