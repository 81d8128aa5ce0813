package value

import "slices"

// An Owner says who must hear of a change to an object.
type Owner uint8

const (
	fresh Owner = iota
	frozen
	// constant is for what the top level of a file made.
	constant
	// literal is for the tables that a script spells out, which are built once and restored after each call.
	literal
	// FirstTree and the few numbers after it are for the trees that are lent to one call at once.
	FirstTree
	mostOwners = FirstTree + 4
)

// An Editor lends one tree at a time to a script: Open, then either Settle and
// Keep, or Undo. A call is kept or undone at the cost of what it changed.
//
// Between calls a tree has nothing fresh, borrowed or foreign in it, and no
// object in it has two places.
type Editor struct {
	// Changed is set by each change. Those made inside the script's own objects
	// and to times are not seen until Settle, and HoldsObjects says that there may be some.
	Changed, HoldsObjects bool

	h     *Heap
	owner Owner
	name  string
	root  Value
	// replaced says that the root is not the one that was opened.
	replaced bool
	edits    []edit
	log      []touch
	// swaps[:swapped] are the call's, in order.
	swaps   [mostSwaps]swap
	swapped int
	// opened is the root that was replaced.
	opened Value

	recycler
	settler
}

// An edit is an object as it was before the call changed it or anything in it.
// The slots that lead to it from the root have all been touched.
type edit struct {
	object *Object
	shape  *Shape
	length int
	// lastTouch is counted from 1.
	lastTouch  int32
	size, gaps int32
	// few and many have a bit for each slot that has been touched.
	few  uint64
	many []uint64
}

// A touch is a slot as it was before the call.
type touch struct {
	before   Value
	position int32
	size     int32
	// previous is the same object's touch before this one, counted from 1.
	previous int32
}

// A swap is a change from one primitive or Decimal to another of its size, as most changes are.
// No size or link in the tree depends on it, so it needs no edit. A slot is never swapped once it has been touched.
type swap struct {
	object   *Object
	position int
	before   Value
}

// mostSwaps bounds the journal of a loop, whose later changes touch each slot once.
const mostSwaps = 64

// NewEditor returns the heap's editor for an owner. Its messages call the tree name.
func (h *Heap) NewEditor(owner Owner, name string) *Editor {
	h.editors[owner] = &Editor{h: h, owner: owner, name: name}
	return h.editors[owner]
}

func (h *Heap) editorOf(o *Object) *Editor {
	e := h.editors[o.owner]
	if e == nil {
		panic(Bailout{ChangesConstant: o.owner == constant})
	}
	e.checkWritable()
	return e
}

// TreeName returns what messages call the tree that an object is in.
func (h *Heap) TreeName(o *Object) string { return h.editors[o.owner].name }

// checkWritable stops a getter, which settling runs, from changing what has been settled.
func (e *Editor) checkWritable() {
	if e.settling {
		e.h.Throw("%s cannot be changed while it is being stored", e.name)
	}
}

// Open starts a call. A root of nothing is an empty object.
func (e *Editor) Open(root Value) {
	e.root, e.Changed, e.HoldsObjects, e.replaced = root, false, false, false
}

// Root returns the tree, for the script.
func (e *Editor) Root() Value {
	if e.root.IsNothing() {
		e.root = e.newObject(KindPlain, 0).Value()
	}
	return e.root
}

// Current returns the tree as it is now, which may be nothing.
func (e *Editor) Current() Value { return e.root }

// Replace makes v the tree.
func (e *Editor) Replace(v Value) {
	e.checkWritable()
	if v != e.root {
		if !e.replaced {
			e.opened = e.root
		}
		e.root, e.replaced, e.Changed, e.HoldsObjects = v, true, true, true
	}
}

func (e *Editor) maySwap(o *Object, position int) bool {
	return e.swapped < mostSwaps && !e.settling && (o.edit == 0 || position < 64 && e.edits[o.edit-1].few&(1<<uint(position)) == 0)
}

func (e *Editor) swap(o *Object, position int, v Value) {
	s, slot := &e.swaps[e.swapped], &o.slots[position]
	s.object, s.position, s.before = o, position, *slot
	*slot, e.Changed = v, true
	e.swapped++
}

