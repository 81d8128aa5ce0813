package value

import (
	"encoding/binary"
	"math"
	"strings"
)

// FindKey returns the position of an entry of a Map or a Set, or -1.
func (h *Heap) FindKey(o *Object, key Value) int {
	if o.shape != nil && key.IsPrimitive() {
		var buffer [16]byte
		return lookUp(o.shape.index, key.indexName(buffer[:0]))
	}
	h.Spend(len(o.slots) / 16)
	for i := 0; i < len(o.slots); i += o.width() {
		if o.slots[i].SameKey(key) {
			return i
		}
	}
	return -1
}

// Enter returns the position of a key's entry, which it adds if it is new.
func (h *Heap) Enter(o *Object, key Value) int {
	if i := h.FindKey(o, key); i >= 0 {
		return i
	}
	if key.IsNumber() && key.Float() == 0 && key.Digits() == "" {
		key = Number(0)
	} else if key.IsText() && o.owner != fresh {
		key = key.owned()
	}
	position := len(o.slots)
	h.Append(o, key)
	if o.kind == KindMap {
		h.Append(o, Undefined())
	}
	o.indexEntry(position)
	return position
}

// indexName spells a primitive key. No text starts with a byte from 0xf8 up.
func (v Value) indexName(buffer []byte) string {
	if v.IsText() {
		return v.Text()
	}
	buffer = append(buffer, 0xf8+byte(v.Kind()))
	switch f := v.Float(); {
	case v.Kind() == KindBigInt:
		buffer = v.BigInt().Append(buffer, 16)
	case v.IsNumber() && math.IsNaN(f):
	case v.IsNumber() && f == 0:
		buffer = append(buffer, 0)
	default:
		buffer = binary.LittleEndian.AppendUint64(buffer, v.bits)
	}
	return asString(buffer)
}

// nameInIndex reports false for a gap, a Map's value, and a key that is an object.
func (o *Object) nameInIndex(position int) (string, bool) {
	v := o.slots[position]
	switch {
	case v.IsNothing():
		return "", false
	case o.kind == KindPlain:
		return o.Name(position), true
	case position%o.width() != 0 || !v.IsPrimitive():
		return "", false
	}
	return v.indexName(nil), true
}

func (o *Object) hasIndex() bool { return o.shape != nil && o.shape.index != nil }

// indexEntry notes a new entry of an object that has no shared shape.
func (o *Object) indexEntry(position int) {
	if !o.hasIndex() {
		o.reindex()
	} else if name, ok := o.nameInIndex(position); ok {
		o.shape.index[name] = int32(position)
	}
}

func (o *Object) unindexEntry(position int) {
	if !o.hasIndex() {
		return
	}
	if name, ok := o.nameInIndex(position); ok {
		delete(o.shape.index, name)
	}
}

func (o *Object) reindex() {
	if len(o.slots) <= indexFrom*o.width() && !o.hasIndex() {
		return
	}
	if o.shape == nil {
		o.shape = new(Shape)
	}
	o.shape.index = make(map[string]int32, len(o.slots)/o.width())
	for i := range o.slots {
		o.indexEntry(i)
	}
}

// owned returns text that borrows nothing.
func (v Value) owned() Value {
	if !v.IsBorrowed() {
		return v
	}
	return text(strings.Clone(v.Text()), v.IsASCII(), 0)
}
