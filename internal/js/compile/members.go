package compile

import (
	"slices"

	"github.com/dop251/goja/ast"

	"github.com/weir-stream/weir/internal/js/library"
	"github.com/weir-stream/weir/internal/js/value"
)

// A site reads or writes one named member at one place in the script. It remembers where the last shape had it.
type site struct {
	h        *value.Heap
	name     string
	shape    *value.Shape
	position int
	// Giving the member to an object of the shape before made it the shape after.
	before, after *value.Shape
	// host is the first builtin that was read, such as `payload` in a function that is passed it. ofHost reads the member.
	host   *value.Builtin
	ofHost expr
}

func (c *compiler) newSite(name string) *site { return &site{h: c.h, name: name} }

func (s *site) isKnownIn(v value.Value) bool {
	return v.Kind() == value.KindPlain && v.Object().Shape() == s.shape
}

func (s *site) get(v value.Value) value.Value {
	if s.isKnownIn(v) {
		return v.Object().Slots()[s.position]
	}
	return s.lookUp(v)
}

func (s *site) lookUp(v value.Value) value.Value {
	if v.Kind() == value.KindPlain {
		if position := s.find(v.Object()); position >= 0 {
			return v.Object().Slots()[position]
		}
	}
	if v.Kind() == value.KindBuiltin && (v.Builtin() == s.host || s.learnHost(v)) {
		return s.ofHost()
	}
	return library.Get(s.h, v, s.name)
}

// learnHost reports false for a builtin that has no shortcuts.
func (s *site) learnHost(v value.Value) bool {
	host, ok := v.Builtin().Properties.(value.Shortcuts)
	if !ok || s.host != nil || library.IsInherited(s.name) {
		return false
	}
	longWay := func() value.Value { return library.Get(s.h, v, s.name) }
	s.host, s.ofHost = v.Builtin(), host.Shortcut([]string{s.name}, longWay)
	if s.ofHost == nil {
		s.ofHost = longWay
	}
	return true
}

func (s *site) find(o *value.Object) int {
	position := o.Find(s.name)
	if position >= 0 && o.Shape().IsShared() && s.name != "__proto__" {
		s.shape, s.position = o.Shape(), position
	}
	return position
}

func (s *site) set(v, member value.Value) {
	if v.Kind() != value.KindPlain || s.name == "__proto__" {
		library.Set(s.h, v, s.name, member, value.FromScript)
		return
	}
	switch o := v.Object(); o.Shape() {
	case s.shape:
		s.h.Set(o, s.position, member)
	case s.before:
		s.h.AddShaped(o, s.after, member)
	default:
		s.put(o, member)
	}
}

func (s *site) put(o *value.Object, member value.Value) {
	if position := s.find(o); position >= 0 {
		s.h.Set(o, position, member)
		return
	}
	before := o.Shape()
	s.h.Add(o, s.name, member, value.FromScript)
	if o.Shape().IsShared() {
		s.before, s.after = before, o.Shape()
	}
}

// An access is a.b or a[b].
type access struct {
	of ast.Expression
	// key is nil if the member is named.
	key  ast.Expression
	name string
}

// accessOf reports false for any other expression.
func (c *compiler) accessOf(e ast.Expression) (access, bool) {
	switch e := e.(type) {
	case *ast.DotExpression:
		return access{of: e.Left, name: e.Identifier.Name.String()}, true
	case *ast.BracketExpression:
		if name := c.known(e.Member); name.IsText() && name.Text() != "" && name.Text()[0] > '9' {
			return access{of: e.Left, name: name.Text()}, true
		}
		return access{of: e.Left, key: e.Member}, true
	}
	return access{}, false
}

