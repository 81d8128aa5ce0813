package sandbox

import (
	"math"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dop251/goja"

	"github.com/weir-stream/weir/internal/js/value"
)

// Native implements value.Interpreter. What is in a tree is shown through a view, and a fresh container is copied.
func (s *Sandbox) Native(v value.Value) goja.Value {
	s.copies = s.copies[:0]
	return s.toGoja(v)
}

func (s *Sandbox) natives(args value.Args) []goja.Value {
	values := make([]goja.Value, len(args))
	for i, arg := range args {
		values[i] = s.Native(arg)
	}
	return values
}

func (s *Sandbox) toGoja(v value.Value) goja.Value {
	switch v.Kind() {
	case value.KindNumber:
		return s.nativeNumber(v)
	case value.KindText:
		if v.IsBorrowed() {
			return value.Primitive(strings.Clone(v.Text()))
		}
		return value.Primitive(v.Text())
	case value.KindNothing, value.KindUndefined:
		return goja.Undefined()
	case value.KindNull:
		return goja.Null()
	case value.KindBool:
		return value.Primitive(v.Truthy())
	case value.KindBigInt:
		return value.Primitive(v.BigInt())
	case value.KindForeign:
		return v.Foreign()
	case value.KindBuiltin:
		return s.builtin(v.Builtin())
	case value.KindDate:
		return s.h.ForeignDate(v, s.newDate)
	case value.KindPlain, value.KindArray, value.KindMap, value.KindSet:
		if v.Object().IsStored() {
			return s.viewOf(v.Object())
		}
		return s.copyOf(v)
	}
	return s.newHandle(v)
}

func (s *Sandbox) nativeNumber(v value.Value) goja.Value {
	if v.Digits() != "" {
		return s.nativeLong(v)
	}
	n := int(v.Float())
	if uint(n) >= uint(len(s.small)) || value.Int(n) != v {
		return value.Primitive(v.Float())
	}
	if s.small[n] == nil {
		s.small[n] = value.Primitive(n)
	}
	return s.small[n]
}

func (s *Sandbox) newDate(millis float64) goja.Value {
	date, err := s.vm.New(s.date, value.Primitive(millis))
	must(err)
	return date
}

// copyOf makes ordinary objects of a fresh container, which is not used again.
func (s *Sandbox) copyOf(v value.Value) *goja.Object {
	o := v.Object()
	if o.View > 0 {
		return s.copies[o.View-1]
	}
	twin := s.newContainer(v.Kind())
	s.copies = append(s.copies, twin)
	o.View = int32(len(s.copies))
	var few [16]int
	for _, i := range o.Order(few[:0]) {
		switch item := s.toGoja(o.Slots()[i]); v.Kind() {
		case value.KindPlain:
			s.define(twin, s.toGoja(o.Key(i)).String(), item)
		case value.KindArray:
			s.define(twin, strconv.Itoa(i), item)
		case value.KindSet:
			s.invoke(twin, "add", item)
		default:
			s.invoke(twin, "set", item, s.toGoja(o.Slots()[i+1]))
		}
	}
	return twin
}

func (s *Sandbox) newContainer(kind value.Kind) *goja.Object {
	constructor := s.newMap
	switch kind {
	case value.KindPlain:
		return s.vm.NewObject()
	case value.KindArray:
		return s.vm.NewArray()
	case value.KindSet:
		constructor = s.newSet
	}
	object, err := s.vm.New(constructor)
	must(err)
	return object
}

// Lend implements value.Interpreter.
func (s *Sandbox) Lend(v value.Value) value.Value { return value.Foreign(s.Native(v)) }

// A wrapper is one of Weir's values as goja holds it.
type wrapper interface{ unwrap() value.Value }

var wrapperTypes = [...]reflect.Type{
	reflect.TypeFor[handle](), reflect.TypeFor[*objectView](), reflect.TypeFor[*arrayView](), reflect.TypeFor[*collectionView](), reflect.TypeFor[*hostView](),
}

