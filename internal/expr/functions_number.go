package expr

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/weir-stream/weir/internal/record"
)

var numberFunctions = []Function{
	{Usage: "number(x)", Doc: "Numeric text as a number.", prepare: numeric(func(n record.Number) record.Number { return n })},
	{Usage: "float(x)", Doc: "The same as `number`; it stays exact.", prepare: numeric(func(n record.Number) record.Number { return n })},
	{Usage: "int(x)", Doc: "Without its fraction.", compile: rounded(record.Down)},
	{Usage: "floor(x)", Doc: "The whole number at or below.", compile: rounded(record.Floor)},
	{Usage: "ceil(x)", Doc: "The whole number at or above.", compile: rounded(record.Ceiling)},
	{Usage: "round(x, places?, mode?)", compile: compileRound,
		Doc: "To `places` decimals (default 0). `mode` is `\"half_up\"` (default), `\"half_even\"`, `\"half_down\"`, " +
			"`\"up\"` (away from zero), `\"down\"`, `\"ceiling\"` or `\"floor\"`."},
	{Usage: "abs(x)", Doc: "Without its sign.", prepare: numeric(record.Number.Abs)},
	{Usage: "sqrt(x)", Doc: "The square root, to 15 digits.", prepare: plain(squareRoot)},
	{Usage: "min(x...)", compile: extreme(-1),
		Doc: "The least of the arguments, or of one list. A field that is nil is skipped, unless that leaves only constants; a calculation that is nil makes the result nil."},
	{Usage: "max(x...)", Doc: "The greatest, likewise.", compile: extreme(1)},
	{Usage: "sum(list)", Doc: "The total of a list. Nil is skipped.", prepare: plain(total)},
}

func numeric(f func(record.Number) record.Number) func(*compiler, []ast.Node) (implementation, error) {
	return plain(func(args arguments) (record.Value, error) {
		n, present, err := args[0].Number()
		if !present {
			return record.Null(), err
		}
		return f(n).Value(), nil
	})
}

func rounded(mode record.Rounding) func(*compiler, []ast.Node) (evaluator, error) {
	return func(c *compiler, nodes []ast.Node) (evaluator, error) { return c.roundedTo(nodes[0], 0, mode), nil }
}

func parseRounding(name string) (record.Rounding, error) {
	mode := record.Rounding(strings.ReplaceAll(strings.ToLower(name), "-", "_"))
	if !slices.Contains(record.Roundings, mode) {
		return "", fmt.Errorf("unknown rounding mode %q; use one of %q", name, record.Roundings)
	}
	return mode, nil
}

func compileRound(c *compiler, nodes []ast.Node) (evaluator, error) {
	modeOf, err := literalOrValue(nodes[2], record.HalfUp, parseRounding)
	if err != nil {
		return nil, err
	}
	settingsOf := func(args arguments) (int32, record.Rounding, error) {
		places, err := wholeNumber(args[1], 0)
		mode, modeErr := modeOf(args[2])
		return int32(min(max(places, -record.MaxDigits), record.MaxDigits)), mode, cmp.Or(err, modeErr)
	}
	if allLiteral(nodes[1:]) {
		var literals arguments
		literals[1], _ = c.terms[nodes[1]].eval(nil) // compiling them met any error
		literals[2], _ = c.terms[nodes[2]].eval(nil)
		if places, mode, err := settingsOf(literals); err == nil {
			return c.roundedTo(nodes[0], places, mode), nil
		}
	}
	round := c.rounderOf(nodes[0])
	return c.apply(func(args arguments) (record.Value, error) {
		n, present, err := args[0].Number()
		if !present {
			return record.Null(), err
		}
		places, mode, err := settingsOf(args)
		return round(n, places, mode).Value(), err
	}, false, nodes...)
}

