package library

import (
	"slices"

	"github.com/weir-stream/weir/internal/js/value"
)

// Get is v.name. An optional chain that has been cut short is nothing, and stays so.
func Get(h *value.Heap, v value.Value, name string) value.Value {
	switch v.Kind() {
	case value.KindNothing:
		return v
	case value.KindPlain:
		if member := v.Object().Get(name); !member.IsNothing() {
			return member
		} else if v.Object().Bare || !IsInherited(name) {
			return value.Undefined()
		}
	case value.KindArray, value.KindHoles:
		if name == "length" {
			return value.Int(len(v.Object().Slots()))
		} else if named := v.Object().Named(name); !named.IsNothing() {
			return named
		}
	case value.KindText:
		if name == "length" {
			return value.Int(v.Length())
		}
	case value.KindMap, value.KindSet:
		if name == "size" {
			return value.Int(v.Object().Count())
		}
	case value.KindBuiltin:
		return getOfBuiltin(h, v.Builtin(), name)
	}
	if !isSureToLack(h, v, name) {
		h.Bail()
	}
	return value.Undefined()
}

func getOfBuiltin(h *value.Heap, b *value.Builtin, name string) value.Value {
	if member, ok := b.Members[name]; ok {
		return member
	}
	if b.Properties == nil {
		h.Bail()
	}
	member := b.Properties.Get(name)
	if member.IsNothing() && IsInherited(name) {
		h.Bail()
	}
	return member.OrUndefined()
}

// Set is v.name = member.
func Set(h *value.Heap, v value.Value, name string, member value.Value, naming value.Naming) {
	switch {
	case name == "__proto__" && (v.Kind() != value.KindPlain || !v.Object().Bare):
		h.Bail()
	case v.Kind() == value.KindPlain:
		h.Put(v.Object(), name, member, naming)
	case v.Kind() == value.KindArray && name == "length":
		length, ok := index(member)
		if !ok || length > len(v.Object().Slots()) {
			h.Bail()
		}
		h.Truncate(v.Object(), length)
	default:
		changeable(h, v).Set(name, member)
	}
}

// changeable is propertiesOf for a change. A class's static members may outlast the call.
func changeable(h *value.Heap, v value.Value) value.Properties {
	if v.Kind() == value.KindBuiltin && v.Builtin().Makes == value.KindBuiltin {
		panic(value.Bailout{ChangesConstant: true})
	}
	return propertiesOf(h, v)
}

func propertiesOf(h *value.Heap, v value.Value) value.Properties {
	if v.Kind() != value.KindBuiltin || v.Builtin().Properties == nil {
		h.Bail()
	}
	return v.Builtin().Properties
}

// index reports whether a key is a whole number that is not negative.
func index(key value.Value) (int, bool) {
	i := int(key.Float())
	return i, key.IsNumber() && float64(i) == key.Float() && i >= 0
}

// GetKey is v[key].
func GetKey(h *value.Heap, v, key value.Value) value.Value {
	switch kind := v.Kind(); {
	case kind == value.KindPlain || kind == value.KindBuiltin:
	case kind == value.KindArray || kind == value.KindHoles:
		if key.IsText() {
			key = numericKey(key)
		}
		if i, ok := index(key); ok && i < len(v.Object().Slots()) {
			return v.Object().Slots()[i].OrUndefined()
		} else if key.IsNumber() {
			return value.Undefined()
		}
	case kind == value.KindText && key.IsNumber():
		if i, ok := index(key); ok && i < v.Length() {
			return charAt(h, v, i)
		}
		return value.Undefined()
	}
	return Get(h, v, h.String(key))
}

// numericKey turns the index that `for in` gives back into a number.
func numericKey(key value.Value) value.Value {
	var spelled [24]byte
	if f, ok := value.PlainFloat(key.Text()); ok && string(value.AppendFloat(spelled[:0], f)) == key.Text() {
		return value.Number(f)
	}
	return key
}

