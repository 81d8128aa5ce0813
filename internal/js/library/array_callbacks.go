package library

import (
	"cmp"
	"slices"

	"github.com/weir-stream/weir/internal/js/value"
)

// A walk calls a script's function for the items of an array.
type walk struct {
	h       *value.Heap
	array   *value.Object
	f, this value.Value
	// compiled is f, if it can be run directly.
	compiled *value.Function
	// passed ends with the item, its index and the array, to which last points.
	passed value.Args
	last   *[3]value.Value
	length int
}

// start leaves room for some arguments before the item.
func (w *walk) start(h *value.Heap, array, f, this value.Value, before int) {
	if f.Kind() == value.KindFunction && !f.Function().Code.Async {
		w.compiled = f.Function()
	} else if !f.IsCallable() {
		h.Bail()
	}
	w.h, w.array, w.f, w.this, w.passed, w.length = h, array.Object(), f, this, h.Values(before+3), len(array.Object().Slots())
	w.last = (*[3]value.Value)(w.passed[before:])
	w.last[2] = array
}

// allowPrompt lets the walk call a prompt async function, whose throw would reject a promise and so needs bailOnThrow.
func (w *walk) allowPrompt() bool {
	isPrompt := w.f.Kind() == value.KindFunction && w.f.Function().Code.Prompt
	if isPrompt {
		w.compiled = w.f.Function()
	}
	return isPrompt
}

// call returns what the function gives for an item.
func (w *walk) call(i int) value.Value {
	items := w.array.Slots()
	if uint(i) >= uint(len(items)) {
		panic(value.Bailout{}) // the function has shortened the array
	}
	w.last[0], w.last[1] = items[i], value.Int(i)
	if f := w.compiled; f != nil {
		return f.Code.Run(f, w.this, w.passed)
	}
	return w.h.Call(w.f, w.this, w.passed)
}

// item returns that of the latest call.
func (w *walk) item() value.Value { return w.last[0] }

// index returns the nth index, from one end or the other.
func (w *walk) index(n int, backward bool) int {
	if backward {
		return w.length - 1 - n
	}
	return n
}

func callbackMethods() value.Methods {
	item := func(item value.Value, _ int) value.Value { return item }
	place := func(_ value.Value, i int) value.Value { return value.Int(i) }
	return value.Methods{
		"forEach": forEach, "map": mapItems, "flatMap": flatMap, "filter": filter,
		"find": finding(true, false, item), "findIndex": finding(true, false, place),
		"findLast": finding(true, true, item), "findLastIndex": finding(true, true, place),
		"some":   finding(true, false, func(_ value.Value, i int) value.Value { return value.Bool(i >= 0) }),
		"every":  finding(false, false, func(_ value.Value, i int) value.Value { return value.Bool(i < 0) }),
		"reduce": reducing(false), "reduceRight": reducing(true),
	}
}

func forEach(h *value.Heap, this value.Value, args value.Args) value.Value {
	var w walk
	w.start(h, this, args.At(0), args.At(1), 0)
	if w.allowPrompt() {
		defer bailOnThrow()
	}
	for i := range w.length {
		w.call(i)
	}
	return value.Undefined()
}

func mapItems(h *value.Heap, this value.Value, args value.Args) value.Value {
	var w walk
	w.start(h, this, args.At(0), args.At(1), 0)
	return w.results()
}

// MapAwaited is an array's map, where all of the results are awaited at once.
func MapAwaited(h *value.Heap, this value.Value, args value.Args) value.Value {
	var w walk
	w.start(h, this, args.At(0), args.At(1), 0)
	if w.allowPrompt() {
		defer bailOnThrow()
	}
	return w.results()
}

func (w *walk) results() value.Value {
	list := w.h.NewFull(value.KindArray, w.length)
	for i := range list.Slots() {
		list.Slots()[i] = w.call(i)
	}
	return list.Value()
}

func flatMap(h *value.Heap, this value.Value, args value.Args) value.Value {
	var w walk
	w.start(h, this, args.At(0), args.At(1), 0)
	list := h.New(value.KindArray, w.length)
	for i := range w.length {
		appendFlat(h, list, w.call(i), 1)
	}
	return list.Value()
}

