package library

import (
	"bytes"
	"math"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/js/value"
	"github.com/weir-stream/weir/internal/record"
)

func newDecimal() value.Value {
	create := func(h *value.Heap, _ value.Value, args value.Args) value.Value {
		return h.NewDecimal(h.Exact(args.At(0)))
	}
	return (&value.Builtin{Call: create, Construct: create, Makes: value.KindDecimal}).Value()
}

func decimalMethods() value.Methods {
	methods := value.Methods{}
	add := func(names string, method value.Native) {
		for name := range strings.FieldsSeq(names) {
			methods[name] = method
		}
	}
	for names, operate := range map[string]func(a, b record.Number) record.Number{
		"plus add": record.Number.Add, "minus sub": record.Number.Sub, "times mul": record.Number.Mul,
	} {
		add(names, func(h *value.Heap, this value.Value, args value.Args) value.Value {
			operand := args.At(0)
			if this.Kind() == value.KindDecimal && operand.Kind() == value.KindDecimal {
				return h.NewDecimal(operate(this.Decimal(), operand.Decimal()))
			}
			return h.NewDecimal(operate(h.Exact(this), h.Exact(operand)))
		})
	}
	for names, divide := range map[string]func(a, b record.Number) record.Number{"div dividedBy": record.Number.Quo, "mod": record.Number.Rem} {
		add(names, func(h *value.Heap, this value.Value, args value.Args) value.Value {
			dividend, divisor := h.Exact(this), h.Exact(args.At(0))
			if divisor.Sign() == 0 {
				h.Throw("division by zero")
			}
			return h.NewDecimal(divide(dividend, divisor))
		})
	}
	for names, orders := range map[string][]int{"eq equals": {0}, "lt": {-1}, "lte": {-1, 0}, "gt": {1}, "gte": {0, 1}} {
		add(names, func(h *value.Heap, this value.Value, args value.Args) value.Value {
			return value.Bool(slices.Contains(orders, h.Exact(this).Cmp(h.Exact(args.At(0)))))
		})
	}
	for names, convert := range map[string]func(*value.Heap, record.Number) value.Value{
		"neg":             func(h *value.Heap, n record.Number) value.Value { return h.NewDecimal(n.Neg()) },
		"abs":             func(h *value.Heap, n record.Number) value.Value { return h.NewDecimal(n.Abs()) },
		"isZero":          func(_ *value.Heap, n record.Number) value.Value { return value.Bool(n.Sign() == 0) },
		"toNumber":        func(_ *value.Heap, n record.Number) value.Value { return value.Number(n.Float64()) },
		"toString toJSON": func(h *value.Heap, n record.Number) value.Value { return h.NewText(n.Append(h.Buffer())) },
	} {
		add(names, func(h *value.Heap, this value.Value, _ value.Args) value.Value { return convert(h, h.Exact(this)) })
	}
	add("cmp", func(h *value.Heap, this value.Value, args value.Args) value.Value {
		return value.Int(h.Exact(this).Cmp(h.Exact(args.At(0))))
	})
	add("round", func(h *value.Heap, this value.Value, args value.Args) value.Value {
		rounded, _ := roundDecimal(h, this, args)
		return h.NewDecimal(rounded)
	})
	add("toFixed", decimalToFixed)
	add("valueOf", func(h *value.Heap, _ value.Value, _ value.Args) value.Value {
		h.Throw("operators would make a Decimal inexact; use plus, minus, times, div, cmp, toNumber or toString")
		return value.Value{}
	})
	return methods
}

func roundDecimal(h *value.Heap, this value.Value, args value.Args) (_ record.Number, places int) {
	n, given, mode := h.Exact(this), h.Float(args.At(0)), record.Rounding(h.String(args.At(1)))
	if given != math.Trunc(given) || math.Abs(given) > record.MaxDigits || !slices.Contains(record.Roundings, mode) {
		h.Throw("rounding takes a number of places and a mode, as in (2, 'half_even'); the modes are %v", record.Roundings)
	}
	return n.Round(int32(given), mode), int(given)
}

func decimalToFixed(h *value.Heap, this value.Value, args value.Args) value.Value {
	rounded, places := roundDecimal(h, this, args)
	text := rounded.Append(h.Buffer())
	if point := bytes.IndexByte(text, '.'); point >= 0 {
		places -= len(text) - point - 1
	} else if places > 0 {
		text = append(text, '.')
	}
	for range places {
		text = append(text, '0')
	}
	return h.NewText(text)
}
