package sandbox

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/dop251/goja"

	"github.com/weir-stream/weir/internal/js/value"
)

// goja cannot interrupt a built-in function, and does not count those that call
// each other. One that overflowed Go's stack or asked for more memory than there
// is would end the process, so each is checked before it starts.

const (
	// longestText is in UTF-16 units.
	longestText = 1 << 26
	longestList = 1 << 24
	// longestCode bounds what the parsers of code and patterns, which recurse, are given at run time.
	longestCode = 1 << 16
	// maxBuiltInDepth is low because the time that a throw takes grows with its square.
	maxBuiltInDepth = 1000
)

type native = func(goja.FunctionCall) goja.Value

// guardedOwners have the built-in functions that can call others, or whose cost is not that of their arguments.
const guardedOwners = `[Array, Array.prototype, String, String.prototype, Object, Object.prototype, Error.prototype, RegExp.prototype,
	Date.prototype, Function.prototype, Object.getPrototypeOf(Uint8Array), Object.getPrototypeOf(Uint8Array.prototype), JSON, Reflect, BigInt]`

func (s *Sandbox) guardBuiltIns() {
	s.boundJSON()
	owners, err := s.vm.RunString(guardedOwners)
	must(err)
	arrays, checks := s.vm.NewArray().Prototype(), s.sizeChecks()
	s.vm.ForOf(owners, func(v goja.Value) bool {
		owner := v.(*goja.Object)
		for _, name := range owner.GetOwnPropertyNames() {
			check := checks[name]
			if check == nil && owner == arrays && !slices.Contains([]string{"push", "pop", "at"}, name) {
				check = func(call goja.FunctionCall) { s.checkList(call.This) }
			}
			s.guard(owner, name, check)
		}
		return true
	})
	must(arrays.SetSymbol(goja.SymIterator, arrays.Get("values")))
}

// guard replaces a method with one that counts its depth and stops when time is up. check may be nil.
func (s *Sandbox) guard(owner *goja.Object, name string, check func(goja.FunctionCall)) {
	// Replacing exec would slow every match.
	if name == "constructor" || name == "prototype" || name == "__proto__" || name == "exec" {
		return
	}
	var member goja.Value
	// Some getters throw for the prototype itself.
	_ = s.vm.Try(func() { member = owner.Get(name) })
	if _, isFunction := goja.AssertFunction(member); !isFunction {
		return
	}
	original := member.(*goja.Object)
	run := original.Export().(native)
	guarded := s.function(func(call goja.FunctionCall) goja.Value {
		if s.builtInDepth >= maxBuiltInDepth || s.watch.fired.Load() != nil {
			s.throwRange("calls of built-in functions are nested over %d deep", maxBuiltInDepth)
		}
		s.builtInDepth++
		defer func() { s.builtInDepth-- }()
		s.checkText(call.This)
		for _, arg := range call.Arguments {
			s.checkText(arg)
		}
		if check != nil {
			check(call)
		}
		return run(call)
	}).(*goja.Object)
	for _, property := range []string{"name", "length"} {
		must(guarded.DefineDataProperty(property, original.Get(property), goja.FLAG_FALSE, goja.FLAG_TRUE, goja.FLAG_FALSE))
	}
	must(owner.DefineDataProperty(name, guarded, goja.FLAG_NOT_SET, goja.FLAG_NOT_SET, goja.FLAG_NOT_SET))
}

// sizeChecks gives, by name, a check for each method that can make much from little.
func (s *Sandbox) sizeChecks() map[string]func(goja.FunctionCall) {
	checks := map[string]func(goja.FunctionCall){}
	bound := func(names string, most float64, sizeOf func(goja.FunctionCall) float64) {
		for name := range strings.FieldsSeq(names) {
			checks[name] = func(call goja.FunctionCall) {
				if sizeOf(call) > most {
					s.throwRange("%s would make something too long", name)
				}
			}
		}
	}
	const itemSize = 16
	bound("repeat", longestText, func(call goja.FunctionCall) float64 { return lengthOf(call.This) * call.Argument(0).ToFloat() })
	bound("padStart padEnd asIntN asUintN", longestText, func(call goja.FunctionCall) float64 { return call.Argument(0).ToFloat() })
	bound("fill", longestText/itemSize, func(call goja.FunctionCall) float64 { return lengthOf(call.This) })
	bound("from raw", longestText/itemSize, func(call goja.FunctionCall) float64 { return lengthOf(call.Argument(0)) })
	bound("apply construct", longestList, func(call goja.FunctionCall) float64 {
		return max(lengthOf(call.Argument(1)), lengthOf(call.Argument(2)))
	})
	bound("match matchAll search", longestCode, func(call goja.FunctionCall) float64 { return lengthOf(call.Argument(0)) })
	bound("concat", longestText, func(call goja.FunctionCall) float64 {
		size := lengthOf(call.This)
		for _, arg := range call.Arguments {
			size += lengthOf(arg)
		}
		if goja.IsString(call.This) {
			return size
		}
		return size * (longestText / longestList)
	})
	bound("replace replaceAll", longestText, replacedLength)
	bound("join", longestText, s.joinedLength)
	return checks
}

