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
	// passed ends with the item, its index and the array.
	passed value.Args
	length int
}

// newWalk leaves room for some arguments before the item.
func newWalk(h *value.Heap, array value.Value, f, this value.Value, before int) walk {
	if !f.IsCallable() {
		h.Bail()
	}
	w := walk{h, array.Object(), f, this, h.Values(before + 3), len(array.Object().Slots())}
	w.passed[before+2] = array
	return w
}

// call returns an item, and what the function gives for it.
func (w *walk) call(i int) (item, result value.Value) {
	items := w.array.Slots()
	if i >= len(items) {
		w.h.Bail() // the function has shortened the array
	}
	item = items[i]
	w.passed[len(w.passed)-3], w.passed[len(w.passed)-2] = item, value.Int(i)
	return item, w.h.Call(w.f, w.this, w.passed)
}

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
		"forEach": func(h *value.Heap, this value.Value, args value.Args) value.Value {
			w := newWalk(h, this, args.At(0), args.At(1), 0)
			for i := range w.length {
				w.call(i)
			}
			return value.Undefined()
		},
		"map":     collecting(func(h *value.Heap, list *value.Object, _, result value.Value) { h.Append(list, result) }),
		"flatMap": collecting(func(h *value.Heap, list *value.Object, _, result value.Value) { appendFlat(h, list, result, 1) }),
		"filter": collecting(func(h *value.Heap, list *value.Object, item, result value.Value) {
			if result.Truthy() {
				h.Append(list, item)
			}
		}),
		"find": finding(true, false, item), "findIndex": finding(true, false, place),
		"findLast": finding(true, true, item), "findLastIndex": finding(true, true, place),
		"some":   finding(true, false, func(_ value.Value, i int) value.Value { return value.Bool(i >= 0) }),
		"every":  finding(false, false, func(_ value.Value, i int) value.Value { return value.Bool(i < 0) }),
		"reduce": reducing(false), "reduceRight": reducing(true),
	}
}

func collecting(collect func(h *value.Heap, list *value.Object, item, result value.Value)) value.Native {
	return func(h *value.Heap, this value.Value, args value.Args) value.Value {
		w := newWalk(h, this, args.At(0), args.At(1), 0)
		list := h.New(value.KindArray, w.length)
		for i := range w.length {
			item, result := w.call(i)
			collect(h, list, item, result)
		}
		return list.Value()
	}
}

// finding gives answer the first item whose result is as sought, or else undefined and -1.
func finding(sought, backward bool, answer func(item value.Value, i int) value.Value) value.Native {
	return func(h *value.Heap, this value.Value, args value.Args) value.Value {
		w := newWalk(h, this, args.At(0), args.At(1), 0)
		for n := range w.length {
			i := w.index(n, backward)
			if item, result := w.call(i); result.Truthy() == sought {
				return answer(item, i)
			}
		}
		return answer(value.Undefined(), -1)
	}
}

func reducing(backward bool) value.Native {
	return func(h *value.Heap, this value.Value, args value.Args) value.Value {
		w := newWalk(h, this, args.At(0), value.Undefined(), 1)
		total, first := args.At(1), 0
		if len(args) < 2 {
			if w.length == 0 {
				h.Bail()
			}
			total, first = w.array.Slots()[w.index(0, backward)], 1
		}
		for n := first; n < w.length; n++ {
			w.passed[0] = total
			_, total = w.call(w.index(n, backward))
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

// bailOnThrow is deferred, since a throw leaves goja's array half sorted.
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
