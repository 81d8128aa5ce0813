package compile

import (
	"slices"

	"github.com/dop251/goja/ast"

	"github.com/weir-stream/weir/internal/js/library"
	"github.com/weir-stream/weir/internal/js/value"
)

// A sink takes a value: into a slot, which saves a call, or else through set.
type sink struct {
	slot *value.Value
	set  func(value.Value)
}

func (s sink) put(v value.Value) {
	if s.slot != nil {
		*s.slot = v
	} else {
		s.set(v)
	}
}

// A purpose tells the target of a declaration from that of an assignment.
type purpose bool

const (
	declaring purpose = true
	assigning purpose = false
)

// target compiles a name, a member or a pattern that is given a value.
func (c *compiler) target(e ast.Expression, how purpose) sink {
	switch e := e.(type) {
	case *ast.Identifier:
		if how == declaring {
			return c.initialiser(c.lookUp(e.Name.String()))
		}
		return c.assigner(e)
	case *ast.AssignExpression:
		return c.withDefault(e.Left, e.Right, how)
	case *ast.ObjectPattern:
		return c.objectPattern(e, how)
	case *ast.ArrayPattern:
		return c.arrayPattern(e, how)
	}
	r := c.reference(e)
	return sink{set: func(v value.Value) { r.set(r.of.get(), r.key.get(), v) }}
}

// withDefault is target with a fallback for undefined, which may be nil.
func (c *compiler) withDefault(target, fallback ast.Expression, how purpose) sink {
	if fallback == nil {
		return c.target(target, how)
	}
	otherwise := c.operand(fallback)
	into := c.target(target, how)
	return sink{set: func(v value.Value) {
		if v.Kind() == value.KindUndefined {
			v = otherwise.get()
		}
		into.put(v)
	}}
}

// partsOf takes apart a property of a pattern. fallback may be nil.
func partsOf(p ast.Property) (key, target, fallback ast.Expression) {
	if short, ok := p.(*ast.PropertyShort); ok {
		return &ast.StringLiteral{Idx: short.Name.Idx, Value: short.Name.Name}, &short.Name, short.Initializer
	}
	keyed := p.(*ast.PropertyKeyed)
	if with, ok := keyed.Value.(*ast.AssignExpression); ok {
		return keyed.Key, with.Left, with.Right
	}
	return keyed.Key, keyed.Value, nil
}

func (c *compiler) objectPattern(e *ast.ObjectPattern, how purpose) sink {
	type part struct {
		member *reference
		into   sink
	}
	var parts []part
	var taken []string
	for _, p := range e.Properties {
		key, target, fallback := partsOf(p)
		member := c.reference(&ast.BracketExpression{Left: &ast.NullLiteral{}, Member: key})
		parts = append(parts, part{member, c.withDefault(target, fallback, how)})
		if name := c.known(key); name.IsPrimitive() && !name.IsNothing() {
			taken = append(taken, c.h.String(name))
		} else if e.Rest != nil {
			c.refuse(p, "a computed name beside a rest")
		}
	}
	var rest *sink
	if e.Rest != nil {
		rest = new(c.target(e.Rest, how))
	}
	h := c.h
	return sink{set: func(v value.Value) {
		if v.IsNullish() {
			h.Bail()
		}
		for i := range parts {
			p := &parts[i]
			if s := p.member.site; s != nil && s.isKnownIn(v) {
				p.into.put(v.Object().Slots()[s.position])
			} else {
				p.into.put(p.member.get(v, p.member.key.get()))
			}
		}
		if rest != nil {
			others := h.NewPlain(8)
			library.Spread(h, others, v, taken)
			rest.put(others.Value())
		}
	}}
}

func (c *compiler) arrayPattern(e *ast.ArrayPattern, how purpose) sink {
	elements := make([]sink, len(e.Elements))
	for i, element := range e.Elements {
		if element == nil {
			elements[i] = sink{slot: new(value.Value)}
		} else {
			elements[i] = c.target(element, how)
		}
	}
	var rest *sink
	if e.Rest != nil {
		rest = new(c.target(e.Rest, how))
	}
	h := c.h
	// With nothing to run between its items, an array cannot change meanwhile.
	isSimple := rest == nil && !slices.ContainsFunc(elements, func(element sink) bool { return element.slot == nil })
	return sink{set: func(v value.Value) {
		if isSimple && v.Kind() == value.KindArray {
			items := value.Args(v.Object().Slots())
			for i := range elements {
				*elements[i].slot = items.At(i)
			}
			return
		}
		cursor := h.Iterate(v)
		for _, element := range elements {
			element.put(cursor.Next(h).OrUndefined())
		}
		if rest != nil {
			others := h.New(value.KindArray, 4)
			for item := cursor.Next(h); !item.IsNothing(); item = cursor.Next(h) {
				h.Append(others, item)
			}
			rest.put(others.Value())
		}
	}}
}

// A reference is a member that is to be changed.
type reference struct {
	h       *value.Heap
	of, key operand
	// site is nil if the member has a key and not a name.
	site *site
}

func (c *compiler) reference(e ast.Expression) *reference {
	a, ok := c.accessOf(e)
	if !ok {
		c.refuseSyntax(e)
	}
	r := &reference{h: c.h, of: c.operand(a.of)}
	if a.key != nil {
		r.key = c.operand(a.key)
	} else {
		r.key, r.site = constant(value.Text(a.name)), c.newSite(a.name)
		c.ownNames[a.name] = true
	}
	return r
}

func (r *reference) get(of, key value.Value) value.Value {
	if r.site != nil {
		return r.site.get(of)
	}
	return getKey(r.h, of, key)
}

func (r *reference) set(of, key, v value.Value) {
	if r.site != nil {
		r.site.set(of, v)
	} else {
		setKey(r.h, of, key, v)
	}
}