func filter(h *value.Heap, this value.Value, args value.Args) value.Value {
	var w walk
	w.start(h, this, args.At(0), args.At(1), 0)
	list := h.New(value.KindArray, w.length)
	for i := range w.length {
		if w.call(i).Truthy() {
			h.Append(list, w.item())
		}
	}
	return list.Value()
}

// finding gives answer the first item whose result is as sought, or else undefined and -1.
//
//go:noinline
func finding(sought, backward bool, answer func(item value.Value, i int) value.Value) value.Native {
	return func(h *value.Heap, this value.Value, args value.Args) value.Value {
		var w walk
		w.start(h, this, args.At(0), args.At(1), 0)
		for n := range w.length {
			i := w.index(n, backward)
			if w.call(i).Truthy() == sought {
				return answer(w.item(), i)
			}
		}
		return answer(value.Undefined(), -1)
	}
}

//go:noinline
func reducing(backward bool) value.Native {
	return func(h *value.Heap, this value.Value, args value.Args) value.Value {
		var w walk
		w.start(h, this, args.At(0), value.Undefined(), 1)
		total, first := args.At(1), 0
		if len(args) < 2 {
			if w.length == 0 {
				h.Bail()
			}
			total, first = w.array.Slots()[w.index(0, backward)], 1
		}
		for n := first; n < w.length; n++ {
			w.passed[0] = total
			total = w.call(w.index(n, backward))
		}
		return total
	}
}

func sortItems(h *value.Heap, this value.Value, args value.Args) value.Value {
	compare, array := args.At(0), this.Object()
	if compare.Kind() != value.KindUndefined && !compare.IsCallable() {
		h.Bail()
	}
	sorted := h.NewArray(array.Slots()...).Object().Slots()
	if compare.Kind() == value.KindFunction && compare.Function().Code.Subtracts != 0 && !slices.ContainsFunc(sorted, isNotFinite) {
		sortNumbers(h, sorted, compare.Function().Code.Subtracts)
	} else {
		sortBy(h, sorted, compare)
	}
	if len(array.Slots()) != len(sorted) {
		h.Bail()
	}
	for i, item := range sorted {
		h.Set(array, i, item)
	}
	return this
}

func isNotFinite(v value.Value) bool { return !v.IsNumber() || !isFinite(v.Float()) }

// sortNumbers is stable, as 0 and -0 differ, and so may the digits of long numbers. direction is 1 or -1.
func sortNumbers(h *value.Heap, items []value.Value, direction float64) {
	const mostInserted = 64
	h.Spend(len(items))
	if len(items) > mostInserted {
		slices.SortStableFunc(items, func(a, b value.Value) int { return cmp.Compare(direction*a.Float(), direction*b.Float()) })
		return
	}
	for i, item := range items {
		for rank := direction * item.Float(); i > 0 && rank < direction*items[i-1].Float(); i-- {
			items[i] = items[i-1]
		}
		items[i] = item
	}
}

// bailOnThrow is deferred where a throw would leave goja's array half sorted, or would only reject a promise.
func bailOnThrow() {
	switch failure := recover().(type) {
	case nil:
	case value.Bailout:
		panic(value.Bailout{ChangesConstant: failure.ChangesConstant})
	default:
		panic(failure)
	}
}

// sortBy makes the comparisons that goja does, in its order, so even an inconsistent function gives the same result.
func sortBy(h *value.Heap, items []value.Value, compare value.Value) {
	defer bailOnThrow()
	byText, passed := compare.Kind() == value.KindUndefined, h.Values(2)
	slices.SortStableFunc(items, func(a, b value.Value) int {
		switch {
		case a.Kind() == value.KindUndefined:
			return 1
		case b.Kind() == value.KindUndefined:
			return -1
		case byText:
			h.Spend(1)
			return CompareText(h, h.ToText(a), h.ToText(b))
		}
		passed[0], passed[1] = a, b
		if h.Float(h.Call(compare, value.Undefined(), passed)) < 0 {
			return -1
		}
		return 1
	})
}
