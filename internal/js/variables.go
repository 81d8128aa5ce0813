package js

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/parser"
	"github.com/dop251/goja/token"
	"github.com/evanw/esbuild/pkg/api"
)

// refuseVariables fails a build in which one of the user's own files remembers
// something between calls, which would differ from one worker to the next.
func refuseVariables(build api.PluginBuild) {
	build.OnLoad(api.OnLoadOptions{Filter: `\.[cm]?[jt]s$`, Namespace: "file"}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
		if strings.Contains(filepath.ToSlash(args.Path), "/node_modules/") {
			return api.OnLoadResult{}, nil
		}
		code, err := os.ReadFile(args.Path)
		name := changedVariable(string(code), args.Path)
		if name == "" {
			return api.OnLoadResult{}, err
		}
		line := 1
		if at := regexp.MustCompile(`\b(let|var|const|function|class)\s+` + regexp.QuoteMeta(name) + `\b`).FindIndex(code); at != nil {
			line += strings.Count(string(code[:at[0]]), "\n")
		}
		return api.OnLoadResult{Errors: []api.Message{{
			Location: &api.Location{File: args.Path, Namespace: "file", Line: line},
			Text:     fmt.Sprintf("a function changes the file's variable %s, %s", name, keepingAdvice),
		}}}, nil
	})
}

// changedVariable returns a top-level variable that a function changes, or "".
// Code that does not parse is left for the build to explain.
func changedVariable(code, path string) string {
	// This also renames whatever hides a top-level name.
	plain := api.Transform(code, api.TransformOptions{Loader: loaderFor(path), Format: api.FormatCommonJS, Target: api.ES2022})
	program, err := goja.Parse(path, string(plain.Code), parser.WithDisableSourceMaps)
	if err != nil {
		return ""
	}
	// Only a change to a member counts for holders: Rates.add(x) may be a static method.
	var variables, holders []string
	for _, statement := range program.Body {
		var bindings []*ast.Binding
		switch s := statement.(type) {
		case *ast.VariableStatement:
			bindings = s.List
		case *ast.LexicalDeclaration:
			bindings = s.List
		case *ast.FunctionDeclaration:
			holders = append(holders, nameOf(s.Function.Name))
		case *ast.ClassDeclaration:
			holders = append(holders, nameOf(s.Class.Name))
		}
		for _, binding := range bindings {
			if name, ok := binding.Target.(*ast.Identifier); ok && !isOpaque(binding.Initializer) {
				variables = append(variables, name.Name.String())
			}
		}
	}
	changed := ""
	eachLaterFunction(program, func(function reflect.Value) {
		walk(function, func(node reflect.Value) bool {
			target := changedBy(node.Interface())
			name := rootOf(target)
			if changed == "" && (slices.Contains(variables, name) || slices.Contains(holders, name) && nameOf(target) == "") {
				changed = name
			}
			return true
		})
	})
	return changed
}

// isOpaque picks what a call or a class makes, such as a package or a Decimal, whose add and set may change nothing.
func isOpaque(e ast.Expression) bool {
	switch e := e.(type) {
	case *ast.CallExpression:
		return rootOf(e.Callee) != "Object"
	case *ast.NewExpression:
		return !slices.Contains([]string{"Map", "Set", "Array"}, rootOf(e.Callee))
	}
	return false
}

// eachLaterFunction leaves out the functions that the top level calls or passes, which fill tables as it loads.
func eachLaterFunction(program *ast.Program, visit func(reflect.Value)) {
	immediate := map[any]bool{}
	walk(reflect.ValueOf(program.Body), func(v reflect.Value) bool {
		switch node := v.Interface().(type) {
		case *ast.CallExpression:
			for _, e := range append([]ast.Expression{node.Callee}, node.ArgumentList...) {
				immediate[e] = true
			}
		case *ast.FunctionLiteral, *ast.ArrowFunctionLiteral:
			if !immediate[node] {
				visit(v)
				return false
			}
		}
		return true
	})
}

var changingMethods = strings.Fields("push pop shift unshift splice add set delete clear")

// changedBy returns what a node assigns to or alters, or nil.
func changedBy(node any) ast.Expression {
	switch n := node.(type) {
	case *ast.AssignExpression:
		return n.Left
	case *ast.UnaryExpression:
		if n.Operator == token.INCREMENT || n.Operator == token.DECREMENT || n.Operator == token.DELETE {
			return n.Operand
		}
	case *ast.CallExpression:
		if method, ok := n.Callee.(*ast.DotExpression); ok && slices.Contains(changingMethods, method.Identifier.Name.String()) {
			return method.Left
		}
	}
	return nil
}

// rootOf returns the a of a.b[c].
func rootOf(e ast.Expression) string {
	switch e := e.(type) {
	case *ast.Identifier:
		return e.Name.String()
	case *ast.DotExpression:
		return rootOf(e.Left)
	case *ast.BracketExpression:
		return rootOf(e.Left)
	}
	return ""
}
