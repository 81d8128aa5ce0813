package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// findSeparators is format.findSeparatorsPortably.
func findSeparators() {
	quotes, backslashes, controls := repeated("quotes", '"'), repeated("backslashes", '\\'), repeated("controls", ' '-1)

	build.TEXT("findSeparatorsAVX2", build.NOSPLIT, "func(text *byte, separator byte, positions *int32, limit int) (count, stop int)")
	text, positions, limit := parameter("text"), parameter("positions"), parameter("limit")
	separator, v, w, x := build.YMM(), build.YMM(), build.YMM(), build.YMM()
	address, _ := build.Param("separator").Resolve()
	build.VPBROADCASTB(address.Addr, separator)
	quote, backslash, control := load(quotes), load(backslashes), load(controls)
	i, count, found, stops, scratch, next := build.GP64(), build.GP64(), build.GP64(), build.GP64(), build.GP64(), build.GP64()
	build.XORL(i.As32(), i.As32())
	build.XORL(count.As32(), count.As32())
	half := func(offset int, found, stops reg.GPVirtual) {
		build.VMOVDQU(operand.Mem{Base: text, Index: i, Scale: 1, Disp: offset}, v)
		build.VPMINUB(control, v, w)
		build.VPCMPEQB(w, v, w)
		build.VPCMPEQB(quote, v, x)
		build.VPOR(x, w, w)
		build.VPCMPEQB(backslash, v, x)
		build.VPOR(x, w, w)
		build.VPCMPEQB(separator, v, v)
		build.VPANDN(w, v, w)
		build.VPMOVMSKB(v, found.As32())
		build.VPMOVMSKB(w, stops.As32())
	}

	build.Label("block")
	half(0, found, stops)
	half(32, scratch, next)
	build.SHLQ(operand.U8(32), scratch)
	build.SHLQ(operand.U8(32), next)
	build.ORQ(scratch, found)
	build.ORQ(next, stops)
	build.BLSMSKQ(stops, scratch)
	build.ANDQ(scratch, found)
	build.LEAQ(operand.Mem{Base: positions, Index: count, Scale: 4}, next)
	build.POPCNTQ(found, scratch)
	build.ADDQ(scratch, count)

	build.Comment("Writing several positions whether or not there are so many saves a branch that cannot be predicted.")
	build.Label("write")
	const unrolled = 8
	for n := range unrolled {
		build.TZCNTQ(found, scratch)
		build.BLSRQ(found, found)
		build.ADDL(i.As32(), scratch.As32())
		build.MOVL(scratch.As32(), operand.Mem{Base: next, Disp: 4 * n})
	}
	build.ADDQ(operand.U8(4*unrolled), next)
	build.TESTQ(found, found)
	build.JNE(to("write"))

	build.TZCNTQ(stops, scratch)
	build.JCC(to("done"))
	build.ADDQ(operand.U8(64), i)
	build.CMPQ(count, limit)
	build.JLE(to("block"))

	build.Label("done")
	build.ADDQ(scratch, i)
	build.VZEROUPPER()
	build.Store(count, build.Return("count"))
	build.Store(i, build.Return("stop"))
	build.RET()
}
