// Package library is JavaScript's standard library, and Weir's additions to it, for compiled code.
//
// Only the usual cases are written here. For the others a function borrows goja's
// own, or bails out, so a result is always the one that goja gives. Decimal,
// structuredClone and the methods of a stored Map or Set serve goja as well.
package library

import (
	"maps"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/weir-stream/weir/internal/js/value"
)

// Globals returns the global names that compiled code may use.
var Globals = sync.OnceValue(func() map[string]value.Value {
	globals := map[string]value.Value{
		"undefined": value.Undefined(), "NaN": value.NaN(), "Infinity": value.Number(math.Inf(1)),
		"Array": newArray(), "Date": newDate(), "JSON": newJSON(), "Math": newMath(), "Number": newNumber(), "Object": newObject(),
		"String": newString(), "Map": newCollection(value.KindMap), "Set": newCollection(value.KindSet),
		"Decimal": newDecimal(), "BigInt": borrowed("BigInt").Value(),
	}
	maps.Copy(globals, value.Methods{
		"Boolean": func(_ *value.Heap, _ value.Value, args value.Args) value.Value {
			return value.Bool(args.At(0).Truthy())
		},
		"structuredClone": func(h *value.Heap, _ value.Value, args value.Args) value.Value { return h.Clone(args.At(0)) },
		"parseInt":        parseInt, "parseFloat": parseFloat,
		"isNaN": convertingTest(math.IsNaN), "isFinite": convertingTest(isFinite),
	}.Members())
	for name := range strings.FieldsSeq("encodeURI encodeURIComponent decodeURI decodeURIComponent") {
		// Given to map, it is also passed the array, which cannot be lent.
		globals[name] = value.Native(func(h *value.Heap, _ value.Value, args value.Args) value.Value {
			return h.Borrow(name, value.Undefined(), h.ToText(args.At(0)))
		}).Value()
	}
	for name, class := range errorClasses() {
		globals[name] = class.Value()
	}
	return globals
})

// Classes has, by kind, what values inherit.
type Classes [value.Kinds]value.Class

// Standard returns the classes other than moment's.
var Standard = sync.OnceValue(func() Classes {
	return Classes{
		value.KindBool:     {Methods: value.Methods{"toString": toString}},
		value.KindNumber:   {Methods: numberMethods()},
		value.KindText:     {Methods: textMethods()},
		value.KindBigInt:   {Methods: value.Methods{"toString": borrowed("BigInt.prototype.toString")}},
		value.KindDecimal:  {Methods: decimalMethods()},
		value.KindPlain:    {Methods: value.Methods{"hasOwnProperty": hasOwnProperty}},
		value.KindArray:    {Methods: arrayMethods()},
		value.KindHoles:    {Methods: holesMethods()},
		value.KindMap:      {Methods: mapMethods()},
		value.KindSet:      {Methods: setMethods()},
		value.KindIterator: {Methods: value.Methods{"next": next}},
		value.KindDate:     {Methods: dateMethods()},
		value.KindPattern:  {Methods: value.Methods{"test": test, "exec": exec}},
		value.KindFunction: {Methods: value.Methods{"call": call, "apply": apply, "bind": bind}},
		value.KindBuiltin:  {Methods: value.Methods{"call": call, "apply": apply, "bind": bind, "hasOwnProperty": hasOwnProperty}},
	}
})

// borrowed returns one of goja's own functions.
func borrowed(function string) value.Native {
	return func(h *value.Heap, this value.Value, args value.Args) value.Value {
		return h.Borrow(function, this, args...)
	}
}

// addBorrowed adds the functions of one of goja's objects.
func addBorrowed(methods value.Methods, owner, names string) {
	for name := range strings.FieldsSeq(names) {
		methods[name] = borrowed(owner + "." + name)
	}
}

// orBorrowed returns a function that borrows goja's wherever usual returns nothing.
//
//go:noinline
func orBorrowed(function string, usual value.Native) value.Native {
	return func(h *value.Heap, this value.Value, args value.Args) value.Value {
		if result := usual(h, this, args); !result.IsNothing() {
			return result
		}
		return h.Borrow(function, this, args...)
	}
}

// Bail is the function that leaves each call of it to goja.
func Bail(h *value.Heap, _ value.Value, _ value.Args) value.Value {
	h.Bail()
	return value.Value{}
}

func toString(h *value.Heap, this value.Value, _ value.Args) value.Value { return h.ToText(this) }

func call(h *value.Heap, f value.Value, args value.Args) value.Value {
	return h.Call(f, args.At(0), args.From(1))
}

func apply(h *value.Heap, f value.Value, args value.Args) value.Value {
	if args.At(1).Kind() != value.KindArray {
		h.Bail()
	}
	return h.Call(f, args.At(0), h.NewArray(args[1].Object().Slots()...).Object().Slots())
}

func bind(h *value.Heap, f value.Value, args value.Args) value.Value {
	if !f.IsCallable() {
		h.Bail()
	}
	this, bound := args.At(0), slices.Clone(args.From(1))
	return value.Native(func(h *value.Heap, _ value.Value, rest value.Args) value.Value {
		passed := h.Values(len(bound) + len(rest))
		copy(passed[copy(passed, bound):], rest)
		return h.Call(f, this, passed)
	}).Value()
}

// position reads an index that counts from the end if it is negative, and keeps it within a length.
func position(h *value.Heap, v value.Value, otherwise, length int) int {
	if v.Kind() == value.KindUndefined {
		return otherwise
	}
	i := h.Integer(v)
	if i < 0 {
		return max(length+i, 0)
	}
	return min(i, length)
}