// lengthOf is 0 for what has no length.
func lengthOf(v goja.Value) float64 {
	switch v := v.(type) {
	case goja.String:
		return float64(v.Length())
	case *goja.Object:
		if length := v.Get("length"); length != nil {
			return float64(length.ToInteger())
		}
	}
	return 0
}

// replacedLength allows for a pattern that matches everywhere, unless the replacement is short.
func replacedLength(call goja.FunctionCall) float64 {
	const short = 1 << 10
	with, isText := call.Argument(1).(goja.String)
	if !isText || with.Length() < short && lengthOf(call.This) < longestText/short {
		return 0
	}
	matches := lengthOf(call.This)
	if sought := call.Argument(0); goja.IsString(sought) {
		matches = float64(strings.Count(call.This.String(), sought.String()))
	}
	return matches * float64(with.Length()) / short
}

// joinedLength counts the separators and the items that are text.
func (s *Sandbox) joinedLength(call goja.FunctionCall) float64 {
	s.checkList(call.This)
	count := lengthOf(call.This)
	size := count * lengthOf(call.Argument(0))
	if list, ok := call.This.(*goja.Object); ok {
		for i := range int64(count) {
			if text, ok := list.GetIdx(i).(goja.String); ok {
				size += float64(text.Length())
			}
		}
	}
	return size
}

func (s *Sandbox) checkList(v goja.Value) {
	if lengthOf(v) > longestList {
		s.throwRange("an array cannot have over %d items", longestList)
	}
}

// checkText refuses text that joining has made too long to spell out.
func (s *Sandbox) checkText(v goja.Value) {
	if text, ok := v.(goja.String); ok && text.Length() > longestText {
		s.throwRange("text cannot have over %d characters", longestText)
	}
}

func (s *Sandbox) boundJSON() {
	object := s.vm.Get("JSON").(*goja.Object)
	parse, stringify := object.Get("parse").Export().(native), object.Get("stringify").Export().(native)
	must(object.Set("parse", func(call goja.FunctionCall) goja.Value {
		text := call.Argument(0).ToString()
		// The standard library refuses over 10,000 levels, and does not recurse to find out.
		if spelled := text.String(); len(spelled) > maxCallDepth && !json.Valid([]byte(spelled)) {
			text = value.Primitive(spelled[:maxCallDepth] + "\x00")
		}
		return parse(goja.FunctionCall{Arguments: []goja.Value{text, call.Argument(1)}})
	}))
	must(object.Set("stringify", func(call goja.FunctionCall) goja.Value {
		replace, _ := goja.AssertFunction(call.Argument(1))
		text := stringify(goja.FunctionCall{Arguments: []goja.Value{call.Argument(0), s.boundingReplacer(replace), call.Argument(2)}})
		if _, isObject := call.Argument(1).(*goja.Object); isObject && replace == nil {
			// A list of names cannot be given together with a function.
			return stringify(call)
		}
		return text
	}))
}

// boundingReplacer sees all that JSON.stringify writes, and stops it if that is too deep or too long. replace may be nil.
func (s *Sandbox) boundingReplacer(replace goja.Callable) goja.Value {
	var open []goja.Value
	size := 0.0
	return s.function(func(call goja.FunctionCall) goja.Value {
		v := call.Argument(1)
		if replace != nil {
			var err error
			v, err = replace(call.This, call.Arguments...)
			must(err)
		}
		for len(open) > 0 && open[len(open)-1] != call.This {
			open = open[:len(open)-1]
		}
		size += lengthOf(call.Argument(0)) + float64(len(open)) + 1
		if goja.IsString(v) {
			size += lengthOf(v)
		} else if _, isObject := v.(*goja.Object); isObject {
			open = append(open, v)
		}
		if len(open) > maxCallDepth || size > longestText || s.watch.fired.Load() != nil {
			s.throwRange("JSON.stringify would make something too long or too deep")
		}
		return v
	})
}
