package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/weir-stream/weir/internal/record"
)

var numberFunctions = []Function{
	{Usage: "number(x)", Doc: "Numeric text as a number.", prepare: numeric(func(n record.Number) record.Number { return n })},
	{Usage: "float(x)", Doc: "The same as `number`; it stays exact.", prepare: numeric(func(n record.Number) record.Number { return n })},
	{Usage: "int(x)", Doc: "Without its fraction.", prepare: rounded(record.Down)},
	{Usage: "floor(x)", Doc: "The whole number at or below.", prepare: rounded(record.Floor)},
	{Usage: "ceil(x)", Doc: "The whole number at or above.", prepare: rounded(record.Ceiling)},
	{Usage: "round(x, places?, mode?)", prepare: prepareRound,
		Doc: "To `places` decimals (default 0). `mode` is `\"half_up\"` (default), `\"half_even\"`, `\"half_down\"`, " +
			"`\"up\"` (away from zero), `\"down\"`, `\"ceiling\"` or `\"floor\"`."},
	{Usage: "abs(x)", Doc: "Without its sign.", prepare: numeric(record.Number.Abs)},
	{Usage: "sqrt(x)", Doc: "The square root, to 15 digits.", prepare: plain(squareRoot)},
	{Usage: "min(x...)", takesNil: true, prepare: extreme(-1),
		Doc: "The least of the arguments, or of one list. A field that is nil is skipped, unless that leaves only constants; a calculation that is nil makes the result nil."},
	{Usage: "max(x...)", Doc: "The greatest, likewise.", takesNil: true, prepare: extreme(1)},
	{Usage: "sum(list)", Doc: "The total of a list. Nil is skipped.", prepare: plain(total)},
}

func numeric(f func(record.Number) record.Number) func(*compiler, []ast.Node) (implementation, error) {
	return plain(func(args []record.Value) (record.Value, error) {
		n, present, err := args[0].Number()
		if !present {
			return record.Null(), err
		}
		return f(n).Value(), nil
	})
}

func rounded(mode record.Rounding) func(*compiler, []ast.Node) (implementation, error) {
	return numeric(func(n record.Number) record.Number { return n.Round(0, mode) })
}

func parseRounding(name string) (record.Rounding, error) {
	mode := record.Rounding(strings.ReplaceAll(strings.ToLower(name), "-", "_"))
	if !slices.Contains(record.Roundings, mode) {
		return "", fmt.Errorf("unknown rounding mode %q; use one of %q", name, record.Roundings)
	}
	return mode, nil
}

func prepareRound(_ *compiler, nodes []ast.Node) (implementation, error) {
	modeOf, err := literalOrValue(nodes[2], record.HalfUp, parseRounding)
	return func(args []record.Value) (record.Value, error) {
		n, present, err := args[0].Number()
		if !present {
			return record.Null(), err
		}
		places, err := wholeNumber(args[1], 0)
		if err != nil {
			return record.Null(), err
		}
		mode, err := modeOf(args[2])
		return n.Round(int32(min(max(places, -record.MaxDigits), record.MaxDigits)), mode).Value(), err
	}, err
}

// literalOrValue parses an optional argument once if it is written in quotes,
// so that a mistake is found before the run, and otherwise for each record.
func literalOrValue[T any](node ast.Node, fallback T, parse func(string) (T, error)) (func(record.Value) (T, error), error) {
	if literal, ok := node.(*ast.StringNode); ok {
		parsed, err := parse(literal.Value)
		return func(record.Value) (T, error) { return parsed, nil }, err
	}
	return func(v record.Value) (T, error) {
		if v.IsNil() {
			return fallback, nil
		}
		parsed, err := parse(v.String())
		if err != nil {
			return fallback, badValue("%v", err)
		}
		return parsed, nil
	}, nil
}

func squareRoot(args []record.Value) (record.Value, error) {
	switch n, present, err := args[0].Number(); {
	case !present:
		return record.Null(), err
	case n.Sign() < 0:
		return record.Null(), badValue("%s has no square root", n)
	default:
		return n.Sqrt().Value(), nil
	}
}

func extreme(direction int) func(*compiler, []ast.Node) (implementation, error) {
	return func(c *compiler, nodes []ast.Node) (implementation, error) {
		var variables, calculations []int
		for i, node := range nodes {
			if len(c.terms[node].fields) > 0 {
				variables = append(variables, i)
			}
			if n, ok := node.(*ast.BinaryNode); ok && n.Operator != "??" {
				calculations = append(calculations, i)
			}
		}
		hasConstants := len(variables) > 0 && len(variables) < len(nodes)
		return func(args []record.Value) (record.Value, error) {
			// A cap or a floor must not stand in for a quantity that is missing.
			if slices.ContainsFunc(calculations, func(i int) bool { return args[i].IsNil() }) ||
				hasConstants && !slices.ContainsFunc(variables, func(i int) bool { return !lacksValue(args[i]) }) {
				return record.Null(), nil
			}
			if len(args) == 1 && args[0].Kind() == record.KindArray {
				args = collect(args[0])
			}
			return furthest(args, direction)
		}, nil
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
		order, ordered, err := compare(v, best)
		if err != nil {
			return best, err
		}
		// Beside a number, text such as "N/A" is missing.
		if _, isNumber, _ := v.Number(); best.IsNil() || ordered && order == direction || !ordered && isNumber {
			best = v
		}
	}
	return best, nil
}

func total(args []record.Value) (record.Value, error) {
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
