package value

// Clone is structuredClone. It returns fresh objects, among which two names for one stay so.
func (h *Heap) Clone(v Value) Value {
	c := cloner{h: h}
	return c.clone(v, 0)
}

type cloner struct {
	h *Heap
	// few and then many have the copy of each object met so far.
	few   [8][2]Value
	count int
	many  map[Value]Value
}

func (c *cloner) clone(given Value, depth int) Value {
	const deepest = 10_000
	h := c.h
	if given.Kind() < KindPlain {
		return given
	}
	if known := c.copyOf(given); !known.IsNothing() {
		return known
	}
	v := h.Open(given)
	switch kind := v.Kind(); {
	case kind == KindText:
		return given
	case kind == KindDate:
		return c.remember(given, h.NewDate(h.Millis(v)))
	case kind == KindMoment:
		return c.remember(given, h.NewMoment(v.Moment()))
	case kind > KindSet:
		h.Throw("%s cannot be cloned", h.Noun(v))
	case depth > deepest:
		h.Throw("the value is nested too deep to be cloned")
	}
	from := v.Object()
	h.Spend(len(from.slots))
	twin := h.New(from.kind, len(from.slots))
	if from.kind == KindPlain {
		twin.shape = &h.shapes.empty
	}
	c.remember(given, twin.Value())
	var few [16]int
	for _, i := range from.Order(few[:0]) {
		item := c.clone(from.slots[i], depth+1)
		switch from.kind {
		case KindPlain:
			h.Define(twin, from.Name(i), item, FromData)
		case KindArray:
			h.Append(twin, item)
		case KindSet:
			h.Enter(twin, item)
		default:
			h.Set(twin, h.Enter(twin, item)+1, c.clone(from.slots[i+1], depth+1))
		}
	}
	return twin.Value()
}

func (c *cloner) copyOf(v Value) Value {
	for _, pair := range c.few[:c.count] {
		if pair[0] == v {
			return pair[1]
		}
	}
	return c.many[v]
}

func (c *cloner) remember(v, twin Value) Value {
	switch {
	case c.count < len(c.few):
		c.few[c.count] = [2]Value{v, twin}
		c.count++
	case c.many == nil:
		c.many = map[Value]Value{v: twin}
	default:
		c.many[v] = twin
	}
	return twin
}