func (e *Editor) set(o *Object, position int, v Value) {
	e.touch(o, position)
	o.slots[position] = v
	e.Changed = true
	if v.Kind() >= KindPlain {
		e.HoldsObjects = true
	}
}

func (e *Editor) open(o *Object) *edit {
	if o.edit == 0 {
		if o.parent != nil {
			e.touch(o.parent, int(o.position))
		}
		if len(e.edits) == cap(e.edits) {
			e.edits = append(e.edits, edit{})[:len(e.edits)]
		}
		e.edits = e.edits[:len(e.edits)+1]
		o.edit = int32(len(e.edits))
		d := &e.edits[o.edit-1]
		d.object, d.shape, d.length, d.lastTouch, d.size, d.gaps, d.few = o, o.shape, len(o.slots), 0, o.size, o.gaps, 0
	}
	return &e.edits[o.edit-1]
}

func (e *Editor) touch(o *Object, position int) {
	d := e.open(o)
	word, bit := d.mark(position)
	if *word&bit == 0 {
		*word |= bit
		e.log = append(e.log, touch{o.slots[position], int32(position), o.measure(position), d.lastTouch})
		d.lastTouch = int32(len(e.log))
	}
}

// mark locates the bit for a slot.
func (d *edit) mark(position int) (word *uint64, bit uint64) {
	if position < 64 {
		return &d.few, 1 << position
	}
	for position/64 >= len(d.many) {
		d.many = append(d.many, 0)
	}
	return &d.many[position/64], 1 << (position % 64)
}

// Keep ends a call that has been settled, and returns the tree.
func (e *Editor) Keep() Value {
	if !e.replaced && len(e.edits) == 0 {
		e.swapped, e.settling = 0, false
		return e.root
	}
	return e.keepEdits()
}

func (e *Editor) keepEdits() Value {
	e.recycleLeavers()
	for _, m := range e.moves {
		if !m.cancelled {
			m.object.parent, m.object.position = m.parent, m.position
		}
	}
	for i := range e.edits {
		// An object that was not settled has left the tree.
		if o := e.edits[i].object; o.gaps > 0 && o.stage == settled {
			o.closeGaps()
		}
	}
	e.close()
	return e.root
}

// Undo ends a call, and leaves the tree that was opened as it was.
func (e *Editor) Undo() {
	for i := range e.edits {
		e.restore(&e.edits[i])
	}
	for _, s := range slices.Backward(e.swaps[:e.swapped]) {
		s.object.slots[s.position] = s.before
	}
	e.close()
}

func (e *Editor) restore(d *edit) {
	o := d.object
	clear(o.slots[min(d.length, len(o.slots)):])
	o.shape, o.slots, o.size, o.gaps = d.shape, o.slots[:d.length], d.size, d.gaps
	if o.kind == KindPlain && !o.shape.IsShared() {
		o.shape.names = o.shape.names[:d.length]
	}
	for t := d.lastTouch; t > 0; t = e.log[t-1].previous {
		if position := int(e.log[t-1].position); position < d.length {
			o.slots[position] = e.log[t-1].before
		}
	}
	for t := d.lastTouch; t > 0 && o.hasIndex() && !o.shape.IsShared(); t = e.log[t-1].previous {
		if position := int(e.log[t-1].position); position < d.length {
			o.indexEntry(position)
		}
	}
}

func (e *Editor) close() {
	for i := range e.edits {
		d := &e.edits[i]
		d.object.edit, d.object.stage = 0, unsettled
		for t := d.lastTouch; t > 0 && len(d.many) > 0; t = e.log[t-1].previous {
			word, _ := d.mark(int(e.log[t-1].position))
			*word = 0
		}
	}
	for _, m := range e.moves {
		m.object.stage = unsettled
	}
	e.edits, e.log, e.moves, e.swapped, e.settling = e.edits[:0], e.log[:0], e.moves[:0], 0, false
	e.opened = Value{}
	const mostKept = 1 << 16
	if cap(e.log) > mostKept {
		e.edits, e.log, e.moves = nil, nil, nil
	}
}
