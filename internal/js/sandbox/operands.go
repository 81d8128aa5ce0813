package sandbox

import (
	"math/big"

	"github.com/dop251/goja"
)

// Some operators, too, can take all of the memory or the stack in one step. Their
// operands are passed through these globals, which return them or throw.
const (
	CheckedText     = "weirCheckedText"
	CheckedExponent = "weirCheckedExponent"
	CheckedCode     = "weirCheckedCode"
)

const greatestExponent = 1 << 20

func (s *Sandbox) addOperandChecks() {
	for name, check := range map[string]func(goja.Value){
		CheckedText: s.checkText,
		CheckedExponent: func(v goja.Value) {
			if goja.IsBigInt(v) && v.Export().(*big.Int).CmpAbs(big.NewInt(greatestExponent)) > 0 {
				s.throwRange("a BigInt cannot be raised or shifted by over %d", greatestExponent)
			}
		},
		CheckedCode: func(v goja.Value) {
			if lengthOf(v) > longestCode {
				s.throwRange("code or a pattern made at run time cannot have over %d characters", longestCode)
			}
		},
	} {
		s.defineFixed(s.vm.GlobalObject(), name, s.function(func(call goja.FunctionCall) goja.Value {
			check(call.Argument(0))
			return call.Argument(0)
		}))
	}
}