func (c *compiler) member(e ast.Expression) expr {
	a, _ := c.accessOf(e)
	h, of := c.h, c.operand(a.of)
	if a.key != nil {
		key := c.operand(a.key)
		return func() value.Value {
			v := of.get()
			if v.IsNothing() {
				return v
			}
			return getKey(h, v, key.get())
		}
	}
	s := c.newSite(a.name)
	if shortcut := c.shortcut(e, func() value.Value { return s.get(of.get()) }); shortcut != nil {
		return shortcut
	}
	if a.name == "length" {
		return func() value.Value {
			v := of.get()
			if v.Kind() == value.KindArray {
				return value.Int(len(v.Object().Slots()))
			}
			return library.Get(h, v, "length")
		}
	}
	return func() value.Value {
		v := of.get()
		if s.isKnownIn(v) {
			return v.Object().Slots()[s.position]
		}
		return s.lookUp(v)
	}
}

// getKey is library.GetKey, made quick for an array's item and an object's own member.
func getKey(h *value.Heap, v, key value.Value) value.Value {
	if i := int(key.Float()); v.Kind() == value.KindArray && key == value.Int(i) && uint(i) < uint(len(v.Object().Slots())) {
		return v.Object().Slots()[i]
	}
	if v.Kind() == value.KindPlain && key.IsText() {
		if position := v.Object().Find(key.Text()); position >= 0 {
			return v.Object().Slots()[position]
		}
	}
	return library.GetKey(h, v, key)
}

// setKey is library.SetKey, made quick for a plain object.
func setKey(h *value.Heap, v, key, member value.Value) {
	if v.Kind() == value.KindPlain && key.IsText() && key.Text() != "__proto__" {
		h.Put(v.Object(), key.Text(), member, value.FromData)
	} else {
		library.SetKey(h, v, key, member)
	}
}

// shortcut returns a host's own way to a member such as payload.a.b, or nil.
func (c *compiler) shortcut(e ast.Expression, longWay expr) expr {
	var path []string
	for {
		if optional, ok := e.(*ast.Optional); ok {
			e = optional.Expression
		}
		a, ok := c.accessOf(e)
		if !ok || a.key != nil {
			break
		}
		e, path = a.of, slices.Concat([]string{a.name}, path)
	}
	root := c.known(e)
	if root.Kind() != value.KindBuiltin || slices.ContainsFunc(path, library.IsInherited) {
		return nil
	}
	if host, ok := root.Builtin().Properties.(value.Shortcuts); ok {
		return host.Shortcut(path, longWay)
	}
	return nil
}

// byShortcuts compiles `const {a, b: {c}} = payload.d` as reads of each member, so that no object need be made.
// It returns nil for any other source, and if a part of the pattern could change the source.
func (c *compiler) byShortcuts(pattern *ast.ObjectPattern, source ast.Expression, how purpose) stmt {
	if c.known(source).Kind() != value.KindBuiltin && c.shortcut(source, nil) == nil || !c.isSimple(pattern) {
		return nil
	}
	var statements []stmt
	for _, p := range pattern.Properties {
		key, target, fallback := partsOf(p)
		member := &ast.BracketExpression{Left: source, Member: key}
		var statement stmt
		if inner, ok := target.(*ast.ObjectPattern); ok && fallback == nil {
			statement = c.byShortcuts(inner, member, how)
		}
		if statement == nil {
			statement = store(c.operand(member), c.withDefault(target, fallback, how))
		}
		statements = append(statements, statement)
	}
	return sequence(statements)
}

// isSimple reports whether a pattern has some members, no rest, and only constants for its keys and fallbacks.
func (c *compiler) isSimple(target ast.Expression) bool {
	if list, ok := target.(*ast.ArrayPattern); ok {
		return list.Rest == nil && !slices.ContainsFunc(list.Elements, func(e ast.Expression) bool { return e != nil && !c.isSimple(e) })
	}
	pattern, ok := target.(*ast.ObjectPattern)
	if !ok {
		_, isName := target.(*ast.Identifier)
		return isName
	}
	return pattern.Rest == nil && len(pattern.Properties) > 0 && !slices.ContainsFunc(pattern.Properties, func(p ast.Property) bool {
		key, target, fallback := partsOf(p)
		return c.known(key).IsNothing() || fallback != nil && c.known(fallback).IsNothing() && c.tableSize(fallback) < 0 || !c.isSimple(target)
	})
}
