package jq

import (
	"fmt"
	"reflect"
	"sync"

	"github.com/itchyny/gojq"

	"github.com/weir-stream/weir/internal/record"
)

// walk visits every node of a syntax tree, in the order of its fields.
func walk(node any, visit func(node any)) {
	switch v := reflect.ValueOf(node); v.Kind() {
	case reflect.Slice:
		for i := range v.Len() {
			walk(v.Index(i).Interface(), visit)
		}
	case reflect.Pointer:
		if v.IsNil() {
			return
		}
		visit(node)
		for _, field := range v.Elem().Fields() {
			walk(field.Interface(), visit)
		}
	default:
	}
}

// useExactArithmetic turns operators, and literals that a float cannot hold, into calls.
func useExactArithmetic(node any) {
	switch node := node.(type) {
	case *gojq.Term:
		if node.Type == gojq.TermTypeNumber && !fitsFloat(node.Number) {
			text := &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeString, Str: &gojq.String{Str: node.Number}}}
			node.Type, node.Func = gojq.TermTypeFunc, &gojq.Func{Name: "__literal", Args: []*gojq.Query{text}}
		}
	case *gojq.Query:
		if name := functionFor[node.Op]; name != "" {
			call := &gojq.Func{Name: name, Args: []*gojq.Query{node.Left, node.Right}}
			node.Term, node.Left, node.Right, node.Op = &gojq.Term{Type: gojq.TermTypeFunc, Func: call}, nil, nil, 0
		}
	}
}

func fitsFloat(literal string) bool {
	exact, err := record.ParseNumber([]byte(literal))
	rounded, finite := record.Float(exact.Float64())
	return err == nil && finite && rounded.Cmp(exact) == 0
}

const updateSuffix = "_update"

// functionFor names what stands in for each operator.
var functionFor = func() map[gojq.Operator]string {
	names := map[gojq.Operator]string{}
	for _, op := range operators {
		names[op.plain], names[op.update] = op.function, op.function+updateSuffix
	}
	for _, c := range comparisons {
		names[c.operator] = c.function
	}
	return names
}()

// builtin returns gojq's own version of what Weir replaces.
func builtin(program string) func(input any) any {
	code := sync.OnceValue(func() *gojq.Code {
		query, _ := gojq.Parse(program) // it is valid
		code, _ := gojq.Compile(query)
		return code
	})
	return func(input any) any {
		result, _ := code().Run(input).Next()
		return result
	}
}

// exactFunctions returns the replacements, and the definitions that put them in the place of gojq's.
func exactFunctions() (options []gojq.CompilerOption, definitions string) {
	add := func(name string, arguments int, f func(input any, args []any) any) {
		options = append(options, gojq.WithFunction(name, arguments, arguments, f))
	}
	replace := func(name string, exact func(input any) (any, bool)) {
		original := builtin(name)
		add("__"+name, 0, func(input any, _ []any) any {
			if result, ok := exact(input); ok {
				return result
			}
			return original(input)
		})
		definitions += fmt.Sprintf("def %s: __%[1]s;\n", name)
	}
	add("__sum", 0, sum)
	add("__literal", 1, func(_ any, args []any) any { return literal(args[0]) })
	replace("tonumber", toNumber)
	for name, mode := range roundings {
		replace(name, func(input any) (any, bool) {
			n, ok := numberOf(input)
			return valueOf(n.Round(0, mode)), ok
		})
	}
	replace("fabs", func(input any) (any, bool) {
		n, ok := numberOf(input)
		return valueOf(n.Abs()), ok
	})
	for _, op := range operators {
		original := builtin(".[0] " + op.plain.String() + " .[1]")
		add(op.function, 2, func(_ any, args []any) any { return op.apply(args[0], args[1], original) })
		definitions += fmt.Sprintf("def %s_update(p; $x): p |= %[1]s(.; $x);\n", op.function)
	}
	for _, c := range comparisons {
		add(c.function, 2, func(_ any, args []any) any { return c.holds(compare(args[0], args[1])) })
	}
	return options, definitions
}
