package compile

import (
	"slices"
	"strings"

	"github.com/dop251/goja/ast"

	"github.com/weir-stream/weir/internal/js/library"
	"github.com/weir-stream/weir/internal/js/value"
)

// table returns nil unless e spells out a table that is worth building only once.
// The heap undoes what a call changes in it. A second use in one call needs an object of its own.
func (c *compiler) table(e ast.Expression) expr {
	const leastSize = 5
	if c.inTable || c.freezesVariables || c.tableSize(e) < leastSize {
		return nil
	}
	c.inTable = true
	h, build := c.h, c.compound(e)
	c.inTable = false
	var shared value.Value
	var usedIn uint64
	return func() value.Value {
		if usedIn == h.Calls() || h.Mode() != value.Compiled {
			return build()
		}
		if shared.IsNothing() {
			shared = h.Literal(build())
		}
		usedIn = h.Calls()
		return shared
	}
}

// tableSize is roughly what a constant costs to build, and negative for any other expression.
func (c *compiler) tableSize(e ast.Expression) int {
	const container = 2
	sum := func(parts []ast.Expression) int {
		size := container
		for _, part := range parts {
			partSize := c.tableSize(part)
			if partSize < 0 {
				return -1
			}
			size += partSize
		}
		return size
	}
	switch e := e.(type) {
	case *ast.ArrayLiteral:
		return sum(e.Value)
	case *ast.ObjectLiteral:
		var values []ast.Expression
		for _, p := range e.Value {
			keyed, ok := p.(*ast.PropertyKeyed)
			if !ok || keyed.Computed {
				return -1
			}
			values = append(values, keyed.Value)
		}
		return sum(values)
	case *ast.CallExpression:
		if c.makes(e.Callee) == value.KindDecimal {
			return sum(e.ArgumentList)
		}
	case *ast.NewExpression:
		if kind := c.makes(e.Callee); kind == value.KindDecimal || kind == value.KindMap || kind == value.KindSet {
			return sum(e.ArgumentList)
		}
	default:
		// NaN cannot be put in a tree.
		if v := c.known(e); !v.IsNothing() && v.IsPrimitive() && v.Equals(v) {
			return 1
		}
	}
	return -1
}

// makes returns the kind of a known constructor's instances.
func (c *compiler) makes(e ast.Expression) value.Kind {
	if v := c.known(e); v.Kind() == value.KindBuiltin {
		return v.Builtin().Makes
	}
	return value.KindNothing
}

// array compiles an array's items, or arguments that have a spread.
func (c *compiler) array(list []ast.Expression, node ast.Node) expr {
	h := c.h
	items, spreads := make([]operand, len(list)), make([]bool, len(list))
	for i, e := range list {
		if spread, ok := e.(*ast.SpreadElement); ok {
			e, spreads[i] = spread.Expression, true
		} else if e == nil {
			c.refuse(node, "an array with a hole")
		}
		items[i] = c.operand(e)
	}
	if !slices.Contains(spreads, true) {
		return func() value.Value { return filled(h.NewFull(value.KindArray, len(items)), items) }
	}
	return func() value.Value {
		array := h.New(value.KindArray, len(items)+8)
		for i, item := range items {
			if spreads[i] {
				h.AppendAll(array, item.get())
			} else {
				h.Append(array, item.get())
			}
		}
		return array.Value()
	}
}

// filled gives a new object the values of its slots.
func filled(o *value.Object, operands []operand) value.Value {
	slots := o.Slots()[:len(operands)]
	for i := range operands {
		slots[i] = operands[i].get()
	}
	return o.Value()
}

// A property is one part of an object literal.
type property struct {
	// key is empty for a spread.
	key, value operand
	isSpread   bool
	naming     value.Naming
}

func (c *compiler) object(e *ast.ObjectLiteral) expr {
	var properties []property
	var names []string
	var values []operand
	for _, node := range e.Value {
		p := c.property(node)
		properties, values = append(properties, p), append(values, p.value)
		if p.naming == value.FromScript && !slices.Contains(names, p.key.slot.Text()) {
			names = append(names, p.key.slot.Text())
		}
	}
	h := c.h
	if len(names) == len(properties) {
		if shape := h.ShapeOf(names); shape != nil {
			return func() value.Value { return filled(h.NewShaped(shape), values) }
		}
	}
	return func() value.Value {
		o := h.NewPlain(len(properties) + 8)
		for i := range properties {
			if p := &properties[i]; p.isSpread {
				library.Spread(h, o, p.value.get(), nil)
			} else {
				h.Define(o, h.String(p.key.get()), p.value.get(), p.naming)
			}
		}
		return o.Value()
	}
}

func (c *compiler) property(node ast.Property) property {
	switch p := node.(type) {
	case *ast.SpreadElement:
		return property{value: c.operand(p.Expression), isSpread: true}
	case *ast.PropertyShort:
		return c.namedProperty(p, c.text(p, p.Name.Name), c.operand(&p.Name))
	}
	p := node.(*ast.PropertyKeyed)
	if p.Kind == ast.PropertyKindGet || p.Kind == ast.PropertyKindSet {
		c.refuse(p, "a getter or a setter")
	}
	if p.Computed {
		return property{key: c.operand(p.Key), value: c.operand(p.Value)}
	}
	name := c.h.ToText(c.known(p.Key))
	if p.Kind == ast.PropertyKindMethod {
		return c.namedProperty(p, name, operand{eval: c.function(p.Value.(*ast.FunctionLiteral), nil, runsOften)})
	}
	return c.namedProperty(p, name, c.operand(p.Value))
}

func (c *compiler) namedProperty(node ast.Node, name value.Value, v operand) property {
	if name.Text() == "__proto__" || name.Text() == "then" {
		c.refuse(node, "a member named %s", name.Text())
	}
	c.ownNames[name.Text()] = true
	return property{key: constant(name), value: v, naming: value.FromScript}
}

func (c *compiler) template(e *ast.TemplateLiteral) expr {
	if e.Tag != nil {
		c.refuse(e, "a tagged template")
	}
	var between []string
	for _, element := range e.Elements {
		between = append(between, c.text(e, element.Parsed).Text())
	}
	h, parts := c.h, c.operands(e.Expressions)
	return func() value.Value {
		values := h.Push(len(parts))
		for i, part := range parts {
			values[i] = part.get()
			if values[i].HasObject() {
				values[i] = h.ToText(values[i]) // a later part may change it
			}
		}
		text := append(h.Buffer(), between[0]...)
		for i, v := range values {
			text = append(h.AppendString(text, v), between[i+1]...)
		}
		h.Pop(values)
		return h.NewText(text)
	}
}

func (c *compiler) pattern(e *ast.RegExpLiteral, flags string) expr {
	if strings.ContainsAny(flags, library.UnsupportedFlags) {
		c.refuse(e, "a pattern with the flag y or d")
	}
	h, p := c.h, library.NewPattern(e.Pattern, flags)
	return func() value.Value { return h.NewPattern(p) }
}
