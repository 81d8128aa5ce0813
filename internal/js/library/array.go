package library

import (
	"maps"
	"slices"

	"github.com/weir-stream/weir/internal/js/value"
)

// mostItems is less than any of goja's limits on an array, and more than a call is likely to use.
const mostItems = 1 << 20

func newArray() value.Value {
	construct := func(h *value.Heap, _ value.Value, args value.Args) value.Value {
		if len(args) != 1 || !args[0].IsNumber() {
			return h.NewArray(args...)
		}
		return holes(h, args[0])
	}
	return (&value.Builtin{Call: construct, Construct: construct, Makes: value.KindArray, Members: value.Methods{
		"isArray": func(_ *value.Heap, _ value.Value, args value.Args) value.Value {
			return value.Bool(args.At(0).Kind() == value.KindArray || args.At(0).Kind() == value.KindHoles)
		},
		"of":   func(h *value.Heap, _ value.Value, args value.Args) value.Value { return h.NewArray(args...) },
		"from": arrayFrom,
	}.Members()}).Value()
}

func holes(h *value.Heap, count value.Value) value.Value {
	length, ok := index(count)
	if !ok || length > mostItems {
		h.Bail()
	}
	slots := h.Values(length)
	clear(slots)
	return h.NewWith(value.KindHoles, slots).Value()
}

// holesMethods are those of what Array(n) makes. Most need its holes to have been filled.
func holesMethods() value.Methods {
	methods := value.Methods{}
	for name, method := range arrayMethods() {
		methods[name] = func(h *value.Heap, this value.Value, args value.Args) value.Value {
			this = this.Filled()
			if this.Kind() == value.KindHoles && name != "fill" && name != "keys" && name != "join" {
				h.Bail()
			}
			return method(h, this, args).Filled()
		}
	}
	return methods
}

func arrayFrom(h *value.Heap, _ value.Value, args value.Args) value.Value {
	source, convert := args.At(0), args.At(1)
	if source.Kind() == value.KindPlain && source.Object().Count() == 1 {
		source = holes(h, source.Object().Get("length"))
	}
	converts := convert.Kind() != value.KindUndefined
	if converts && !convert.IsCallable() {
		h.Bail()
	}
	list, c, passed := h.New(value.KindArray, 8), h.Iterate(source), h.Values(2)
	for item := c.Next(h); !item.IsNothing(); item = c.Next(h) {
		if converts {
			passed[0], passed[1] = item, value.Int(len(list.Slots()))
			item = h.Call(convert, args.At(2), passed)
		}
		h.Append(list, item)
	}
	return list.Value()
}

func arrayMethods() value.Methods {
	methods := value.Methods{
		"push": func(h *value.Heap, this value.Value, args value.Args) value.Value {
			for _, item := range args {
				push(h, this.Object(), item)
			}
			return value.Int(len(this.Object().Slots()))
		},
		"unshift": func(h *value.Heap, this value.Value, args value.Args) value.Value {
			replace(h, this.Object(), 0, 0, args)
			return value.Int(len(this.Object().Slots()))
		},
		"pop": func(h *value.Heap, this value.Value, _ value.Args) value.Value {
			return take(h, this, len(this.Object().Slots())-1)
		},
		"shift": func(h *value.Heap, this value.Value, _ value.Args) value.Value { return take(h, this, 0) },
		"at": func(h *value.Heap, this value.Value, args value.Args) value.Value {
			items, i := this.Object().Slots(), h.Integer(args.At(0))
			if i < 0 {
				i += len(items)
			}
			return GetKey(h, this, value.Int(i))
		},
		"slice": func(h *value.Heap, this value.Value, args value.Args) value.Value {
			items := this.Object().Slots()
			from, to := position(h, args.At(0), 0, len(items)), position(h, args.At(1), len(items), len(items))
			return h.NewArray(items[from:max(from, to)]...)
		},
		"indexOf": func(h *value.Heap, this value.Value, args value.Args) value.Value {
			return value.Int(search(h, this, args, value.Value.Equals))
		},
		"includes": func(h *value.Heap, this value.Value, args value.Args) value.Value {
			return value.Bool(search(h, this, args, value.Value.SameKey) >= 0)
		},
		"lastIndexOf": lastIndexOf, "splice": splice, "concat": concat, "join": join, "toString": toString, "fill": fill, "flat": flat,
		"reverse": reverse, "toReversed": onCopy(reverse), "sort": sortItems, "toSorted": onCopy(sortItems),
		"toSpliced": onCopy(spliced), "with": onCopy(with),
		"keys": iterator(value.Keys), "values": iterator(value.Values), "entries": iterator(value.Entries),
	}
	maps.Copy(methods, callbackMethods())
	return methods
}

func push(h *value.Heap, array *value.Object, item value.Value) {
	if len(array.Slots()) >= mostItems {
		h.Bail()
	}
	h.Append(array, item)
}

