package compile

import (
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"

	"github.com/weir-stream/weir/internal/js/library"
	"github.com/weir-stream/weir/internal/js/value"
)

// A role is what an element of a class is for.
type role uint8

const (
	asMethod role = iota
	asGetter
	asField
	asConstructor
)

// An element is a part of a class's body. That of a field makes a function that gives its first value.
type element struct {
	name   string
	role   role
	static bool
	create expr
}

// A class is what one evaluation of a class's body made.
type class struct {
	value.Builtin
	h        *value.Heap
	elements []element
	// functions has one for each element.
	functions []value.Value
}

func (c *compiler) class(e *ast.ClassLiteral) expr {
	if e.SuperClass != nil {
		return c.errorClass(e)
	}
	c.hasClass = true
	c.openScope()
	self := sink{slot: new(value.Value)}
	if e.Name != nil {
		self = c.initialiser(c.declare(e.Name, bindConst))
	}
	var elements []element
	for _, node := range e.Body {
		elements = append(elements, c.element(node))
	}
	h, enter := c.h, c.leaveScope()
	return func() value.Value {
		if enter != nil {
			enter()
		}
		made := &class{h: h, elements: elements, functions: h.Values(len(elements))}
		made.Builtin = value.Builtin{Call: library.Bail, Construct: made.construct, Makes: value.KindBuiltin}
		for i := range elements {
			made.functions[i] = elements[i].create()
		}
		self.put(made.Value())
		made.addStatics()
		return made.Value()
	}
}

// errorClass compiles a class that extends Error. It leaves to goja the calls that make one.
func (c *compiler) errorClass(e *ast.ClassLiteral) expr {
	if c.makes(e.SuperClass) != value.KindBuiltin {
		c.refuse(e, "a class that extends another")
	}
	for _, node := range e.Body {
		c.heading(node)
		if field, ok := node.(*ast.FieldDefinition); ok && field.Static {
			c.refuse(node, "a static field of an error")
		}
	}
	c.hasClass = true
	return func() value.Value {
		return (&value.Builtin{Call: library.Bail, Construct: library.Bail, Makes: value.KindBuiltin}).Value()
	}
}

// heading returns an element without its code.
func (c *compiler) heading(node ast.ClassElement) (e element) {
	var key ast.Expression
	switch n := node.(type) {
	case *ast.FieldDefinition:
		key, e.role, e.static = n.Key, asField, n.Static
	case *ast.MethodDefinition:
		key, e.static = n.Key, n.Static
		if n.Kind == ast.PropertyKindSet || n.Kind == ast.PropertyKindGet && n.Static {
			c.refuse(node, "a setter or a static getter")
		}
		if n.Kind == ast.PropertyKindGet {
			e.role = asGetter
		}
	}
	name, isNamed := key.(*ast.StringLiteral)
	if !isNamed {
		c.refuse(node, "a private or computed member of a class")
	}
	e.name = c.text(node, name.Value).Text()
	switch {
	case e.name == "toJSON" || e.name == "then" || e.name == "__proto__":
		c.refuse(node, "a member named %s", e.name)
	case e.name == "constructor" && !e.static:
		e.role = asConstructor
	}
	c.ownNames[e.name] = true
	return e
}

func (c *compiler) element(node ast.ClassElement) element {
	e := c.heading(node)
	if field, ok := node.(*ast.FieldDefinition); ok {
		e.create = c.function(returning(field.Initializer, field.Idx), nil, runsOften)
	} else {
		e.create = c.function(node.(*ast.MethodDefinition).Body, nil, runsOften)
	}
	return e
}

// returning spells a function that returns an expression, which may be nil.
func returning(result ast.Expression, at file.Idx) *ast.FunctionLiteral {
	body := &ast.BlockStatement{List: []ast.Statement{&ast.ReturnStatement{Argument: result}}}
	return &ast.FunctionLiteral{ParameterList: &ast.ParameterList{Opening: at}, Body: body}
}

// addStatics adds the methods first, since a field may call any of them.
func (k *class) addStatics() {
	for _, wanted := range [...]role{asMethod, asField} {
		for i, e := range k.elements {
			if !e.static || e.role != wanted {
				continue
			}
			member := k.functions[i]
			if wanted == asField {
				member = k.h.Call(member, k.Value(), nil)
			}
			if k.Members == nil {
				k.Members = map[string]value.Value{}
			}
			k.Members[e.name] = member
		}
	}
}

func (k *class) construct(h *value.Heap, _ value.Value, args value.Args) value.Value {
	made := &instance{class: k, fields: h.NewPlain(4)}
	made.self = value.Builtin{Properties: made, Parent: &k.Builtin}
	this, constructor := made.self.Value(), value.Value{}
	for i, e := range k.elements {
		if e.role == asField && !e.static {
			made.Set(e.name, h.Call(k.functions[i], this, nil))
		} else if e.role == asConstructor {
			constructor = k.functions[i]
		}
	}
	if !constructor.IsNothing() && !h.Call(constructor, this, args).IsPrimitive() {
		h.Bail()
	}
	return this
}

// inherited returns the position of the method or getter that instances have by a name, or -1.
func (k *class) inherited(name string) int {
	for i := len(k.elements) - 1; i >= 0; i-- {
		if e := &k.elements[i]; e.name == name && !e.static && e.role <= asGetter {
			return i
		}
	}
	return -1
}

// An instance is an object of the script's own class, as value.Properties.
type instance struct {
	self   value.Builtin
	class  *class
	fields *value.Object
}

func (o *instance) Get(name string) value.Value {
	if own := o.fields.Get(name); !own.IsNothing() {
		return own
	}
	k := o.class
	switch i := k.inherited(name); {
	case i < 0:
		return value.Value{}
	case k.elements[i].role == asGetter:
		return k.h.Call(k.functions[i], o.self.Value(), nil)
	default:
		return k.functions[i]
	}
}

func (o *instance) Set(name string, v value.Value) {
	k := o.class
	if i := k.inherited(name); i >= 0 && k.elements[i].role == asGetter {
		k.h.Bail()
	}
	k.h.Put(o.fields, name, v, value.FromData)
}

func (o *instance) Has(name string) bool {
	isOwn := o.fields.Find(name) >= 0
	if !isOwn && o.class.inherited(name) >= 0 {
		o.class.h.Bail() // `in` and hasOwn differ
	}
	return isOwn
}

func (o *instance) Delete(name string) bool {
	library.Delete(o.class.h, o.fields.Value(), name)
	return true
}

func (o *instance) Keys() []string { return o.fields.Names() }
