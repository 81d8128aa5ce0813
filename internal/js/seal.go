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
