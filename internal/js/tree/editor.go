package tree

import (
	"reflect"

	"github.com/dop251/goja"

	"github.com/weir-stream/weir/internal/js"
)

// An Editor lends one tree at a time to a script: Open, then either Settle and
// Keep, or Undo. Its methods throw, so they are for native functions.
type Editor struct {
	// Changed is set by each change. Those made inside the script's own objects
	// are not seen until Settle, and HoldsObjects says that there may be some.
	Changed, HoldsObjects bool

	rt   *js.Runtime
	name string
	root Value
	log  []touch
	// views[:opened] are in use. The rest wait to be reused, with their wrappers.
	views  []*view
	opened int

	prototypes [js.Set + 1]*goja.Object
	iterators  *goja.Object

	// From Settle on.
	frozen  bool
	path    js.Path
	inside  map[*goja.Object]bool
	adopted int
}

// A touch is a place as it was before the call first changed it or reached through it.
type touch struct {
	view     *view
	position int
	before   Value
	// previous is the same view's touch before this one, counted from 1.
	previous int
}

// A view is an open container.
type view struct {
	editor *Editor
	node   *node
	// object is what the script holds, one of wrappers.
	object    *goja.Object
	wrappers  [js.Set + 1]*goja.Object
	lastTouch int
	stage     stage
	// What the node had when it was opened.
	length     int
	size, gaps int32
}

// NewEditor returns an editor whose messages call the tree name.
func NewEditor(rt *js.Runtime, name string) *Editor {
	e := &Editor{rt: rt, name: name, inside: map[*goja.Object]bool{}}
	e.prototypes[js.Plain], e.prototypes[js.Array] = rt.VM.NewObject().Prototype(), rt.VM.NewArray().Prototype()
	return e
}

// Open starts a call.
func (e *Editor) Open(root Value) { e.root, e.Changed, e.HoldsObjects = root, false, false }

// Root returns the tree as the script sees it.
func (e *Editor) Root() goja.Value {
	if e.root.IsZero() {
		e.root.node = newObject()
	}
	return e.show(&e.root)
}

// Replace makes v the tree. nil is an empty object.
func (e *Editor) Replace(v goja.Value) {
	e.checkWritable()
	e.put(&e.root, v)
}

// checkWritable stops a getter, which settling runs, from changing what has been settled.
func (e *Editor) checkWritable() {
	if e.frozen {
		e.rt.Throw("%s cannot be changed while it is being stored", e.name)
	}
}

// WriteJSON writes the tree as it is now.
func (e *Editor) WriteJSON(w *js.Writer) { e.root.WriteJSON(w) }

// Keep ends a call that has been settled, and returns the tree.
func (e *Editor) Keep() Value {
	for i := range e.log {
		t := &e.log[i]
		if places := t.view.node.places; t.position < len(places) {
			v := &places[t.position]
			// Another editor may have read the place since it was settled.
			if v.touched = false; v.node != nil {
				v.value = nil
			}
		}
	}
	for _, v := range e.views[:e.opened] {
		if v.node.gaps > 0 {
			v.node.closeGaps()
		}
	}
	e.close()
	return e.root
}

// Undo ends a call, and leaves the tree that was opened as it was.
func (e *Editor) Undo() {
	for _, v := range e.views[:e.opened] {
		n := v.node
		if n.class != js.Array {
			for _, name := range n.names[v.length:] {
				delete(n.index, name)
			}
			n.names = n.names[:v.length]
		}
		clear(n.places[min(v.length, len(n.places)):])
		n.places, n.size, n.gaps = n.places[:v.length], v.size, v.gaps
	}
	for i := len(e.log) - 1; i >= 0; i-- {
		if t := &e.log[i]; t.position < t.view.length {
			n := t.view.node
			if n.places[t.position] = t.before; n.index != nil && !t.before.IsZero() {
				n.index[n.names[t.position]] = int32(t.position)
			}
		}
	}
	e.close()
}