// fromGoja returns one of goja's own objects as a foreign value.
func (s *Sandbox) fromGoja(v goja.Value) value.Value {
	switch v := v.(type) {
	case nil:
		return value.Undefined()
	case *goja.Object:
		if slices.Contains(wrapperTypes[:], v.ExportType()) {
			return v.Export().(wrapper).unwrap()
		}
		return value.Foreign(v)
	case *goja.Symbol:
		return value.Foreign(v)
	}
	switch {
	case goja.IsNumber(v):
		return s.fromNumber(v)
	case goja.IsUndefined(v):
		return value.Undefined()
	case goja.IsString(v):
		s.checkText(v)
		return value.Text(v.String())
	case goja.IsNull(v):
		return value.Null()
	case goja.IsBigInt(v):
		return value.BigInt(v.Export().(*big.Int))
	}
	return value.Bool(v.ToBoolean())
}

// member is fromGoja for what the script may read back. Go's text cannot hold half of a surrogate pair.
func (s *Sandbox) member(v goja.Value) value.Value {
	converted := s.fromGoja(v)
	if converted.IsText() && !converted.IsASCII() && isIllFormed(v, converted.Text()) {
		return value.Foreign(v)
	}
	return converted
}

func isIllFormed(v goja.Value, text string) bool {
	return strings.ContainsRune(text, utf8.RuneError) && !value.Primitive(text).SameAs(v)
}

// kindOf returns KindForeign for an object of no class that Weir can store. Plain includes the instances of a script's own classes.
func (s *Sandbox) kindOf(object *goja.Object) value.Kind {
	switch name := object.ClassName(); {
	case name == "Array":
		return value.KindArray
	case name == "Date":
		return value.KindDate
	case name == "Object" && object.Prototype() == s.prototypes[value.KindPlain]:
		return value.KindPlain
	}
	switch tagOf(object) {
	case "Object":
		return value.KindPlain
	case "Map":
		return value.KindMap
	case "Set":
		return value.KindSet
	}
	return value.KindForeign
}

func tagOf(object *goja.Object) string {
	if tag := object.GetSymbol(goja.SymToStringTag); tag != nil && goja.IsString(tag) {
		return tag.String()
	}
	return object.ClassName()
}

// Open implements value.Interpreter.
func (s *Sandbox) Open(v value.Value) value.Value {
	h := s.h
	object, isObject := v.Foreign().(*goja.Object)
	if !isObject && goja.IsString(v.Foreign()) {
		return value.Text(v.Foreign().String())
	} else if !isObject {
		return v
	}
	switch kind := s.kindOf(object); kind {
	case value.KindPlain:
		names := object.Keys()
		o := h.NewPlain(len(names))
		o.Bare = object.Prototype() == nil
		for _, name := range names {
			h.Define(o, name, s.fromGoja(object.Get(name)), value.FromData)
		}
		return o.Value()
	case value.KindArray:
		return s.openArray(object)
	case value.KindMap, value.KindSet:
		o := h.New(kind, 0)
		s.invoke(object, "forEach", s.function(func(call goja.FunctionCall) goja.Value {
			if position := h.Enter(o, s.fromGoja(call.Argument(1))); kind == value.KindMap {
				h.Set(o, position+1, s.fromGoja(call.Argument(0)))
			}
			return nil
		}))
		return o.Value()
	case value.KindDate:
		if t, ok := object.Export().(time.Time); ok {
			return h.NewDate(float64(t.UnixMilli()))
		}
		return h.NewDate(math.NaN())
	}
	return v
}

func (s *Sandbox) openArray(array *goja.Object) value.Value {
	s.checkList(array)
	items := s.h.Values(int(lengthOf(array)))
	for i := range items {
		items[i] = s.fromGoja(array.GetIdx(int64(i)))
	}
	return s.h.NewWith(value.KindArray, items).Value()
}

// ToJSON implements value.Interpreter.
func (s *Sandbox) ToJSON(v value.Value) (method value.Value, inherited bool) {
	object, ok := v.Foreign().(*goja.Object)
	if !ok {
		return method, false
	}
	found := object.Get("toJSON")
	if _, callable := goja.AssertFunction(found); !callable || s.kindOf(object) > value.KindSet {
		return method, false
	}
	prototype := object.Prototype()
	return value.Foreign(found), s.kindOf(object) == value.KindPlain && prototype != nil && prototype.Get("toJSON") != nil
}

// Noun implements value.Interpreter.
func (s *Sandbox) Noun(v value.Value) string {
	switch native := s.Native(v).(type) {
	case *goja.Symbol:
		return "a symbol"
	case *goja.Object:
		if v.IsCallable() {
			return "a function"
		} else if v.Kind() == value.KindDuration {
			return "a duration"
		}
		return "an object of type " + tagOf(native)
	}
	return "text"
}
