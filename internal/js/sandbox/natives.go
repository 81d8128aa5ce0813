package sandbox

import (
	"strings"

	"github.com/dop251/goja"

	"github.com/weir-stream/weir/internal/js/value"
)

// adapt makes a native function one of goja's.
func (s *Sandbox) adapt(f value.Native) native {
	h := s.h
	return func(call goja.FunctionCall) goja.Value {
		this, args := s.fromGoja(call.This), h.Push(len(call.Arguments))
		for i, arg := range call.Arguments {
			args[i] = s.fromGoja(arg)
		}
		result := f(h, this, args)
		h.Pop(args)
		if result == this {
			return call.This
		}
		return s.Native(result)
	}
}

// awaitable gives a promise only to a script that might call then on it, since await takes any value.
func (s *Sandbox) awaitable(f native) native {
	return func(call goja.FunctionCall) goja.Value {
		result := f(call)
		if !s.code.Chains {
			return result
		}
		promise, resolve, _ := s.vm.NewPromise()
		must(resolve(result))
		return s.vm.ToValue(promise)
	}
}

// Call implements value.Interpreter.
func (s *Sandbox) Call(f, this value.Value, args value.Args) value.Value {
	return s.fromGoja(bind(f.Foreign())(s.Native(this), s.natives(args)...))
}

func (s *Sandbox) builtin(b *value.Builtin) *goja.Object {
	if s.builtins[b] == nil {
		s.builtins[b] = s.newBuiltin(b)
	}
	return s.builtins[b]
}

func (s *Sandbox) newBuiltin(b *value.Builtin) *goja.Object {
	switch {
	case b.Properties != nil:
		return s.vm.NewDynamicObject(&hostView{s, b})
	case b.Call == nil && b.Members == nil:
		// It is only a token, such as moment.ISO_8601, and must come back as itself.
		return s.newHandle(b.Value())
	}
	object := s.newCallable(b)
	for name, member := range b.Members {
		s.defineFixed(object, name, s.toGoja(member))
	}
	if b.Makes != value.KindNothing {
		s.defineFixed(object, "prototype", s.prototype(b.Makes))
	}
	s.finish(object, b.Refused)
	return object
}

func (s *Sandbox) newCallable(b *value.Builtin) *goja.Object {
	switch {
	case b.Construct != nil:
		construct := s.adapt(b.Construct)
		constructor := s.vm.ToValue(func(call goja.ConstructorCall) *goja.Object {
			return construct(goja.FunctionCall{Arguments: call.Arguments}).(*goja.Object)
		}).(*goja.Object)
		// The prototype that it has been given cannot be replaced.
		s.addClass(b.Makes, constructor.Get("prototype").(*goja.Object))
		return constructor
	case b.Awaitable:
		return s.function(s.awaitable(s.adapt(b.Call))).(*goja.Object)
	case b.Call != nil:
		return s.function(s.adapt(b.Call)).(*goja.Object)
	}
	return s.vm.NewObject()
}

// finish makes the mere reading of each refused name an error, and freezes the object.
func (s *Sandbox) finish(object *goja.Object, refused map[string]string) {
	for name, message := range refused {
		getter := s.function(func(goja.FunctionCall) goja.Value {
			s.Throw(message)
			return nil
		})
		must(object.DefineAccessorProperty(name, getter, nil, goja.FLAG_FALSE, goja.FLAG_FALSE))
	}
	s.invoke(s.vm.Get("Object").(*goja.Object), "freeze", object)
}

// prototype returns what the wrappers of a kind inherit.
func (s *Sandbox) prototype(kind value.Kind) *goja.Object {
	if s.prototypes[kind] == nil {
		switch kind {
		case value.KindMap, value.KindSet:
			s.addClass(kind, s.newCollectionPrototype(kind))
		case value.KindIterator:
			s.addClass(kind, s.vm.CreateObject(s.vm.Get("Iterator").(*goja.Object).Get("prototype").(*goja.Object)))
		case value.KindBuiltin:
			return s.prototypes[value.KindPlain]
		default:
			s.addClass(kind, s.vm.NewObject())
		}
	}
	return s.prototypes[kind]
}

func (s *Sandbox) addClass(kind value.Kind, prototype *goja.Object) {
	for name := range s.classes[kind].Methods {
		s.defineFixed(prototype, name, s.method(kind, name))
	}
	s.finish(prototype, s.classes[kind].Refused)
	s.prototypes[kind] = prototype
}

func (s *Sandbox) method(kind value.Kind, name string) goja.Value {
	method := s.classes[kind].Methods[name]
	expected := map[value.Kind]string{value.KindMap: "a Map or a Set", value.KindSet: "a Map or a Set", value.KindIterator: "an iterator"}[kind]
	if expected == "" {
		return s.function(s.adapt(method))
	}
	// These count on their receiver, as compiled code chooses them by it.
	return s.function(s.adapt(func(h *value.Heap, this value.Value, args value.Args) value.Value {
		if this.Kind() != kind {
			s.throw("expected %s", expected)
		}
		return method(h, this, args)
	}))
}

// newCollectionPrototype starts that of a stored Map or Set with all but the methods of its class.
func (s *Sandbox) newCollectionPrototype(kind value.Kind) *goja.Object {
	ordinary := s.newContainer(kind).Prototype()
	prototype := s.vm.CreateObject(ordinary)
	for _, name := range ordinary.GetOwnPropertyNames() {
		if s.classes[kind].Methods[name] == nil && name != "size" && name != "constructor" {
			s.defineFixed(prototype, name, s.function(s.onCopy(name)))
		}
	}
	size := s.function(func(call goja.FunctionCall) goja.Value { return s.Native(value.Int(s.collection(call.This).Count())) })
	must(prototype.DefineAccessorProperty("size", size, nil, goja.FLAG_FALSE, goja.FLAG_FALSE))
	iterate := s.method(kind, map[value.Kind]string{value.KindMap: "entries", value.KindSet: "values"}[kind])
	must(prototype.DefineDataPropertySymbol(goja.SymIterator, iterate, goja.FLAG_FALSE, goja.FLAG_FALSE, goja.FLAG_FALSE))
	return prototype
}

func (s *Sandbox) collection(this goja.Value) *value.Object {
	v := s.fromGoja(this)
	if v.Kind() != value.KindMap && v.Kind() != value.KindSet {
		s.throw("expected a Map or a Set")
	}
	return v.Object()
}

// onCopy serves a method that only reads, such as union.
func (s *Sandbox) onCopy(name string) native {
	return func(call goja.FunctionCall) goja.Value {
		o := s.collection(call.This)
		if strings.HasPrefix(name, "getOrInsert") {
			s.throw("a Map in %s has no %s", s.h.TreeName(o), name)
		}
		return s.invoke(s.Native(s.h.Clone(o.Value())).(*goja.Object), name, call.Arguments...)
	}
}