// SetKey is v[key] = member.
func SetKey(h *value.Heap, v, key, member value.Value) {
	if v.Kind() != value.KindArray && v.Kind() != value.KindHoles {
		Set(h, v, h.String(key), member, value.FromData)
		return
	}
	if key.IsText() {
		key = numericKey(key)
	}
	array := v.Object()
	i, ok := index(key)
	// Only a stored array has undefined in place of a hole.
	if !ok || i >= mostItems || i > len(array.Slots()) && !array.IsStored() {
		h.Bail()
	}
	for len(array.Slots()) <= i {
		push(h, array, value.Undefined())
	}
	h.Set(array, i, member)
}

// HasOwn is Object.hasOwn.
func HasOwn(h *value.Heap, v value.Value, name string) bool {
	if v.Kind() == value.KindPlain {
		return v.Object().Find(name) >= 0
	}
	if !v.HasObject() && isSureToLack(h, v, name) {
		return false
	}
	return propertiesOf(h, v).Has(name) || !v.Builtin().Members[name].IsNothing()
}

// Has is the operator in.
func Has(h *value.Heap, v value.Value, name string) bool {
	if v.IsPrimitive() {
		h.Bail()
	}
	return HasOwn(h, v, name) || IsInherited(name) && (v.Kind() != value.KindPlain || !v.Object().Bare)
}

// Delete is the operator delete.
func Delete(h *value.Heap, v value.Value, name string) {
	if v.Kind() != value.KindPlain {
		if !changeable(h, v).Delete(name) {
			h.Bail()
		}
	} else if i := v.Object().Find(name); i >= 0 {
		h.Remove(v.Object(), i)
	}
}

// EachMember visits what spreading v into an object would copy.
func EachMember(h *value.Heap, v value.Value, visit func(o *value.Object, position int)) {
	if v.IsPrimitive() && !v.IsText() {
		return
	}
	v = byIndex(h, h.Open(v))
	if v.Kind() != value.KindPlain {
		h.Bail()
	}
	var few [32]int
	h.Spend(len(v.Object().Slots()))
	for _, i := range v.Object().Order(few[:0]) {
		visit(v.Object(), i)
	}
}

// byIndex turns an array or ASCII text into an object with the same keys, and leaves any other value.
func byIndex(h *value.Heap, v value.Value) value.Value {
	if !v.IsASCII() && (v.Kind() != value.KindArray || v.Object().Bare) {
		return v
	}
	o, c := h.NewPlain(8), h.Iterate(v)
	for item := c.Next(h); !item.IsNothing(); item = c.Next(h) {
		h.Add(o, h.String(value.Int(len(o.Slots()))), item, value.FromData)
	}
	return o.Value()
}

// Keys is Object.keys.
func Keys(h *value.Heap, v value.Value) *value.Object {
	keys := h.New(value.KindArray, 8)
	switch {
	case v.Kind() == value.KindPlain || v.IsPrimitive() && !v.IsNullish():
		EachMember(h, v, func(o *value.Object, i int) { h.Append(keys, o.Key(i)) })
	case v.Kind() == value.KindArray && !v.Object().Bare:
		for i := range v.Object().Slots() {
			h.Append(keys, h.ToText(value.Int(i)))
		}
	default:
		for _, name := range propertiesOf(h, v).Keys() {
			h.Append(keys, value.Borrowed(name))
		}
	}
	return keys
}

// Spread copies v's members, less some, into an object that is being built.
func Spread(h *value.Heap, into *value.Object, v value.Value, except []string) {
	if v.Kind() == value.KindBuiltin {
		properties := propertiesOf(h, v)
		for _, name := range properties.Keys() {
			if !slices.Contains(except, name) {
				h.Define(into, name, properties.Get(name), value.FromData)
			}
		}
		return
	}
	if v.Kind() == value.KindPlain && except == nil && h.Copy(into, v.Object()) {
		return
	}
	EachMember(h, v, func(o *value.Object, i int) {
		if name := o.Name(i); !slices.Contains(except, name) {
			h.Define(into, name, o.Slots()[i], value.FromData)
		}
	})
}
