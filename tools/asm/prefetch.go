package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// prefetch asks for cache lines, to read or to own. It has no result, so its twin does nothing.
func prefetch() {
	for name, fetch := range []func(offset int){
		func(offset int) { build.PREFETCHT0(operand.Mem{Base: reg.RAX, Disp: offset}) },
		prefetchToOwn,
	} {
		build.TEXT([]string{"prefetchToRead", "prefetchToWrite"}[name], build.NOSPLIT, "func(addresses []uintptr)")
		next, count := build.GP64(), build.GP64()
		build.Load(build.Param("addresses").Base(), next)
		build.Load(build.Param("addresses").Len(), count)
		build.TESTQ(count, count)
		build.JEQ(to("done"))
		build.Label("next")
		build.MOVQ(operand.Mem{Base: next}, reg.RAX)
		for _, offset := range [][]int{{0, 63}, {0, 64, 127}}[name] {
			fetch(offset)
		}
		build.ADDQ(operand.U8(8), next)
		build.DECQ(count)
		build.JNE(to("next"))
		build.Label("done")
		build.RET()
	}
}

// prefetchToOwn is PREFETCHW offset(AX), which Go's assembler does not know.
func prefetchToOwn(offset int) {
	build.Instruction(&ir.Instruction{Opcode: "LONG", Operands: []operand.Op{operand.U32(0x480d0f | offset<<24)}, Inputs: []operand.Op{reg.RAX}})
}