// replace puts items in place of some of an array's, and moves the rest.
func replace(h *value.Heap, array *value.Object, from, count int, items []value.Value) {
	length, growth := len(array.Slots()), len(items)-count
	h.Spend(length - from)
	for range growth {
		push(h, array, value.Undefined())
	}
	for i := length - 1; growth > 0 && i >= from+count; i-- {
		h.Set(array, i+growth, array.Slots()[i])
	}
	for i := from + count; growth < 0 && i < length; i++ {
		h.Set(array, i+growth, array.Slots()[i])
	}
	for i, item := range items {
		h.Set(array, from+i, item)
	}
	h.Truncate(array, length+growth)
}

func take(h *value.Heap, array value.Value, i int) value.Value {
	if len(array.Object().Slots()) == 0 {
		return value.Undefined()
	}
	item := array.Object().Slots()[i]
	replace(h, array.Object(), i, 1, nil)
	return item
}

func splice(h *value.Heap, this value.Value, args value.Args) value.Value {
	items := this.Object().Slots()
	from, count := position(h, args.At(0), 0, len(items)), h.Integer(args.At(1))
	if len(args) == 1 {
		count = len(items)
	}
	count = max(min(count, len(items)-from), 0)
	removed := h.NewArray(items[from : from+count]...)
	replace(h, this.Object(), from, count, args.From(2))
	return removed
}

func spliced(h *value.Heap, this value.Value, args value.Args) value.Value {
	splice(h, this, args)
	return this
}

func with(h *value.Heap, this value.Value, args value.Args) value.Value {
	length, i := len(this.Object().Slots()), h.Integer(args.At(0))
	if i < 0 {
		i += length
	}
	if i < 0 || i >= length {
		h.Bail()
	}
	h.Set(this.Object(), i, args.At(1))
	return this
}

func search(h *value.Heap, array value.Value, args value.Args, same func(a, b value.Value) bool) int {
	items, sought := array.Object().Slots(), args.At(0)
	h.Spend(len(items))
	for i := position(h, args.At(1), 0, len(items)); i < len(items); i++ {
		if same(items[i], sought) {
			return i
		}
	}
	return -1
}

func lastIndexOf(h *value.Heap, this value.Value, args value.Args) value.Value {
	if len(args) != 1 {
		h.Bail()
	}
	h.Spend(len(this.Object().Slots()))
	for i, item := range slices.Backward(this.Object().Slots()) {
		if item.Equals(args[0]) {
			return value.Int(i)
		}
	}
	return value.Int(-1)
}

func concat(h *value.Heap, this value.Value, args value.Args) value.Value {
	joined := h.NewArray(this.Object().Slots()...)
	for _, arg := range args {
		appendFlat(h, joined.Object(), arg, 1)
	}
	return joined
}

func flat(h *value.Heap, this value.Value, args value.Args) value.Value {
	depth := 1
	if args.At(0).Kind() != value.KindUndefined {
		depth = max(h.Integer(args[0]), 0)
	}
	list := h.New(value.KindArray, len(this.Object().Slots()))
	appendFlat(h, list, this, depth+1)
	return list.Value()
}

// appendFlat appends an item or, down to a depth, the items in it.
func appendFlat(h *value.Heap, list *value.Object, item value.Value, depth int) {
	const deepest = 100
	var add func(item value.Value, level int)
	add = func(item value.Value, level int) {
		h.Spend(1)
		switch item = item.Filled(); {
		case item.Kind() == value.KindHoles || level > deepest:
			h.Bail()
		case item.Kind() != value.KindArray || level == depth:
			h.Append(list, item)
		default:
			for _, inner := range item.Object().Slots() {
				add(inner, level+1)
			}
		}
	}
	add(item, 0)
}

func join(h *value.Heap, this value.Value, args value.Args) value.Value {
	separator := ","
	if args.At(0).Kind() != value.KindUndefined {
		separator = h.String(args[0])
	}
	return h.NewText(h.AppendJoined(h.Buffer(), this.Object(), separator))
}

func fill(h *value.Heap, this value.Value, args value.Args) value.Value {
	length := len(this.Object().Slots())
	h.Spend(length)
	for i, to := position(h, args.At(1), 0, length), position(h, args.At(2), length, length); i < to; i++ {
		h.Set(this.Object(), i, args.At(0))
	}
	return this
}

func reverse(h *value.Heap, this value.Value, _ value.Args) value.Value {
	o := this.Object()
	h.Spend(len(o.Slots()))
	for i, j := 0, len(o.Slots())-1; i < j; i, j = i+1, j-1 {
		first, last := o.Slots()[i], o.Slots()[j]
		h.Set(o, i, last)
		h.Set(o, j, first)
	}
	return this
}

func onCopy(method value.Native) value.Native {
	return func(h *value.Heap, this value.Value, args value.Args) value.Value {
		return method(h, h.NewArray(this.Object().Slots()...), args)
	}
}
