package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// prefetch asks for cache lines. It has no result, so its twin does nothing.
func prefetch() {
	build.TEXT("Prefetch", build.NOSPLIT, "func(first, second, toChange uintptr)")
	for _, name := range []string{"first", "second"} {
		address := parameter(name)
		build.PREFETCHT0(operand.Mem{Base: address})
		build.PREFETCHT0(operand.Mem{Base: address, Disp: 63})
	}
	build.Load(build.Param("toChange"), reg.RAX)
	build.Comment("PREFETCHW offset(AX), which the assembler does not know.")
	for _, offset := range []uint32{0, 64, 127} {
		build.Instruction(&ir.Instruction{Opcode: "LONG", Operands: []operand.Op{operand.U32(0x480d0f | offset<<24)}, Inputs: []operand.Op{reg.RAX}})
	}
	build.RET()
}

func prefetchEach() {
	build.TEXT("PrefetchEach", build.NOSPLIT, "func(addresses []uintptr)")
	list, left, address := build.GP64(), build.GP64(), build.GP64()
	build.Load(build.Param("addresses").Base(), list)
	build.Load(build.Param("addresses").Len(), left)
	build.Label("next")
	build.SUBQ(operand.U8(1), left)
	build.JCS(to("done"))
	build.MOVQ(operand.Mem{Base: list, Index: left, Scale: 8}, address)
	build.PREFETCHT0(operand.Mem{Base: address})
	build.JMP(to("next"))
	build.Label("done")
	build.RET()
}
