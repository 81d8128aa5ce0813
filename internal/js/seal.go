package js

import (
	_ "embed"
	"encoding/json"
	"sync"

	"github.com/dop251/goja"
)

//go:embed seal.js
var sealSource string

var sealProgram = sync.OnceValue(func() *goja.Program { return goja.MustCompile("built-in", sealSource, true) })

// seal finishes the globals and makes them read-only.
func (rt *Runtime) seal() {
	Must(rt.VM.Set("structuredClone", func(call goja.FunctionCall) goja.Value {
		return rt.Clone(call.Argument(0))
	}))
	rt.boundParsing()
	rt.keepDatesInUTC()
	_, err := rt.VM.RunProgram(sealProgram())
	Must(err)
}

// boundParsing keeps text from a record from overflowing Go's stack, which would end the process.
func (rt *Runtime) boundParsing() {
	object := rt.VM.Get("JSON").(*goja.Object)
	parse, _ := goja.AssertFunction(object.Get("parse"))
	Must(object.Set("parse", func(call goja.FunctionCall) goja.Value {
		text := call.Argument(0).ToString()
		// The standard library refuses over 10,000 levels, and does not recurse to find out.
		if s := text.String(); len(s) > maxCallDepth && !json.Valid([]byte(s)) {
			text = Primitive(s[:maxCallDepth] + "\x00")
		}
		result, err := parse(nil, text, call.Argument(1))
		Must(err)
		return result
	}))
}

// Clone is structuredClone.
func (rt *Runtime) Clone(v goja.Value) goja.Value { return rt.clone(v, map[*goja.Object]goja.Value{}) }

// clone keeps in made the copy of each object met so far.
func (rt *Runtime) clone(v goja.Value, made map[*goja.Object]goja.Value) goja.Value {
	object, ok := v.(*goja.Object)
	if !ok {
		return v
	}
	if known := made[object]; known != nil {
		return known
	}
	var twin *goja.Object
	class := rt.Classify(object)
	switch class {
	case Date:
		twin = rt.NewDate(rt.DateMillis(object))
	case Moment:
		twin = rt.Moments().Object(*object.Export().(*MomentValue))
	case Decimal:
		twin = object
	case Map, Set:
		twin = rt.NewCollection(class)
	case Array:
		twin = rt.VM.NewArray()
	case Plain:
		twin = rt.VM.NewObject()
	default:
		rt.Throw("%s cannot be cloned", rt.Noun(object))
	}
	made[object] = twin
	rt.Each(object, class, func(key, value goja.Value) {
		switch value = rt.clone(value, made); class {
		case Map:
			rt.Invoke(twin, "set", rt.clone(key, made), value)
		case Set:
			rt.Invoke(twin, "add", value)
		case Array:
			rt.Invoke(twin, "push", value)
		default:
			rt.Define(twin, key.String(), value)
		}
	})
	return twin
}
