package sandbox

import (
	"strings"

	"github.com/dop251/goja"

	"github.com/weir-stream/weir/internal/js/value"
)

// A view is a container in a tree, for as long as the call lasts.
type view struct {
	s      *Sandbox
	object *value.Object
	// tree names the last one that it was in.
	tree string
	// shown is what the script holds, one of wrappers.
	shown    *goja.Object
	wrappers [value.KindSet + 1]*goja.Object
}

func (s *Sandbox) viewOf(o *value.Object) *goja.Object {
	if o.View > 0 {
		return s.views[o.View-1].shown
	}
	if s.opened == len(s.views) {
		s.views = append(s.views, &view{s: s})
	}
	v, kind := s.views[s.opened], o.Value().Kind()
	s.opened++
	if v.wrappers[kind] == nil {
		v.wrappers[kind] = v.wrap(kind)
	}
	v.object, v.tree, v.shown, o.View = o, s.h.TreeName(o), v.wrappers[kind], int32(s.opened)
	prototype := s.prototype(kind)
	if o.Bare {
		prototype = nil
	}
	if v.shown.Prototype() != prototype {
		must(v.shown.SetPrototype(prototype))
	}
	return v.shown
}

func (v *view) wrap(kind value.Kind) *goja.Object {
	switch kind {
	case value.KindPlain:
		return v.s.vm.NewDynamicObject(&objectView{v})
	case value.KindArray:
		return v.s.vm.NewDynamicArray(&arrayView{v})
	}
	return v.s.vm.NewDynamicObject(&collectionView{view: v})
}

func (s *Sandbox) closeViews() {
	const mostKept = 1024
	for _, v := range s.views[:s.opened] {
		v.object.View, v.object = 0, nil
	}
	s.opened = 0
	if len(s.views) > mostKept {
		s.views = nil
	}
}

func (v *view) container() *value.Object {
	if v.object == nil {
		v.s.refuseKept(v.tree)
	}
	return v.object
}

func (s *Sandbox) refuseKept(tree string) {
	s.throw("a part of %s was kept from an earlier call; copy it with structuredClone", tree)
}

func (v *view) unwrap() value.Value { return v.container().Value() }

// property is Native for a goja.DynamicObject, which gives nil for what it lacks.
func (s *Sandbox) property(v value.Value) goja.Value {
	if v.IsNothing() {
		return nil
	}
	return s.Native(v)
}

// An objectView is a goja.DynamicObject.
type objectView struct{ *view }

func (o *objectView) Has(name string) bool       { return o.container().Find(name) >= 0 }
func (o *objectView) Get(name string) goja.Value { return o.s.property(o.container().Get(name)) }
func (o *objectView) Keys() []string             { return o.container().Names() }

func (o *objectView) Set(name string, v goja.Value) bool {
	o.s.h.Put(o.container(), name, o.s.member(v), value.FromData)
	return true
}

func (o *objectView) Delete(name string) bool {
	if i := o.container().Find(name); i >= 0 {
		o.s.h.Remove(o.object, i)
	}
	return true
}

// An arrayView is a goja.DynamicArray. A hole in it is undefined.
type arrayView struct{ *view }

func (a *arrayView) Len() int { return len(a.container().Slots()) }

func (a *arrayView) Get(index int) goja.Value {
	if index < 0 || index >= a.Len() {
		return nil
	}
	return a.s.Native(a.object.Slots()[index])
}

func (a *arrayView) Set(index int, v goja.Value) bool {
	if index < 0 {
		a.s.throw("an array in %s cannot have the index %d", a.tree, index)
	}
	if index >= a.Len() {
		a.SetLen(index + 1)
	}
	a.s.h.Set(a.object, index, a.s.member(v))
	return true
}

func (a *arrayView) SetLen(length int) bool {
	if length < 0 || length > value.MaxItems {
		a.s.throw("an array in %s cannot have %d items", a.tree, length)
	}
	for a.Len() < length {
		a.s.h.Append(a.object, value.Undefined())
	}
	a.s.h.Truncate(a.object, length)
	return true
}

// noProperties is a goja.DynamicObject whose properties are all its prototype's.
type noProperties struct{}

func (noProperties) Get(string) goja.Value       { return nil }
func (noProperties) Set(string, goja.Value) bool { return false }
func (noProperties) Has(string) bool             { return false }
func (noProperties) Delete(string) bool          { return true }
func (noProperties) Keys() []string              { return nil }

// A collectionView is a Map or a Set.
type collectionView struct {
	noProperties
	*view
}

// A handle is a Decimal, a moment, a duration or an iterator. goja takes equal handles for one object.
type handle struct {
	noProperties
	s *Sandbox
	v value.Value
	// call is the heap's last in which it may be used, or 0 for one that is in no tree.
	call uint64
}

func (s *Sandbox) newHandle(v value.Value) *goja.Object {
	held := handle{s: s, v: v}
	if v.Kind() == value.KindIterator || v.HasObject() && v.Object().IsStored() {
		held.call = s.h.Calls()
	}
	object := s.vm.NewDynamicObject(held)
	must(object.SetPrototype(s.prototype(v.Kind())))
	return object
}

func (h handle) unwrap() value.Value {
	if h.call != 0 && h.call != h.s.h.Calls() {
		h.s.refuseKept("a session")
	}
	return h.v
}

// A hostView is a builtin that has properties, such as `payload`.
type hostView struct {
	s *Sandbox
	*value.Builtin
}

func (v *hostView) unwrap() value.Value     { return v.Value() }
func (v *hostView) Delete(name string) bool { return v.Properties.Delete(name) }

func (v *hostView) Has(name string) bool {
	return v.Properties.Has(name) || !v.Members[name].IsNothing()
}

func (v *hostView) Get(name string) goja.Value {
	if own := v.Properties.Get(name); !own.IsNothing() {
		return v.s.Native(own)
	}
	return v.s.property(v.Members[name])
}

func (v *hostView) Set(name string, member goja.Value) bool {
	v.Properties.Set(name, v.s.member(member))
	return true
}

func (v *hostView) Keys() (names []string) {
	for _, name := range v.Properties.Keys() {
		names = append(names, strings.Clone(name))
	}
	return names
}
