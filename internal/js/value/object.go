package value

import (
	"math"
	"slices"
	"unsafe"
)

// An Object is a value with slots. Slots keep their positions during a call, so
// deleting a member leaves a gap. A Map has two for each entry: its key, then its value.
type Object struct {
	shape *Shape
	slots []Value
	// parent and position are the object's one place in its tree, as the call found it.
	// A bare array is in no tree, and has its named properties in parent.
	parent   *Object
	position int32
	// size is what the slots of an object in a tree count towards MaxSize.
	size int32
	gaps int32
	// edit is, counted from 1, the editor's record of the object, if the call has changed it or something in it.
	edit int32
	// View is for goja's adapter, which sets it back to 0 when the call ends.
	View  int32
	kind  Kind
	owner Owner
	stage stage
	// Bare marks a plain object with no prototype, or an array whose named properties were left out.
	Bare bool
}

// Value returns the object as a value.
func (o *Object) Value() Value { return Value{ptr: unsafe.Pointer(o), meta: uint64(o.kind)} }

// HasObject reports whether Object may be called.
func (v Value) HasObject() bool { return v.Kind()-KindPlain <= KindHoles-KindPlain }

// Object returns the value's object.
func (v Value) Object() *Object { return (*Object)(v.ptr) }

// Shape returns a plain object's shape.
func (o *Object) Shape() *Shape { return o.shape }

// Slots returns the slots. Only whoever has just made the object may write to them.
func (o *Object) Slots() []Value { return o.slots }

// IsStored reports whether the object is in a tree.
func (o *Object) IsStored() bool { return o.owner >= FirstTree }

// Name returns the name of a plain object's slot. It may be borrowed.
func (o *Object) Name(position int) string { return o.shape.names[position] }

// Key is Name as a value.
func (o *Object) Key(position int) Value {
	if o.shape.IsShared() {
		return Text(o.Name(position))
	}
	return Borrowed(o.Name(position))
}

// Get returns a plain object's own member, or nothing.
func (o *Object) Get(name string) Value {
	if i := o.Find(name); i >= 0 {
		return o.slots[i]
	}
	return Value{}
}

// Order appends the positions of the entries, in the order in which JavaScript lists them.
func (o *Object) Order(dst []int) []int {
	for i, width := 0, o.width(); i < len(o.slots); i += width {
		if o.gaps == 0 || !o.slots[i].IsNothing() {
			dst = append(dst, i)
		}
	}
	if o.kind == KindPlain && o.shape.numbered {
		OrderKeys(dst, o.Name)
	}
	return dst
}

// Count returns the number of members, items or entries.
func (o *Object) Count() int { return (len(o.slots) - int(o.gaps)) / o.width() }

// width is the number of slots for each entry.
func (o *Object) width() int {
	if o.kind == KindMap {
		return 2
	}
	return 1
}

// NewPlain returns an empty plain object.
func (h *Heap) NewPlain(room int) *Object {
	o := h.New(KindPlain, room)
	o.shape = &h.shapes.empty
	return o
}

// NewShaped returns a plain object with a shared shape. The caller must set all of its slots.
func (h *Heap) NewShaped(shape *Shape) *Object {
	o := h.NewFull(KindPlain, len(shape.names))
	o.shape = shape
	return o
}

// ShapeOf returns the shared shape with these names, which differ. It may be nil.
func (h *Heap) ShapeOf(names []string) *Shape {
	s := &h.shapes.empty
	for i := 0; i < len(names) && s != nil; i++ {
		s = s.extend(names[i], FromScript)
	}
	return s
}

// NewArray returns an array of a copy of the items.
func (h *Heap) NewArray(items ...Value) Value {
	o := h.NewFull(KindArray, len(items))
	copy(o.slots, items)
	return o.Value()
}

// Filled returns as an array what Array(n) made, once it has no holes, and any other value as it is.
func (v Value) Filled() Value {
	if v.Kind() != KindHoles {
		return v
	}
	o := v.Object()
	if o.kind == KindHoles && !slices.ContainsFunc(o.slots, Value.IsNothing) {
		o.kind = KindArray
	}
	return o.Value()
}

// SetNamed notes that a fresh array has named properties, of which those in named, which may be nil, are known.
func (o *Object) SetNamed(named *Object) { o.Bare, o.parent = true, named }

// Named returns one of an array's named properties, or nothing if that is not known.
func (o *Object) Named(name string) Value {
	if !o.Bare || o.parent == nil {
		return Value{}
	}
	return o.parent.Get(name)
}

// Set changes a slot.
func (h *Heap) Set(o *Object, position int, v Value) {
	if o.owner != fresh {
		h.setOwned(o, position, v)
		return
	}
	o.slots[position] = v
}

func (h *Heap) setOwned(o *Object, position int, v Value) {
	before := &o.slots[position]
	var same, swaps bool
	switch {
	case v.meta == before.meta && (v.meta == uint64(KindNumber) || v.meta == uint64(KindBool)):
		same, swaps = v.bits == before.bits, !math.IsNaN(v.Float())
	case v.Kind() == KindDecimal && before.Kind() == KindDecimal:
		same, swaps = v == *before, true
	case v.IsASCII() && before.IsASCII():
		same, swaps = v.Text() == before.Text(), v.bits == before.bits
	default:
		same = before.same(v)
	}
	if same && o.owner != frozen {
		return
	}
	if e := h.editors[o.owner]; swaps && e != nil && e.maySwap(o, position) {
		e.swap(o, position, v)
	} else {
		h.editorOf(o).set(o, position, v)
	}
}

