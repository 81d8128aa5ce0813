package tree

import (
	"github.com/dop251/goja"

	"github.com/weir-stream/weir/internal/js"
)

// An objectView is a goja.DynamicObject.
type objectView struct{ *view }

func (o *objectView) Has(name string) bool { return o.container().find(name) >= 0 }

func (o *objectView) Get(name string) goja.Value {
	if i := o.container().find(name); i >= 0 {
		return o.get(i)
	}
	return nil
}

func (o *objectView) Set(name string, value goja.Value) bool {
	i := o.writable().find(name)
	if i < 0 {
		i = o.node.add(name, Value{})
	}
	o.set(i, value)
	return true
}

func (o *objectView) Delete(name string) bool {
	if i := o.writable().find(name); i >= 0 {
		o.remove(i)
	}
	return true
}

func (o *objectView) Keys() []string {
	n := o.container()
	names := make([]string, 0, len(n.names))
	for i, name := range n.names {
		if !n.places[i].IsZero() {
			names = append(names, name)
		}
	}
	js.OrderKeys(names, func(name string) string { return name })
	return names
}

// An arrayView is a goja.DynamicArray. A hole in it is undefined.
type arrayView struct{ *view }

func (a *arrayView) Len() int { return len(a.container().places) }

func (a *arrayView) Get(index int) goja.Value {
	if index < 0 || index >= a.Len() {
		return nil
	}
	return a.get(index)
}

func (a *arrayView) Set(index int, value goja.Value) bool {
	if index < 0 {
		a.editor.rt.Throw("an array in %s cannot have the index %d", a.editor.name, index)
	}
	if index >= len(a.writable().places) {
		a.SetLen(index + 1)
	}
	a.set(index, value)
	return true
}

func (a *arrayView) SetLen(length int) bool {
	n := a.writable()
	if length < 0 || length > MaxSize/placeSize {
		a.editor.rt.Throw("an array in %s cannot have %d items", a.editor.name, length)
	}
	for len(n.places) < length {
		a.set(n.add("", Value{}), goja.Undefined())
	}
	for last := len(n.places) - 1; last >= length; last-- {
		place := a.touch(last)
		n.size -= place.size
		*place, n.places, a.editor.Changed = Value{}, n.places[:last], true
	}
	return true
}
