package library

import (
	"math"

	"github.com/weir-stream/weir/internal/js/value"
)

func newObject() value.Value {
	members := value.Methods{
		"keys":    func(h *value.Heap, _ value.Value, args value.Args) value.Value { return Keys(h, args.At(0)).Value() },
		"values":  listing(func(_ *value.Heap, o *value.Object, i int) value.Value { return o.Slots()[i] }),
		"entries": listing(func(h *value.Heap, o *value.Object, i int) value.Value { return h.NewArray(o.Key(i), o.Slots()[i]) }),
		"hasOwn": func(h *value.Heap, _ value.Value, args value.Args) value.Value {
			return hasOwnProperty(h, args.At(0), args.From(1))
		},
		"is": is, "assign": assign, "fromEntries": fromEntries, "freeze": freeze, "create": create, "groupBy": groupInObject,
	}.Members()
	members["prototype"] = (&value.Builtin{Members: value.Methods{"hasOwnProperty": hasOwnProperty}.Members()}).Value()
	return (&value.Builtin{Call: Bail, Makes: value.KindPlain, Members: members}).Value()
}

func listing(item func(h *value.Heap, o *value.Object, position int) value.Value) value.Native {
	return func(h *value.Heap, _ value.Value, args value.Args) value.Value {
		if args.At(0).IsNullish() {
			h.Bail()
		}
		list := h.New(value.KindArray, 8)
		EachMember(h, args[0], func(o *value.Object, i int) { h.Append(list, item(h, o, i)) })
		return list.Value()
	}
}

func hasOwnProperty(h *value.Heap, this value.Value, args value.Args) value.Value {
	return value.Bool(HasOwn(h, this, h.String(args.At(0))))
}

func is(_ *value.Heap, _ value.Value, args value.Args) value.Value {
	a, b := args.At(0), args.At(1)
	return value.Bool(a.SameKey(b) && (!a.IsNumber() || a.Float() != 0 || math.Signbit(a.Float()) == math.Signbit(b.Float())))
}

func assign(h *value.Heap, _ value.Value, args value.Args) value.Value {
	target := args.At(0)
	if target.IsPrimitive() {
		h.Bail()
	}
	for _, source := range args.From(1) {
		EachMember(h, source, func(o *value.Object, i int) { Set(h, target, o.Name(i), o.Slots()[i], value.FromData) })
	}
	return target
}

func fromEntries(h *value.Heap, _ value.Value, args value.Args) value.Value {
	o, c := h.NewPlain(4), h.Iterate(args.At(0))
	for entry := c.Next(h); !entry.IsNothing(); entry = c.Next(h) {
		key, v := pair(h, entry)
		h.Define(o, h.String(key), v, value.FromData)
	}
	return o.Value()
}

func freeze(h *value.Heap, _ value.Value, args value.Args) value.Value {
	v := args.At(0)
	if v.Kind() == value.KindPlain || v.Kind() == value.KindArray {
		h.Freeze(v.Object())
	} else if !v.IsPrimitive() {
		h.Bail()
	}
	return v
}

func create(h *value.Heap, _ value.Value, args value.Args) value.Value {
	if len(args) != 1 || args[0].Kind() != value.KindNull {
		h.Bail()
	}
	o := h.NewPlain(4)
	o.Bare = true
	return o.Value()
}

func groupInObject(h *value.Heap, _ value.Value, args value.Args) value.Value {
	groups := h.NewPlain(8)
	groups.Bare = true
	return group(h, groups, args, func(key value.Value) int {
		name := h.String(key)
		if position := groups.Find(name); position >= 0 {
			return position
		}
		h.Add(groups, name, value.Undefined(), value.FromData)
		return len(groups.Slots()) - 1
	})
}