// Append adds a slot at the end.
func (h *Heap) Append(o *Object, v Value) {
	if n := len(o.slots); o.owner == fresh && n < cap(o.slots) {
		o.slots = o.slots[:n+1]
		o.slots[n] = v
		return
	}
	h.grow(o, v)
}

func (h *Heap) grow(o *Object, v Value) {
	if o.owner != fresh {
		e := h.editorOf(o)
		e.open(o)
		o.slots = append(o.slots, Value{})
		e.set(o, len(o.slots)-1, v)
		return
	}
	larger := h.Values(max(4, 2*len(o.slots)))
	o.slots = append(larger[:copy(larger, o.slots)], v)
}

// Truncate shortens an array.
func (h *Heap) Truncate(o *Object, length int) {
	for i := length; o.owner != fresh && i < len(o.slots); i++ {
		h.setOwned(o, i, Value{})
	}
	o.slots = o.slots[:length]
}

// Put sets a plain object's own member, which it may lack.
func (h *Heap) Put(o *Object, name string, v Value, naming Naming) {
	if i := o.Find(name); i >= 0 {
		h.Set(o, i, v)
	} else {
		h.Add(o, name, v, naming)
	}
}

// Define is Put for an object that is being built, and so most likely lacks the member.
func (h *Heap) Define(o *Object, name string, v Value, naming Naming) {
	if next := o.shape.child(name); next != nil {
		h.AddShaped(o, next, v)
	} else {
		h.Put(o, name, v, naming)
	}
}

// Copy gives an empty, fresh object the members of another, if it can do so at once.
func (h *Heap) Copy(o, from *Object) bool {
	if len(o.slots) > 0 || from.gaps > 0 || from.shape.numbered {
		return false
	}
	slots := h.Values(len(from.slots) + cap(o.slots))
	o.shape, o.slots = from.shape, slots[:copy(slots, from.slots)]
	if !o.shape.IsShared() {
		o.shape = o.shape.privateCopy(from.IsStored())
	}
	return true
}

// appendItems appends an array's items to another, which is fresh.
func (h *Heap) appendItems(o, from *Object) {
	h.Spend(len(from.slots))
	if length := len(o.slots) + len(from.slots); length > cap(o.slots) {
		larger := h.Values(length + max(4, len(o.slots)))
		o.slots = larger[:copy(larger, o.slots)]
	}
	o.slots = append(o.slots, from.slots...)
}

// AddShaped is Add for a caller that knows the shared shape that it leads to.
func (h *Heap) AddShaped(o *Object, next *Shape, v Value) {
	h.Append(o, v)
	o.shape = next
}

// Add gives a plain object a member that it lacks.
func (h *Heap) Add(o *Object, name string, v Value, naming Naming) {
	h.Append(o, v)
	o.nameLastSlot(name, naming, h.Own)
}

// nameLastSlot takes a function that clones a name.
func (o *Object) nameLastSlot(name string, naming Naming, own func(string) string) {
	if next := o.shape.extend(name, naming); next != nil {
		o.shape = next
		return
	}
	if o.owner != fresh {
		name = own(name)
	}
	s := o.privateShape()
	s.names, s.numbered = append(s.names, name), s.numbered || isIndex(name)
	s.hint(len(s.names) - 1)
	o.indexEntry(len(s.names) - 1)
}

func (o *Object) privateShape() *Shape {
	if o.shape.IsShared() {
		o.shape = o.shape.privateCopy(true)
	}
	return o.shape
}

// Remove deletes the member or the entry at a position.
func (h *Heap) Remove(o *Object, position int) {
	if o.owner != fresh {
		h.editorOf(o).open(o)
	}
	if o.kind == KindPlain {
		o.privateShape()
	}
	for i := range o.width() {
		h.Set(o, position+i, Value{})
		o.gaps++
	}
}

// closeGaps waits until half of the slots are gaps, so that deleting stays cheap.
func (o *Object) closeGaps() {
	if 2*int(o.gaps) <= len(o.slots) {
		return
	}
	kept := 0
	for i, v := range o.slots {
		if v.IsNothing() {
			continue
		}
		o.slots[kept] = v
		if o.kind == KindPlain {
			o.shape.names[kept] = o.shape.names[i]
			o.shape.hint(kept)
		}
		if v.HasObject() {
			v.Object().position = int32(kept)
		}
		kept++
	}
	if o.kind == KindPlain {
		clear(o.shape.names[kept:])
		o.shape.names = o.shape.names[:kept]
	}
	clear(o.slots[kept:])
	o.slots, o.gaps = o.slots[:kept], 0
	o.reindex()
}

// Freeze makes any change to a fresh object bail out.
func (h *Heap) Freeze(o *Object) {
	if o.owner != fresh && o.owner != frozen {
		h.Bail()
	}
	o.owner = frozen
}

// Names returns a plain object's names in JavaScript's order.
func (o *Object) Names() (names []string) {
	var few [16]int
	for _, i := range o.Order(few[:0]) {
		names = append(names, o.Name(i))
	}
	return names
}
