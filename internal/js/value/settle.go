package value

import (
	"math"
	"slices"
	"strings"
)

// A settler is an editor's state from Settle on.
type settler struct {
	settling bool
	// trail leads from the root to the slot that is being settled.
	trail []holder
	// adopting holds the script's own objects that are being copied, outermost first.
	adopting []Value
	adopted  int
	moves    []move
}

// A holder is a slot or, with no parent, the root.
type holder struct {
	parent   *Object
	position int32
}

// A move is a place in which an object of the tree was found, if it was not the old one or the object is unchanged.
type move struct {
	holder
	object    *Object
	cancelled bool
}

// A stage is how far settling has got with an object.
type stage uint8

const (
	unsettled stage = iota
	underWay
	settled
)

// Settle puts what the call left into its between-calls form, or throws if that cannot be stored.
// Touched slots lead to every change, so following those alone finds every cycle and second name.
func (e *Editor) Settle() {
	e.settling = true
	for i := range e.swaps[:e.swapped] {
		if s := &e.swaps[i]; s.position < len(s.object.slots) {
			if slot := &s.object.slots[s.position]; slot.meta != uint64(KindNumber) {
				e.own(slot)
			}
		}
	}
	if e.replaced || len(e.edits) > 0 {
		e.settleEdits()
	}
}

// own gives the tree a text or a Decimal of its own.
func (e *Editor) own(slot *Value) {
	if slot.Kind() == KindDecimal {
		e.h.renumber(slot)
	} else if slot.IsText() && slot.IsBorrowed() {
		*slot = text(e.h.Own(slot.Text()), slot.IsASCII(), 0)
	}
}

func (e *Editor) settleEdits() {
	e.trail, e.adopting, e.adopted = e.trail[:0], e.adopting[:0], 0
	e.settle(&e.root, holder{})
	for i := range e.moves {
		if m := &e.moves[i]; m.parent != nil && e.isStillInPlace(m.object) {
			m.cancelled = true
			e.putTwin(&m.parent.slots[m.position], m.holder)
		}
	}
	e.checkSize(e.root.size())
}

// Pack returns a copy of v as a tree. The editor must have no other use.
func (e *Editor) Pack(v Value) Value {
	if e.settling {
		e.refuse("an object whose getter stores another")
	}
	defer e.close()
	e.root, e.replaced = v, true
	e.Settle()
	return e.root
}

// Literal returns a copy of a fresh value for every call to use. Each finds it as it is now.
func (h *Heap) Literal(v Value) Value {
	// The heap's own editor of literals may be in the middle of a call.
	e := Editor{h: h, owner: literal}
	return e.Pack(v)
}

func (e *Editor) settle(slot *Value, at holder) {
	switch kind := slot.Kind(); {
	case kind == KindNumber:
		if slot.ptr != nil {
			*slot = Long(slot.Float(), strings.Clone(slot.Digits()))
		} else if math.IsNaN(slot.Float()) {
			e.h.Throw("%s is NaN, which cannot be written as JSON; was something in the sum undefined, or text?", e.path())
		}
	case kind == KindText:
		e.grow(slot.Length())
		e.own(slot)
	case kind == KindDecimal:
		e.own(slot)
	case kind < KindPlain:
	case slot.HasObject() && slot.Object().owner == e.owner:
		e.settleOwn(slot, at)
	default:
		*slot = e.adopt(*slot)
		if slot.HasObject() {
			slot.Object().parent, slot.Object().position = at.parent, at.position
		}
	}
}

func (e *Editor) settleOwn(slot *Value, at holder) {
	o := slot.Object()
	switch o.stage {
	case underWay:
		e.refuse("a cycle")
	case settled:
		e.putTwin(slot, at)
		return
	}
	if o.edit == 0 || at != (holder{o.parent, o.position}) {
		e.moves = append(e.moves, move{holder: at, object: o})
	}
	o.stage = underWay
	switch {
	case o.edit == 0:
	case o.kind >= KindDate:
		o.slots[0] = e.settledTime(*slot)
		e.Changed = e.Changed || o.slots[0] != e.log[e.edits[o.edit-1].lastTouch-1].before
	default:
		e.settleTouched(o)
	}
	o.stage = settled
}

func (e *Editor) settleTouched(o *Object) {
	depth := len(e.trail)
	for next := e.edits[o.edit-1].lastTouch; next > 0; {
		t := &e.log[next-1]
		next = t.previous
		o.size -= t.size
		if position := int(t.position); position < len(o.slots) {
			if slot := &o.slots[position]; slot.meta != uint64(KindNumber) || math.IsNaN(slot.Float()) {
				at := holder{o, t.position}
				e.trail = append(e.trail[:depth], at)
				e.settle(slot, at)
			}
			o.size += o.measure(position)
		}
		// Another slot may yet shrink, so the limit itself waits for the root.
		e.checkSize(int(o.size / 2))
	}
	e.trail = e.trail[:depth]
}

// isStillInPlace reports whether the tree still reaches an object through slots that settling has not seen.
func (e *Editor) isStillInPlace(o *Object) bool {
	for ; o.parent != nil; o = o.parent {
		if o.parent.edit != 0 {
			if word, bit := e.edits[o.parent.edit-1].mark(int(o.position)); *word&bit != 0 {
				return false
			}
		}
		if o.parent.stage == settled {
			return true
		}
	}
	return false
}

