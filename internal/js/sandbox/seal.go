package sandbox

import (
	_ "embed"
	"sync"

	"github.com/dop251/goja"

	"github.com/weir-stream/weir/internal/js/library"
)

//go:embed seal.js
var sealSource string

var sealProgram = sync.OnceValue(func() *goja.Program { return goja.MustCompile("built-in", sealSource, true) })

// seal finishes the globals and makes them read-only.
func (s *Sandbox) seal() {
	for _, name := range []string{"Decimal", "structuredClone"} {
		must(s.vm.Set(name, s.Native(library.Globals()[name])))
	}
	s.guardBuiltIns()
	s.addOperandChecks()
	s.keepDatesInUTC()
	_, err := s.vm.RunProgram(sealProgram())
	must(err)
}
