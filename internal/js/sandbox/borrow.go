package sandbox

import (
	"github.com/dop251/goja"

	"github.com/weir-stream/weir/internal/js/value"
)

// Borrow implements value.Interpreter.
func (s *Sandbox) Borrow(function string, this value.Value, args value.Args) (result value.Value) {
	borrow := func() {
		call := goja.FunctionCall{This: s.lent(this), Arguments: make([]goja.Value, len(args))}
		for i, arg := range args {
			call.Arguments[i] = s.lent(arg)
		}
		result = s.returned(s.borrowable(function)(call))
	}
	if s.watch.busy.Load() {
		borrow()
		return result
	}
	s.watch.calls.Add(1)
	if s.try(borrow) != nil {
		s.h.Bail()
	}
	return result
}

func (s *Sandbox) borrowable(function string) native {
	if s.borrowed[function] == nil {
		f, err := s.vm.RunString(function)
		must(err)
		s.borrowed[function] = f.Export().(native)
	}
	return s.borrowed[function]
}

// lent converts an argument of a borrowed function.
func (s *Sandbox) lent(v value.Value) goja.Value {
	switch kind := v.Kind(); {
	case kind == value.KindNumber:
		return value.Primitive(v.Float())
	case kind == value.KindPattern:
		return s.pattern(v.Pattern())
	case kind == value.KindFunction:
		return s.function(func(call goja.FunctionCall) goja.Value {
			args := s.h.Values(len(call.Arguments))
			for i, arg := range call.Arguments {
				args[i] = s.returned(arg)
			}
			return s.lent(s.h.Call(v, value.Undefined(), args))
		})
	case !v.IsPrimitive():
		s.h.Bail()
	}
	return s.Native(v)
}

func (s *Sandbox) pattern(p *value.Pattern) goja.Value {
	if s.patterns[p] == nil {
		made, err := s.vm.New(s.vm.Get("RegExp"), value.Primitive(p.Source), value.Primitive(p.Flags))
		must(err)
		s.patterns[p] = made
	}
	return s.patterns[p]
}

// returned converts what a borrowed function gives.
func (s *Sandbox) returned(v goja.Value) value.Value {
	converted := s.member(v)
	if converted.IsPrimitive() {
		return converted
	}
	list, ok := v.(*goja.Object)
	if !ok || list.ClassName() != "Array" {
		s.h.Bail()
	}
	items := s.h.Values(int(lengthOf(list)))
	for i := range items {
		items[i] = s.returned(list.GetIdx(int64(i)))
	}
	array := s.h.NewWith(value.KindArray, items)
	array.SetNamed(nil) // a match has an index too
	return array.Value()
}
