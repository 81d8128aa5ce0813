package value

import "unsafe"

// A recycler keeps a few objects that have left a tree. A script that replaces an object in each
// call, as in `data.last = {...}`, then allocates nothing, and writes to memory that is in the cache.
type recycler struct {
	// spare has them by the capacity of their slots.
	spare [largestRecycled + 1][]*Object
}

const largestRecycled, mostSpare = 32, 32

// recycleLeavers must be called after settling, which has seen each object that moved to another place in the tree.
func (e *Editor) recycleLeavers() {
	if e.replaced {
		e.recycle(e.opened)
	}
	for i := range e.log {
		if before := &e.log[i].before; before.HasObject() {
			e.recycle(*before)
		}
	}
}

// recycle passes over an object that was edited, whose slots may hold anything.
func (e *Editor) recycle(v Value) {
	if !v.HasObject() {
		return
	}
	o := v.Object()
	room := cap(o.slots)
	if o.stage != unsettled || o.edit != 0 || room > largestRecycled || len(e.spare[room]) == mostSpare {
		return
	}
	e.spare[room] = append(e.spare[room], o)
	for i := range o.slots {
		if slot := &o.slots[i]; slot.HasObject() {
			e.recycle(*slot)
		}
	}
	clear(o.slots)
	*o = Object{slots: o.slots[:0]}
}

// newObject is newStored, from the spare objects if it can be.
func (e *Editor) newObject(kind Kind, room int) *Object {
	room = storedRoom(kind, room)
	if room > largestRecycled || len(e.spare[room]) == 0 {
		return newStored(kind, e.owner, e.h.shapes, room)
	}
	last := len(e.spare[room]) - 1
	o := e.spare[room][last]
	e.spare[room] = e.spare[room][:last]
	return o.stored(kind, e.owner, e.h.shapes)
}

func storedRoom(kind Kind, room int) int {
	switch {
	case kind == KindDate || kind == KindMoment:
		return 1
	case room <= 4:
		return 4
	}
	return max(room, 8)
}

// newStored allocates a small object together with its slots, which saves a trip to memory for each record.
func newStored(kind Kind, owner Owner, shapes *Shapes, room int) *Object {
	var o *Object
	switch storedRoom(kind, room) {
	case 1:
		o = withSlots[[1]Value]()
	case 4:
		o = withSlots[[4]Value]()
	case 8:
		o = withSlots[[8]Value]()
	default:
		o = &Object{slots: make([]Value, 0, room)}
	}
	return o.stored(kind, owner, shapes)
}

func (o *Object) stored(kind Kind, owner Owner, shapes *Shapes) *Object {
	o.kind, o.owner = kind, owner
	if kind == KindPlain {
		o.shape = &shapes.empty
	}
	return o
}

func withSlots[Slots [1]Value | [4]Value | [8]Value]() *Object {
	whole := new(struct {
		Object
		room Slots
	})
	whole.slots = unsafe.Slice(&whole.room[0], len(whole.room))[:0]
	return &whole.Object
}
