package js

import (
	"reflect"
	"slices"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/unistring"

	"github.com/weir-stream/weir/internal/js/moment"
)

// markTemporaries finds chains such as moment(at).startOf('day').format(), whose
// moment nothing can hold, and has their last method give its object back.
func (u *usage) markTemporaries(program *ast.Program) {
	// A name is the library if each mention calls it, reads a member of it or
	// declares it as the library. Anything else might give it another meaning.
	declared, used := map[string]int{}, map[string]int{}
	var calls []*ast.CallExpression
	walk(reflect.ValueOf(program.Body), func(v reflect.Value) bool {
		switch node := v.Interface().(type) {
		case *ast.Binding:
			if nameOf(node.Initializer) == momentName {
				declared[nameOf(node.Target)]++
			}
		case *ast.DotExpression:
			used[nameOf(node.Left)]++
		case *ast.CallExpression:
			used[nameOf(node.Callee)]++
			calls = append(calls, node)
		}
		return true
	})
	isLibrary := func(e ast.Expression) bool {
		name := nameOf(e)
		return declared[name] > 0 && declared[name]+used[name] == u.mentions[name]
	}
	for _, call := range calls {
		if method := methodOf(call, moment.Enders); method != nil && isTemporary(method.Left, isLibrary) {
			method.Identifier.Name += unistring.String(moment.LastUse)
		}
	}
}

func isTemporary(e ast.Expression, isLibrary func(ast.Expression) bool) bool {
	call, ok := e.(*ast.CallExpression)
	if !ok {
		return false
	}
	if maker := methodOf(call, moment.Makers); isLibrary(call.Callee) || maker != nil && isLibrary(maker.Left) {
		return true
	}
	changer := methodOf(call, moment.Changers)
	return changer != nil && isTemporary(changer.Left, isLibrary)
}

// methodOf returns what a call calls, if that is a method with one of the names.
func methodOf(call *ast.CallExpression, names []string) *ast.DotExpression {
	if method, ok := call.Callee.(*ast.DotExpression); ok && slices.Contains(names, method.Identifier.Name.String()) {
		return method
	}
	return nil
}

// nameOf returns "" for anything but a bare name.
func nameOf(node ast.Node) string {
	if name, ok := node.(*ast.Identifier); ok {
		return name.Name.String()
	}
	return ""
}
