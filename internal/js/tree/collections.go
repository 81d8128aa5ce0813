package tree

import (
	"github.com/dop251/goja"

	"github.com/weir-stream/weir/internal/js"
	"github.com/weir-stream/weir/internal/js/moment"
)

// A collectionView is a Map or a Set, whose prototype has the methods.
type collectionView struct {
	moment.NoProperties
	*view
}

// width is the number of places for each entry.
func (n *node) width() int {
	if n.class == js.Map {
		return 2
	}
	return 1
}

func (c *collectionView) find(key goja.Value) int {
	n := c.container()
	if name := lookupName(key); name != "" {
		return n.find(name)
	}
	for i := 0; i < len(n.places); i += n.width() {
		if v := &n.places[i]; v.value == key || v.node != nil && v.node.view != nil && v.node.view.object == key {
			return i
		}
	}
	return -1
}

// entry returns the position of a key's entry, adding it if it is new.
func (c *collectionView) entry(key goja.Value) int {
	c.writable()
	i := c.find(key)
	if i < 0 {
		i = c.node.add(lookupName(key), Value{})
		if c.set(i, key); c.node.class == js.Map {
			c.node.add("", Value{})
		}
	}
	return i
}

func (c *collectionView) removeEntry(position int) {
	for i := range c.writable().width() {
		c.remove(position + i)
	}
}

// next returns the first entry at or after a position, or -1.
func (c *collectionView) next(position int) int {
	for n := c.container(); position < len(n.places); position += n.width() {
		if !n.places[position].IsZero() {
			return position
		}
	}
	return -1
}

func (c *collectionView) valueAt(position int) goja.Value {
	return c.get(position + c.node.width() - 1)
}

// A cursor is an iterator's state. Like the real ones, it sees changes made meanwhile.
type cursor struct {
	moment.NoProperties
	of       *collectionView
	position int
	yield    func(c *collectionView, position int) goja.Value
}

func (e *Editor) addCollections() {
	rt := e.rt
	e.iterators = rt.VM.CreateObject(rt.VM.Get("Iterator").(*goja.Object).Get("prototype").(*goja.Object))
	rt.AddMethods(e.iterators, js.Methods{"next": e.advance})
	for _, class := range []js.Class{js.Map, js.Set} {
		native := rt.NewCollection(class).Prototype()
		prototype, methods := rt.VM.CreateObject(native), e.collectionMethods(class)
		for _, name := range native.GetOwnPropertyNames() {
			if methods[name] == nil && name != "size" && name != "constructor" {
				methods[name] = e.onCopy(name)
			}
		}
		size := e.method(func(c *collectionView, _ goja.FunctionCall) any {
			return (len(c.container().places) - int(c.node.gaps)) / c.node.width()
		})
		iterate := methods["values"]
		if class == js.Map {
			iterate = methods["entries"]
		}
		js.Must(prototype.DefineAccessorProperty("size", rt.Func(size), nil, goja.FLAG_FALSE, goja.FLAG_FALSE))
		js.Must(prototype.DefineDataPropertySymbol(goja.SymIterator, rt.Func(iterate), goja.FLAG_FALSE, goja.FLAG_FALSE, goja.FLAG_FALSE))
		rt.AddMethods(prototype, methods)
		e.prototypes[class] = prototype
	}
}

// onCopy serves a method that only reads, such as union.
func (e *Editor) onCopy(name string) func(goja.FunctionCall) goja.Value {
	if name == "getOrInsert" || name == "getOrInsertComputed" {
		return func(goja.FunctionCall) goja.Value { e.rt.Throw("a Map in %s has no %s", e.name, name); return nil }
	}
	return e.method(func(c *collectionView, call goja.FunctionCall) any {
		return e.rt.Invoke(e.rt.Clone(c.object).(*goja.Object), name, call.Arguments...)
	})
}

func (e *Editor) method(f func(*collectionView, goja.FunctionCall) any) func(goja.FunctionCall) goja.Value {
	return func(call goja.FunctionCall) goja.Value {
		c, ok := call.This.Export().(*collectionView)
		if !ok {
			e.rt.Throw("expected a Map or a Set")
		}
		return e.rt.VM.ToValue(f(c, call))
	}
}

func (e *Editor) collectionMethods(class js.Class) js.Methods {
	methods := js.Methods{
		"has": e.method(func(c *collectionView, call goja.FunctionCall) any { return c.find(call.Argument(0)) >= 0 }),
		"delete": e.method(func(c *collectionView, call goja.FunctionCall) any {
			i := c.find(call.Argument(0))
			if i >= 0 {
				c.removeEntry(i)
			}
			return i >= 0
		}),
		"clear": e.method(func(c *collectionView, _ goja.FunctionCall) any {
			for i := c.next(0); i >= 0; i = c.next(i) {
				c.removeEntry(i)
			}
			return goja.Undefined()
		}),
		"forEach": e.method(func(c *collectionView, call goja.FunctionCall) any {
			visit, ok := goja.AssertFunction(call.Argument(0))
			if !ok {
				e.rt.Throw("forEach takes a function")
			}
			for i := c.next(0); i >= 0; i = c.next(i + c.node.width()) {
				_, err := visit(call.Argument(1), c.valueAt(i), c.get(i), call.This)
				js.Must(err)
			}
			return goja.Undefined()
		}),
		"keys":    e.iterate((*collectionView).get),
		"values":  e.iterate((*collectionView).valueAt),
		"entries": e.iterate(func(c *collectionView, i int) goja.Value { return e.rt.VM.NewArray(c.get(i), c.valueAt(i)) }),
	}
	if class == js.Set {
		methods["add"] = e.method(func(c *collectionView, call goja.FunctionCall) any {
			c.entry(call.Argument(0))
			return call.This
		})
		return methods
	}
	methods["get"] = e.method(func(c *collectionView, call goja.FunctionCall) any {
		if i := c.find(call.Argument(0)); i >= 0 {
			return c.valueAt(i)
		}
		return goja.Undefined()
	})
	methods["set"] = e.method(func(c *collectionView, call goja.FunctionCall) any {
		c.set(c.entry(call.Argument(0))+1, call.Argument(1))
		return call.This
	})
	return methods
}

func (e *Editor) iterate(yield func(*collectionView, int) goja.Value) func(goja.FunctionCall) goja.Value {
	return e.method(func(c *collectionView, _ goja.FunctionCall) any {
		iterator := e.rt.VM.NewDynamicObject(&cursor{of: c, yield: yield})
		js.Must(iterator.SetPrototype(e.iterators))
		return iterator
	})
}

func (e *Editor) advance(call goja.FunctionCall) goja.Value {
	c, ok := call.This.Export().(*cursor)
	if !ok {
		e.rt.Throw("expected an iterator")
	}
	value := goja.Undefined()
	if c.position >= 0 {
		c.position = c.of.next(c.position)
	}
	if c.position >= 0 {
		value = c.yield(c.of, c.position)
		c.position += c.of.node.width()
	}
	result := e.rt.VM.NewObject()
	e.rt.Define(result, "value", value)
	e.rt.Define(result, "done", js.Primitive(c.position < 0))
	return result
}
