package value

import (
	"hash/maphash"
	"math"
	"math/bits"
)

// An index finds the entries of a large object, Map or Set by open addressing.
// It holds only positions, and whoever looks checks what is there. So a deleted or
// undone entry need not be taken out, and Go's map would take twice the trips to memory.
type index struct {
	// table has each position plus 1, or 0. Its length is a power of 2.
	table []int32
	used  int
}

// indexFrom is the number of entries up to which looking at each is quicker than hashing.
const indexFrom = 16

var hashSeed = maphash.MakeSeed()

func hashName(name string) int { return int(maphash.String(hashSeed, name)) }

// hashKey is the same for primitives that are the same key.
func hashKey(key Value) int {
	switch f := key.Float(); {
	case key.IsText():
		return hashName(key.Text())
	case key.Kind() == KindBigInt:
		return int(maphash.Bytes(hashSeed, key.BigInt().Bytes()))
	case key.IsNumber() && (f == 0 || math.IsNaN(f)):
		return 0
	}
	return int(maphash.Comparable(hashSeed, key.bits))
}

func newIndex(entries int) index { return index{table: make([]int32, 2<<bits.Len(uint(entries)))} }

// at returns the position at a step of a search, or -1 where the search ends.
func (x *index) at(step int) int { return int(x.table[step&(len(x.table)-1)]) - 1 }

// add may take the place of a position that is not one of the live slots. If slots is nil, all are.
func (x *index) add(hash, position int, slots []Value) {
	for ; x.at(hash) >= 0; hash++ {
		if p := x.at(hash); p == position || slots != nil && (p >= len(slots) || slots[p].IsNothing()) {
			x.used--
			break
		}
	}
	x.table[hash&(len(x.table)-1)] = int32(position) + 1
	x.used++
}

func (o *Object) hasIndex() bool { return o.shape != nil && o.shape.table != nil }

// indexEntry notes a new or restored slot of an object that has no shared shape.
func (o *Object) indexEntry(position int) {
	if !o.hasIndex() || 2*o.shape.used >= len(o.shape.table) {
		o.reindex()
		return
	}
	switch v := o.slots[position]; {
	case v.IsNothing():
	case o.kind == KindPlain:
		o.shape.add(hashName(o.Name(position)), position, o.slots)
	case position%o.width() == 0 && v.IsPrimitive():
		o.shape.add(hashKey(v), position, o.slots)
	}
}

func (o *Object) reindex() {
	if len(o.slots) <= indexFrom*o.width() && !o.hasIndex() {
		return
	}
	if o.shape == nil {
		o.shape = new(Shape)
	}
	o.shape.index = newIndex(len(o.slots)/o.width() + 1)
	for i := range o.slots {
		o.indexEntry(i)
	}
}

// Find returns the position of a plain object's member, or -1.
func (o *Object) Find(name string) int {
	s := o.shape
	if s.table != nil {
		for step := hashName(name); s.at(step) >= 0; step++ {
			if i := s.at(step); i < len(s.names) && s.names[i] == name && !o.slots[i].IsNothing() {
				return i
			}
		}
		return -1
	}
	if i := int(s.hints[hintOf(name)]); i < len(s.names) && o.gaps == 0 && s.names[i] == name {
		return i
	}
	for i, known := range s.names {
		if sameName(known, name) && (o.gaps == 0 || !o.slots[i].IsNothing()) {
			return i
		}
	}
	return -1
}

const hintBits = 5

// hintOf is a quick hash. It spares a search, whose end the processor cannot foresee if the name comes from a record.
func hintOf(name string) uint32 {
	const golden = 0x9e3779b1
	n := len(name)
	if n == 0 {
		return 0
	}
	return (uint32(name[n-1]) + uint32(name[0])<<8 + uint32(n)<<16) * golden >> (32 - hintBits)
}

func (s *Shape) hint(position int) { s.hints[hintOf(s.names[position])] = uint8(position) }

// sameName looks at the ends first, which saves most calls to compare the rest.
func sameName(a, b string) bool {
	return len(a) == len(b) && (a == "" || a[len(a)-1] == b[len(b)-1] && a[0] == b[0] && a == b)
}

// FindKey returns the position of an entry of a Map or a Set, or -1.
func (h *Heap) FindKey(o *Object, key Value) int {
	if s := o.shape; s != nil && key.IsPrimitive() {
		for step := hashKey(key); s.at(step) >= 0; step++ {
			if i := s.at(step); i < len(o.slots) && o.slots[i].SameKey(key) {
				return i
			}
		}
		return -1
	}
	h.Spend(len(o.slots) / indexFrom)
	for i := 0; i < len(o.slots); i += o.width() {
		if v := &o.slots[i]; key.IsText() && v.IsText() {
			if sameName(v.Text(), key.Text()) {
				return i
			}
		} else if v.SameKey(key) {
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
	}
	position := len(o.slots)
	h.Append(o, key)
	if o.kind == KindMap {
		h.Append(o, Undefined())
	}
	o.indexEntry(position)
	return position
}