func (e *Editor) close() {
	const keptViews, keptTouches = 1024, 1 << 16
	for _, v := range e.views[:e.opened] {
		v.node.view, v.node = nil, nil
	}
	e.log, e.opened, e.frozen = e.log[:0], 0, false
	if len(e.views) > keptViews || cap(e.log) > keptTouches {
		e.views, e.log = nil, nil
	}
}

// show returns what a place holds. A leaf becomes an object of the script's own,
// since a Date or a moment can be changed.
func (e *Editor) show(v *Value) goja.Value {
	if v.value != nil {
		return v.value
	}
	if v.node.leaf != nil {
		v.value, e.HoldsObjects = v.node.revive(e.rt), true
		return v.value
	}
	if v.node.view == nil {
		e.open(v.node)
	}
	return v.node.view.object
}

func (e *Editor) open(n *node) {
	if e.opened == len(e.views) {
		e.views = append(e.views, &view{editor: e})
	}
	v := e.views[e.opened]
	e.opened++
	v.node, v.lastTouch, v.stage, v.length, v.size, v.gaps, n.view = n, 0, unsettled, len(n.places), n.size, n.gaps, v
	if v.wrappers[n.class] == nil {
		v.wrappers[n.class] = e.wrap(v)
	}
	v.object = v.wrappers[n.class]
	prototype := e.prototypes[n.class]
	if n.bare {
		prototype = nil
	}
	if v.object.Prototype() != prototype {
		js.Must(v.object.SetPrototype(prototype))
	}
}

func (e *Editor) wrap(v *view) *goja.Object {
	switch v.node.class {
	case js.Plain:
		return e.rt.VM.NewDynamicObject(&objectView{v})
	case js.Array:
		return e.rt.VM.NewDynamicArray(&arrayView{v})
	}
	if e.iterators == nil {
		e.addCollections()
	}
	return e.rt.VM.NewDynamicObject(&collectionView{view: v})
}

var (
	objectType     = reflect.TypeFor[*objectView]()
	arrayType      = reflect.TypeFor[*arrayView]()
	collectionType = reflect.TypeFor[*collectionView]()
)

// own returns the node that an object shows, if it is one of this editor's.
func (e *Editor) own(object *goja.Object) *node {
	if t := object.ExportType(); t != objectType && t != arrayType && t != collectionType {
		return nil
	}
	if v := object.Export().(interface{ base() *view }).base(); v.editor == e {
		return v.container()
	}
	return nil
}

func (e *Editor) put(place *Value, v goja.Value) {
	object, isObject := v.(*goja.Object)
	if !isObject {
		e.Changed = e.Changed || v == nil || place.value == nil || !v.SameAs(place.value) || e.rt.Long(v) != e.rt.Long(place.value)
		place.value, place.node = v, nil
	} else if n := e.own(object); n != nil {
		e.Changed = e.Changed || n != place.node
		place.value, place.node = nil, n
	} else if v != place.value {
		e.Changed, e.HoldsObjects = true, true
		place.value, place.node = v, nil
	}
}

func (v *view) base() *view { return v }

func (v *view) container() *node {
	if v.node == nil {
		v.editor.rt.Throw("a part of %s was kept from an earlier call; copy it with structuredClone", v.editor.name)
	}
	return v.node
}

func (v *view) writable() *node {
	v.editor.checkWritable()
	return v.container()
}

// WriteJSON implements js.Writable.
func (v *view) WriteJSON(w *js.Writer) { v.container().write(w) }

func (v *view) touch(position int) *Value {
	place := &v.node.places[position]
	if !place.touched {
		e := v.editor
		e.log = append(e.log, touch{v, position, *place, v.lastTouch})
		place.touched, v.lastTouch = true, len(e.log)
	}
	return place
}

func (v *view) get(position int) goja.Value {
	if value := v.node.places[position].value; value != nil {
		return value
	}
	return v.editor.show(v.touch(position))
}

func (v *view) set(position int, value goja.Value) {
	v.editor.put(v.touch(position), js.OrUndefined(value))
}

func (v *view) remove(position int) {
	v.editor.put(v.touch(position), nil)
	delete(v.node.index, v.node.names[position])
	v.node.gaps++
}
