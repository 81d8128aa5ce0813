package expr

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/expr-lang/expr/ast"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A Function is one of the functions that expressions may call. Unless it says
// otherwise, it gives nil when its first argument is nil.
type Function struct {
	// Usage is the call, with ? after optional arguments and ... for any number.
	Usage, Doc string
	takesNil   bool
	// testsPresence declares the first argument optional, if it is a field.
	testsPresence bool
	// prepare looks at the call as written, whose arguments are compiled, and returns its implementation.
	prepare func(c *compiler, args []ast.Node) (implementation, error)
	// compile takes the place of prepare for a function that evaluates its own arguments.
	compile func(c *compiler, args []ast.Node) (evaluator, error)
}

// arguments are passed by value, so that a call allocates nothing.
type arguments [3]record.Value

// An implementation is given every argument in Usage, with nil for those left out.
type implementation func(args arguments) (record.Value, error)

// Functions lists the functions by topic.
func Functions() []Function {
	return slices.Concat(numberFunctions, mathFunctions, priceFunctions, textFunctions, timeFunctions)
}

// Name returns the function's name.
func (f Function) Name() string { return f.Usage[:strings.IndexByte(f.Usage, '(')] }

func plain(f implementation) func(*compiler, []ast.Node) (implementation, error) {
	return func(*compiler, []ast.Node) (implementation, error) { return f, nil }
}

func (c *compiler) call(name string, args []ast.Node) (evaluator, error) {
	var names []string
	for _, f := range Functions() {
		names = append(names, f.Name())
		if f.Name() != name {
			continue
		}
		most := strings.Count(f.Usage, ",") + 1
		if len(args) < most-strings.Count(f.Usage, "?") || len(args) > most && !strings.Contains(f.Usage, "...") {
			return nil, fmt.Errorf("call it as %s", f.Usage)
		}
		for len(args) < most {
			args = append(args, &ast.NilNode{})
		}
		if _, err := c.compileAll(args...); err != nil {
			return nil, err
		}
		return c.compileCall(f, args)
	}
	if unicode.IsUpper([]rune(name)[0]) && !slices.ContainsFunc(names, func(known string) bool { return strings.EqualFold(known, name) }) {
		return nil, fmt.Errorf(`unknown function %q; for a field whose name has brackets, write $env["the name"]`, name)
	}
	return nil, fmt.Errorf("unknown function %q%s", name, component.Suggest(name, names))
}

func (c *compiler) compileCall(f Function, args []ast.Node) (evaluator, error) {
	if tested := c.terms[args[0]].field; f.testsPresence && tested != nil {
		tested.MarkOptional()
	}
	if f.compile != nil {
		eval, err := f.compile(c, args)
		if err != nil {
			return nil, err
		}
		return folded(eval, args)
	}
	run, err := f.prepare(c, args)
	if err != nil {
		return nil, err
	}
	return c.apply(run, f.takesNil, args...)
}

// apply compiles a call on operands that are compiled. One that was left out is nil.
func (c *compiler) apply(run implementation, takesNil bool, nodes ...ast.Node) (evaluator, error) {
	type variable struct {
		index int
		eval  evaluator
	}
	var literals arguments
	var variables []variable
	for i, node := range nodes {
		switch {
		case node == nil:
			literals[i] = record.Null()
		case allLiteral(nodes[i : i+1]):
			literals[i], _ = c.terms[node].eval(nil) // compiling it met any error
		default:
			variables = append(variables, variable{i, c.terms[node].eval})
		}
	}
	return folded(func(r *record.Record) (_ record.Value, err error) {
		args := literals
		for _, v := range variables {
			if args[v.index], err = v.eval(r); err != nil {
				return record.Value{}, err
			}
		}
		if args[0].IsNil() && !takesNil {
			return record.Null(), nil
		}
		return run(args)
	}, nodes)
}

// folded evaluates now what has only literal operands.
func folded(eval evaluator, operands []ast.Node) (evaluator, error) {
	if !allLiteral(operands) {
		return eval, nil
	}
	v, err := eval(nil)
	return constant(v), err
}

func collect(array record.Value) []record.Value { return slices.Collect(array.Elements()) }

func wholeNumber(v record.Value, fallback int) (int, error) {
	n, present, err := v.Number()
	if !present {
		return fallback, err
	}
	const limit = 1 << 30
	i, whole := n.Int64()
	if !whole || i < -limit || i > limit {
		return 0, badValue("%s is not a small whole number", v.Excerpt())
	}
	return int(i), nil
}

// textOr returns an optional argument's text.
func textOr(v record.Value, fallback string) string {
	if v.IsNil() {
		return fallback
	}
	return v.Borrowed()
}
