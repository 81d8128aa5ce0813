package value

import "strings"

// MaxSize is the most memory, roughly counted, that one tree may take.
// The count depends only on what the tree holds, so a restart changes no result.
const MaxSize = 64 << 20

const (
	slotSize   = 48
	objectSize = 128
	// MaxItems is the longest that an array in a tree can be.
	MaxItems = MaxSize / slotSize
)

// measure returns what a settled slot adds to its object's size.
func (o *Object) measure(position int) int32 {
	v := &o.slots[position]
	if v.meta == uint64(KindNumber) && o.kind == KindArray {
		return slotSize
	}
	if v.IsNothing() || o.kind >= KindDate {
		return 0
	}
	size := v.size()
	if o.kind == KindPlain {
		size += len(o.Name(position))
	} else if o.kind != KindArray && position%o.width() == 0 && v.IsPrimitive() {
		size += 1 + v.spelledSize()
	}
	return int32(min(size, 2*MaxSize))
}

func (v *Value) spelledSize() int {
	if v.IsText() {
		return len(v.Text())
	}
	var buffer [32]byte
	return len(appendPrimitive(buffer[:0], *v))
}

func (v *Value) size() int {
	switch kind := v.Kind(); {
	case kind == KindNumber:
		return slotSize + len(v.Digits())
	case kind == KindText:
		return slotSize + v.Length()
	case kind == KindBigInt:
		return slotSize + 8*len(v.BigInt().Bits())
	case kind == KindDecimal:
		return slotSize + objectSize
	case v.HasObject():
		return slotSize + objectSize + int(v.Object().size)
	}
	return slotSize
}

// addSettled appends a slot to an object that is being built for a tree.
func (o *Object) addSettled(name string, v Value) {
	o.slots = append(o.slots, v)
	position := len(o.slots) - 1
	switch o.kind {
	case KindPlain:
		o.nameLastSlot(name, FromData, strings.Clone)
	case KindMap, KindSet:
		o.indexEntry(position)
	}
	if v.HasObject() {
		v.Object().parent, v.Object().position = o, int32(position)
	}
	o.size += o.measure(position)
}