// putTwin gives the second name of a settled object a copy of its own.
func (e *Editor) putTwin(slot *Value, at holder) {
	e.grow(objectSize + int(slot.Object().size))
	twin := e.twin(slot.Object())
	twin.parent, twin.position = at.parent, at.position
	*slot = twin.Value()
}

func (e *Editor) twin(o *Object) *Object {
	twin := e.newObject(o.kind, len(o.slots))
	twin.Bare = o.Bare
	for i, v := range o.slots {
		if v.HasObject() {
			v = e.twin(v.Object()).Value()
		} else if v.Kind() == KindDecimal {
			e.h.renumber(&v)
		}
		if !v.IsNothing() {
			twin.addSettled(o.nameIfPlain(i), v)
		}
	}
	return twin
}

func (o *Object) nameIfPlain(position int) string {
	if o.kind == KindPlain {
		return o.Name(position)
	}
	return ""
}

// adopt copies something that is not in the tree.
func (e *Editor) adopt(given Value) Value {
	if given.Kind() == KindForeign {
		if _, inherited := e.h.Interpreter().ToJSON(given); inherited {
			e.refuse("an instance of a class with its own toJSON")
		}
	}
	v := e.h.Open(given)
	switch kind := v.Kind(); {
	case kind == KindText:
		// Half of a surrogate pair would not come back from storage, so it goes now.
		e.grow(v.Length())
		return v
	case kind == KindDate || kind == KindMoment:
		o := e.newObject(kind, 1)
		o.slots = append(o.slots, e.settledTime(v))
		return o.Value()
	case kind > KindSet:
		e.refuse(e.h.Noun(v))
	case slices.ContainsFunc(e.adopting, given.Equals):
		e.refuse("a cycle")
	}
	e.adopting = append(e.adopting, given)
	o := e.adoptContainer(v.Object())
	e.adopting = e.adopting[:len(e.adopting)-1]
	return o.Value()
}

func (e *Editor) adoptContainer(from *Object) *Object {
	const deepest = 10_000
	o := e.newObject(from.kind, len(from.slots))
	o.Bare = from.Bare && from.kind == KindPlain
	e.grow(objectSize)
	depth := len(e.trail)
	keepsShape := from.kind == KindPlain && from.gaps == 0 && !from.shape.numbered
	if keepsShape && from.shape.IsShared() {
		o.shape = from.shape
	} else if keepsShape {
		o.shape = from.shape.ownedCopy(e.h)
	}
	// Only numbered names come out of order.
	var order []int
	count := len(from.slots)
	if from.kind == KindPlain && from.shape.numbered {
		order = from.Order(nil)
		count = len(order)
	}
	e.trail = append(e.trail, holder{parent: o})
	for i := range count {
		if order != nil {
			i = order[i]
		}
		v, name, position := from.slots[i], from.nameIfPlain(i), len(o.slots)
		if from.gaps > 0 && v.IsNothing() {
			continue
		}
		o.slots = append(o.slots, v)
		if o.kind == KindPlain && !keepsShape {
			o.nameLastSlot(name, FromData, e.h.Own)
		}
		e.trail[depth].position = int32(position)
		if depth+1 >= deepest {
			e.refuse("nested too deep")
		}
		e.grow(slotSize + len(name))
		if v.meta != uint64(KindNumber) || math.IsNaN(v.Float()) {
			e.settle(&o.slots[position], e.trail[depth])
		}
		o.size += o.measure(position)
		e.checkSize(int(o.size))
	}
	if o.kind == KindMap || o.kind == KindSet {
		o.reindex()
	}
	e.trail = e.trail[:depth]
	return o
}

// settledTime returns the slot of a Date or a moment.
func (e *Editor) settledTime(v Value) Value {
	millis := e.h.Millis(v)
	if math.IsNaN(millis) {
		e.refuse("an invalid date")
	}
	if v.Kind() == KindDate {
		return Number(millis)
	}
	return v.Object().slots[0]
}

func (e *Editor) refuse(what string) {
	e.h.Throw("%s is %s, which cannot be stored", e.path(), what)
}

func (e *Editor) checkSize(size int) {
	if size > MaxSize {
		e.refuseSize()
	}
}

func (e *Editor) refuseSize() {
	e.h.Throw("%s has grown past the %d MiB that may be stored; push or flush it sooner", e.path(), MaxSize>>20)
}

// grow bounds the work of settling, which second names could otherwise double at each level.
func (e *Editor) grow(size int) {
	e.adopted += size
	e.checkSize(e.adopted)
}

func (e *Editor) path() path {
	p := path{{name: e.name}}
	for _, at := range e.trail {
		o, position := at.parent, int(at.position)
		next := step{index: position / o.width(), isIndex: true}
		if key := o.slots[position&^1]; o.kind == KindPlain {
			next = step{name: o.Name(position)}
		} else if o.kind == KindMap && key.IsPrimitive() {
			next = step{name: e.h.String(key)}
		}
		p = append(p, next)
	}
	return p
}
