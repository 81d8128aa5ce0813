package js

import (
	"math/big"
	"reflect"
	"slices"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"
	"github.com/dop251/goja/unistring"
)

// Some operators, too, can take all of the memory or the stack in one step. Their
// operands are passed through these globals, which return them or throw.
const (
	checkedText     = "weirCheckedText"
	checkedExponent = "weirCheckedExponent"
	checkedCode     = "weirCheckedCode"
)

const greatestExponent = 1 << 20

func (rt *Runtime) addOperandChecks() {
	for name, check := range map[string]func(goja.Value){
		checkedText: rt.checkText,
		checkedExponent: func(v goja.Value) {
			if goja.IsBigInt(v) && v.Export().(*big.Int).CmpAbs(big.NewInt(greatestExponent)) > 0 {
				rt.throwRange("a BigInt cannot be raised or shifted by over %d", greatestExponent)
			}
		},
		checkedCode: func(v goja.Value) {
			if lengthOf(v) > longestCode {
				rt.throwRange("code or a pattern made at run time cannot have over %d characters", longestCode)
			}
		},
	} {
		Must(rt.VM.GlobalObject().DefineDataProperty(name, rt.Func(func(call goja.FunctionCall) goja.Value {
			check(call.Argument(0))
			return call.Argument(0)
		}), goja.FLAG_FALSE, goja.FLAG_FALSE, goja.FLAG_FALSE))
	}
}

// checkOperands puts the checks into a program.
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
			passThrough(checkedExponent, right)
		}
	case token.PLUS:
		// Joining text costs nothing until it is read, so `s += s` reaches terabytes unseen.
		before := summands(left)
		if slices.ContainsFunc(summands(*right), func(name string) bool { return name != "" && slices.Contains(before, name) }) {
			passThrough(checkedText, right)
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
			passThrough(checkedCode, &args[i])
		}
	}
}

func passThrough(global unistring.String, e *ast.Expression) {
	at := (*e).Idx0()
	*e = &ast.CallExpression{Callee: &ast.Identifier{Name: global, Idx: at}, LeftParenthesis: at, ArgumentList: []ast.Expression{*e}, RightParenthesis: at}
}
