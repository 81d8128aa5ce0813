package js

import (
	_ "embed"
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
	rt.guardBuiltIns()
	rt.addOperandChecks()
	rt.keepDatesInUTC()
	_, err := rt.VM.RunProgram(sealProgram())
	Must(err)
}
