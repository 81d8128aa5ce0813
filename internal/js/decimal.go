package js

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dop251/goja"

	"github.com/weir-stream/weir/internal/js/moment"
	"github.com/weir-stream/weir/internal/record"
)

// A DecimalValue is what a Decimal exports. It never changes.
type DecimalValue struct {
	moment.NoProperties
	record.Number
}

// WriteJSON implements Writable.
func (d *DecimalValue) WriteJSON(w *Writer) { w.Buffer = d.Append(w.Buffer) }

// NewDecimal returns a Decimal.
func (rt *Runtime) NewDecimal(n record.Number) *goja.Object {
	n, err := n.Limited()
	if err != nil {
		rt.Throw("a Decimal cannot have over %d digits; round it", record.MaxDigits)
	}
	object := rt.VM.NewDynamicObject(&DecimalValue{Number: n})
	Must(object.SetPrototype(rt.decimals))
	return object
}

// Number reads a Decimal, a number, a BigInt or numeric text.
func (rt *Runtime) Number(v goja.Value) record.Number {
	if object, ok := v.(*goja.Object); ok {
		if object.ExportType() != decimalType {
			rt.Throw("%s is not a number", rt.Noun(v))
		}
		return object.Export().(*DecimalValue).Number
	}
	rt.checkText(v)
	text := cmp.Or(string(rt.Long(v)), v.String())
	n, err := record.ParseNumber([]byte(strings.TrimSpace(text)))
	if err != nil {
		rt.Throw("%.60q %v", text, err)
	}
	return n
}

func (rt *Runtime) addDecimal() {
	constructor := rt.VM.ToValue(func(call goja.ConstructorCall) *goja.Object {
		return rt.NewDecimal(rt.Number(call.Argument(0)))
	}).(*goja.Object)
	rt.decimals = constructor.Get("prototype").(*goja.Object)
	methods := Methods{}
	add := func(names string, method func(record.Number, goja.FunctionCall) goja.Value) {
		for name := range strings.FieldsSeq(names) {
			methods[name] = func(call goja.FunctionCall) goja.Value { return method(rt.Number(call.This), call) }
		}
	}
	for names, operate := range map[string]func(a, b record.Number) record.Number{
		"plus add": record.Number.Add, "minus sub": record.Number.Sub, "times mul": record.Number.Mul,
		"div dividedBy": func(a, b record.Number) record.Number { return a.Quo(rt.divisor(b)) },
		"mod":           func(a, b record.Number) record.Number { return a.Rem(rt.divisor(b)) },
	} {
		add(names, func(n record.Number, call goja.FunctionCall) goja.Value {
			return rt.NewDecimal(operate(n, rt.Number(call.Argument(0))))
		})
	}
	for name, orders := range map[string][]int{"eq equals": {0}, "lt": {-1}, "lte": {-1, 0}, "gt": {1}, "gte": {0, 1}} {
		add(name, func(n record.Number, call goja.FunctionCall) goja.Value {
			return Primitive(slices.Contains(orders, n.Cmp(rt.Number(call.Argument(0)))))
		})
	}
	for names, convert := range map[string]func(record.Number) any{
		"neg":             func(n record.Number) any { return rt.NewDecimal(n.Neg()) },
		"abs":             func(n record.Number) any { return rt.NewDecimal(n.Abs()) },
		"isZero":          func(n record.Number) any { return n.Sign() == 0 },
		"toNumber":        func(n record.Number) any { return n.Float64() },
		"toString toJSON": func(n record.Number) any { return n.String() },
	} {
		add(names, func(n record.Number, _ goja.FunctionCall) goja.Value { return rt.VM.ToValue(convert(n)) })
	}
	add("cmp", func(n record.Number, call goja.FunctionCall) goja.Value {
		return Primitive(n.Cmp(rt.Number(call.Argument(0))))
	})
	add("round", func(n record.Number, call goja.FunctionCall) goja.Value { return rt.NewDecimal(rt.round(n, call)) })
	add("toFixed", rt.toFixed)
	add("valueOf", func(record.Number, goja.FunctionCall) goja.Value {
		rt.Throw("operators would make a Decimal inexact; use plus, minus, times, div, cmp, toNumber or toString")
		return nil
	})
	rt.AddMethods(rt.decimals, methods)
	Must(rt.VM.Set("Decimal", constructor))
}

func (rt *Runtime) divisor(n record.Number) record.Number {
	if n.Sign() == 0 {
		rt.Throw("division by zero")
	}
	return n
}

func (rt *Runtime) round(n record.Number, call goja.FunctionCall) record.Number {
	places, mode := call.Argument(0), record.Rounding(call.Argument(1).String())
	whole := places.ToInteger()
	if float64(whole) != places.ToFloat() || max(whole, -whole) > record.MaxDigits || !slices.Contains(record.Roundings, mode) {
		rt.Throw("rounding takes a number of places and a mode, as in (2, 'half_even'); the modes are %v", record.Roundings)
	}
	return n.Round(int32(whole), mode)
}

func (rt *Runtime) toFixed(n record.Number, call goja.FunctionCall) goja.Value {
	whole, fraction, _ := strings.Cut(rt.round(n, call).String(), ".")
	if places := int(call.Argument(0).ToInteger()); places > 0 {
		whole += "." + fraction + strings.Repeat("0", places-len(fraction))
	}
	return Primitive(whole)
}
