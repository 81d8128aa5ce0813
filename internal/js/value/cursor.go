package value

import "unicode/utf8"

// A Yield is what a cursor gives of each entry.
type Yield uint8

// The yields, named as the methods that ask for them.
const (
	Values Yield = iota
	Keys
	Entries
)

// A Cursor goes through text, an array, a Map, a Set or an iterator. Like
// JavaScript's own iterators, it sees changes that are made meanwhile.
type Cursor struct {
	source   Value
	position int
	yield    Yield
}

// Iterate returns the cursor that `for of` uses.
func (h *Heap) Iterate(v Value) Cursor {
	switch v.Kind() {
	case KindMap:
		return Cursor{source: v, yield: Entries}
	case KindArray, KindSet, KindText, KindHoles, KindIterator:
	default:
		h.Bail()
	}
	return Cursor{source: v}
}

// NewIterator returns what values, keys or entries does.
func (h *Heap) NewIterator(source Value, yield Yield) Value {
	slots := h.Values(3)
	slots[0], slots[1], slots[2] = source, Int(0), Int(int(yield))
	return h.NewWith(KindIterator, slots).Value()
}

// Next returns the next item, or nothing.
func (c *Cursor) Next(h *Heap) Value {
	h.Spend(1)
	switch c.source.Kind() {
	case KindNothing:
		return Value{}
	case KindText:
		return c.nextCharacter()
	case KindIterator:
		return advance(h, c.source.Object())
	}
	o := c.source.Object()
	for o.kind != KindHoles && c.position < len(o.slots) && o.slots[c.position].IsNothing() {
		c.position++
	}
	if c.position >= len(o.slots) {
		c.source = Value{}
		return Value{}
	}
	key, item := o.slots[c.position], o.slots[c.position+o.width()-1].OrUndefined()
	if o.kind == KindArray || o.kind == KindHoles {
		key = Int(c.position)
	}
	c.position += o.width()
	switch c.yield {
	case Keys:
		return key
	case Entries:
		return h.NewArray(key, item)
	}
	return item
}

func (c *Cursor) nextCharacter() Value {
	rest := c.source.Text()[c.position:]
	if rest == "" {
		return Value{}
	}
	_, size := utf8.DecodeRuneInString(rest)
	c.position += size
	return c.source.Part(rest[:size])
}

func advance(h *Heap, iterator *Object) Value {
	c := Cursor{iterator.slots[0], int(iterator.slots[1].Float()), Yield(iterator.slots[2].Float())}
	item := c.Next(h)
	h.Set(iterator, 0, c.source)
	h.Set(iterator, 1, Int(c.position))
	return item
}

// AppendAll appends to a fresh array all that `for of` would give.
func (h *Heap) AppendAll(array *Object, source Value) {
	if source.Kind() == KindArray {
		h.appendItems(array, source.Object())
		return
	}
	c := h.Iterate(source)
	for item := c.Next(h); !item.IsNothing(); item = c.Next(h) {
		h.Append(array, item)
	}
}