// literalOrValue parses an optional argument once if it is written in quotes,
// so that a mistake is found before the run, and otherwise for each record.
func literalOrValue[T any](node ast.Node, fallback T, parse func(string) (T, error)) (func(record.Value) (T, error), error) {
	if literal, ok := node.(*ast.StringNode); ok {
		parsed, err := parse(literal.Value)
		return func(record.Value) (T, error) { return parsed, nil }, err
	}
	recent := new(memo[T])
	return func(v record.Value) (T, error) {
		if v.IsNil() {
			return fallback, nil
		}
		parsed, err := recent.get(v.Borrowed(), parse)
		if err != nil {
			return fallback, badValue("%v", err)
		}
		return parsed, nil
	}, nil
}

func squareRoot(args arguments) (record.Value, error) {
	switch n, present, err := args[0].Number(); {
	case !present:
		return record.Null(), err
	case n.Sign() < 0:
		return record.Null(), badValue("%s has no square root", n)
	default:
		return n.Sqrt().Value(), nil
	}
}

func extreme(direction int) func(*compiler, []ast.Node) (evaluator, error) {
	return func(c *compiler, nodes []ast.Node) (evaluator, error) {
		var variables, calculations []int
		var operands []evaluator
		for i, node := range nodes {
			operands = append(operands, c.terms[node].eval)
			if len(c.terms[node].fields) > 0 {
				variables = append(variables, i)
			}
			if n, ok := node.(*ast.BinaryNode); ok && n.Operator != "??" {
				calculations = append(calculations, i)
			}
		}
		hasConstants := len(variables) > 0 && len(variables) < len(nodes)
		pick := func(args []record.Value) (record.Value, error) {
			// A cap or a floor must not stand in for a quantity that is missing.
			if slices.ContainsFunc(calculations, func(i int) bool { return args[i].IsNil() }) ||
				hasConstants && !slices.ContainsFunc(variables, func(i int) bool { return !lacksValue(args[i]) }) {
				return record.Null(), nil
			}
			if len(args) == 1 && args[0].Kind() == record.KindArray {
				args = collect(args[0])
			}
			return furthest(args, direction)
		}
		if len(operands) == 2 {
			return combine(furtherOfTwo(direction, pick), operands[0], operands[1]), nil
		}
		return func(r *record.Record) (record.Value, error) {
			args, err := appendValues(make([]record.Value, 0, len(operands)), operands, r)
			if err != nil {
				return record.Value{}, err
			}
			return pick(args)
		}, nil
	}
}

// furtherOfTwo is the short way for two numbers.
func furtherOfTwo(direction int, otherwise func([]record.Value) (record.Value, error)) operator {
	return func(a, b record.Value) (record.Value, error) {
		x, y, present := record.Computed(a, b)
		if !present && a.Kind() == record.KindNumber && b.Kind() == record.KindNumber {
			x, y, present, _ = numbers(a, b)
		}
		if !present {
			return otherwise([]record.Value{a, b})
		}
		if y.Cmp(x) == direction {
			return b, nil
		}
		return a, nil
	}
}

// lacksValue reports whether v is nil, or text such as "N/A".
func lacksValue(v record.Value) bool {
	_, present, err := v.Number()
	return !present && err == nil
}

func furthest(values []record.Value, direction int) (record.Value, error) {
	best := record.Null()
	for _, v := range values {
		if best.IsNil() {
			best = v
			continue
		}
		order, ordered, err := compare(v, best)
		if err != nil {
			return best, err
		}
		// Beside a number, text such as "N/A" is missing.
		if ordered && order == direction || !ordered && !lacksValue(v) {
			best = v
		}
	}
	return best, nil
}

func total(args arguments) (record.Value, error) {
	if args[0].Kind() != record.KindArray {
		return record.Null(), badValue("%s is not a list", args[0].Excerpt())
	}
	var sum record.Sum
	for item := range args[0].Elements() {
		n, _, err := item.Number()
		if err != nil {
			return record.Null(), err
		}
		sum.Add(n)
	}
	return sum.Number().Value(), nil
}
