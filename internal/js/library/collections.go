package library

import "github.com/weir-stream/weir/internal/js/value"

// newCollection returns the constructor Map or Set.
func newCollection(kind value.Kind) value.Value {
	construct := func(h *value.Heap, _ value.Value, args value.Args) value.Value {
		o := h.New(kind, 4)
		if args.At(0).IsNullish() {
			return o.Value()
		}
		c := h.Iterate(args[0])
		for item := c.Next(h); !item.IsNothing(); item = c.Next(h) {
			if kind == value.KindSet {
				h.Enter(o, item)
			} else {
				key, v := pair(h, item)
				h.Set(o, h.Enter(o, key)+1, v)
			}
		}
		return o.Value()
	}
	class := &value.Builtin{Call: Bail, Construct: construct, Makes: kind}
	if kind == value.KindMap {
		class.Members = value.Methods{"groupBy": groupInMap}.Members()
	}
	return class.Value()
}

func groupInMap(h *value.Heap, _ value.Value, args value.Args) value.Value {
	groups := h.New(value.KindMap, 8)
	return group(h, groups, args, func(key value.Value) int { return h.Enter(groups, key) + 1 })
}

// group is groupBy. place finds a key's slot, which is undefined if the key is new.
func group(h *value.Heap, groups *value.Object, args value.Args, place func(key value.Value) int) value.Value {
	keyOf, c, passed := args.At(1), h.Iterate(args.At(0)), h.Values(2)
	if !keyOf.IsCallable() {
		h.Bail()
	}
	for i, item := 0, c.Next(h); !item.IsNothing(); i, item = i+1, c.Next(h) {
		passed[0], passed[1] = item, value.Int(i)
		position := place(h.Call(keyOf, value.Undefined(), passed))
		if groups.Slots()[position].IsNullish() {
			h.Set(groups, position, h.New(value.KindArray, 4).Value())
		}
		h.Append(groups.Slots()[position].Object(), item)
	}
	return groups.Value()
}

func pair(h *value.Heap, entry value.Value) (key, v value.Value) {
	if entry.Kind() != value.KindArray {
		h.Bail()
	}
	items := value.Args(entry.Object().Slots())
	return items.At(0), items.At(1)
}

func mapMethods() value.Methods {
	methods := collectionMethods(1)
	methods["get"] = func(h *value.Heap, this value.Value, args value.Args) value.Value {
		if i := h.FindKey(this.Object(), args.At(0)); i >= 0 {
			return this.Object().Slots()[i+1]
		}
		return value.Undefined()
	}
	methods["set"] = func(h *value.Heap, this value.Value, args value.Args) value.Value {
		h.Set(this.Object(), h.Enter(this.Object(), args.At(0))+1, args.At(1))
		return this
	}
	return methods
}

func setMethods() value.Methods {
	methods := collectionMethods(0)
	methods["add"] = func(h *value.Heap, this value.Value, args value.Args) value.Value {
		h.Enter(this.Object(), args.At(0))
		return this
	}
	return methods
}

// collectionMethods takes how far an entry's value is from its key.
func collectionMethods(valueAt int) value.Methods {
	eachEntry := func(h *value.Heap, o *value.Object, visit func(position int)) {
		for i := 0; i < len(o.Slots()); i += valueAt + 1 {
			h.Spend(1)
			if !o.Slots()[i].IsNothing() {
				visit(i)
			}
		}
	}
	return value.Methods{
		"has": func(h *value.Heap, this value.Value, args value.Args) value.Value {
			return value.Bool(h.FindKey(this.Object(), args.At(0)) >= 0)
		},
		"delete": func(h *value.Heap, this value.Value, args value.Args) value.Value {
			i := h.FindKey(this.Object(), args.At(0))
			if i >= 0 {
				h.Remove(this.Object(), i)
			}
			return value.Bool(i >= 0)
		},
		"clear": func(h *value.Heap, this value.Value, _ value.Args) value.Value {
			eachEntry(h, this.Object(), func(i int) { h.Remove(this.Object(), i) })
			return value.Undefined()
		},
		"forEach": func(h *value.Heap, this value.Value, args value.Args) value.Value {
			if !args.At(0).IsCallable() {
				h.Throw("forEach takes a function")
			}
			o, passed := this.Object(), h.Values(3)
			eachEntry(h, o, func(i int) {
				passed[0], passed[1], passed[2] = o.Slots()[i+valueAt], o.Slots()[i], this
				h.Call(args[0], args.At(1), passed)
			})
			return value.Undefined()
		},
		"keys": iterator(value.Keys), "values": iterator(value.Values), "entries": iterator(value.Entries),
	}
}

func iterator(yield value.Yield) value.Native {
	return func(h *value.Heap, this value.Value, _ value.Args) value.Value { return h.NewIterator(this, yield) }
}

func next(h *value.Heap, this value.Value, _ value.Args) value.Value {
	c := h.Iterate(this)
	item, result := c.Next(h), h.NewPlain(2)
	h.Define(result, "value", item.OrUndefined(), value.FromScript)
	h.Define(result, "done", value.Bool(item.IsNothing()), value.FromScript)
	return result.Value()
}
