package tree

import (
	"math"

	"github.com/dop251/goja"

	"github.com/weir-stream/weir/internal/js"
	"github.com/weir-stream/weir/internal/record"
)

// A stage is how far settling has got with an open container.
type stage uint8

const (
	unsettled stage = iota
	settling
	settled
)

// Settle puts what the call left into its between-calls form, or throws if that
// cannot be stored. A script can reach a container only through touched places,
// so following those alone finds every change, cycle and second name.
func (e *Editor) Settle() {
	if e.frozen = true; e.opened == 0 && e.root.value == nil {
		return
	}
	e.path, e.adopted = append(e.path[:0], js.Step{Name: e.name}), 0
	if len(e.inside) > 0 {
		clear(e.inside)
	}
	e.settle(&e.root)
	e.checkSize(int(e.root.measure("")))
}

func (e *Editor) refuse(what string) {
	e.rt.Throw("%s is %s, which cannot be stored", e.path, what)
}

func (e *Editor) checkSize(size int) {
	if size > MaxSize {
		e.rt.Throw("%s has grown past the %d MiB that may be stored; push or flush it sooner", e.path, MaxSize>>20)
	}
}

// grow bounds the work of settling, which second names could otherwise double at each level.
func (e *Editor) grow(size int) {
	e.adopted += size
	e.checkSize(e.adopted)
}

func (e *Editor) settle(place *Value) {
	switch v := place.value.(type) {
	case nil:
		if place.node != nil {
			place.node = e.settleNode(place.node)
		}
	case *goja.Object:
		n := e.adopt(v)
		e.Changed = e.Changed || place.node != nil && place.node.leaf != n.leaf
		place.value, place.node = nil, n
	case *goja.Symbol:
		e.refuse("a symbol")
	case goja.String:
		e.grow(v.Length())
		// Half of a surrogate pair would not come back from storage, so it goes now.
		if text := v.String(); len(text) != v.Length() {
			place.value = js.Primitive(text)
		}
	default:
		if digits := e.rt.Long(v); digits != "" {
			place.value, place.node = nil, &node{leaf: digits}
		} else if goja.IsNaN(v) {
			e.rt.Throw("%s is NaN, which cannot be written as JSON; was something in the sum undefined, or text?", e.path)
		}
	}
}

func (e *Editor) settleNode(n *node) *node {
	v := n.view
	switch {
	case v == nil:
		return n
	case v.stage == settling:
		e.refuse("a cycle")
	case v.stage == settled:
		e.grow(nodeSize + int(n.size))
		return n.copy()
	}
	v.stage, e.path = settling, append(e.path, js.Step{})
	for t := v.lastTouch; t > 0; t = e.log[t-1].previous {
		i := e.log[t-1].position
		if i >= len(n.places) || !n.places[i].touched {
			continue
		}
		place := &n.places[i]
		e.path[len(e.path)-1] = n.stepTo(i)
		e.settle(place)
		size := place.measure(n.nameAt(i))
		n.size += size - place.size
		place.size, place.touched = size, false
		// Another place may yet shrink, so the limit itself waits for the root.
		e.checkSize(int(n.size / 2))
	}
	v.stage, e.path = settled, e.path[:len(e.path)-1]
	return n
}

func (n *node) stepTo(i int) js.Step {
	switch n.class {
	case js.Plain:
		return js.Step{Name: n.names[i]}
	case js.Map:
		if name := n.names[i&^1]; name != "" {
			return js.Step{Name: name[1:]}
		}
	}
	return js.Step{Index: i / n.width(), IsIndex: true}
}

// adopt copies an object of the script's own.
func (e *Editor) adopt(object *goja.Object) *node {
	if n := e.own(object); n != nil {
		return e.settleNode(n)
	}
	rt, class := e.rt, e.rt.Classify(object)
	switch class {
	case js.Other:
		e.refuse(rt.Noun(object))
	case js.Date:
		return e.adoptTime(class, rt.DateMillis(object), rt.DateMillis(object))
	case js.Moment:
		m := object.Export().(*js.MomentValue)
		return e.adoptTime(class, m.Millis(), *m)
	case js.Decimal:
		return &node{class: class, leaf: rt.Number(object)}
	}
	if e.inside[object] {
		e.refuse("a cycle")
	}
	prototype := object.Prototype()
	if class == js.Plain && prototype != e.prototypes[js.Plain] && prototype != nil && prototype.Get("toJSON") != nil {
		e.refuse("an instance of a class with its own toJSON")
	}
	n := &node{class: class, bare: class == js.Plain && prototype == nil}
	e.grow(nodeSize)
	e.inside[object], e.path = true, append(e.path, js.Step{})
	rt.Each(object, class, func(key, value goja.Value) {
		switch class {
		case js.Plain:
			e.adoptInto(n, key.String(), value)
		case js.Map:
			e.adoptInto(n, lookupName(key), key)
			e.adoptInto(n, "", value)
		case js.Set:
			e.adoptInto(n, lookupName(value), value)
		default:
			e.adoptInto(n, "", value)
		}
	})
	delete(e.inside, object)
	e.path = e.path[:len(e.path)-1]
	return n
}

func (e *Editor) adoptInto(n *node, name string, value goja.Value) {
	const deepest = 10_000
	i := n.add(name, Value{value: value})
	if e.path[len(e.path)-1] = n.stepTo(i); len(e.path) > deepest {
		e.refuse("nested too deep")
	}
	e.grow(placeSize + len(name))
	place := &n.places[i]
	e.settle(place)
	place.size = place.measure(name)
	n.size += place.size
	e.checkSize(int(n.size))
}

func (e *Editor) adoptTime(class js.Class, millis float64, leaf any) *node {
	if math.IsNaN(millis) {
		e.refuse("an invalid date")
	}
	return &node{class: class, leaf: leaf}
}

func (n *node) revive(rt *js.Runtime) goja.Value {
	switch leaf := n.leaf.(type) {
	case record.Number:
		return rt.NewDecimal(leaf)
	case js.LongNumber:
		return rt.NewLong(leaf)
	case js.MomentValue:
		return rt.Moments().Object(leaf)
	default:
		return rt.NewDate(leaf.(float64))
	}
}

// Pack returns a copy of v as a tree. The editor must have no other use.
func (e *Editor) Pack(v goja.Value) Value {
	if e.frozen {
		e.refuse("an object whose getter stores another")
	}
	defer e.close()
	e.Open(Value{value: v})
	e.Settle()
	return e.root
}

// Unpack returns a copy of a tree as ordinary objects. The editor must have no other use.
func (e *Editor) Unpack(root Value) goja.Value {
	e.checkWritable()
	defer e.Undo()
	e.Open(root)
	return e.rt.Clone(e.Root())
}
