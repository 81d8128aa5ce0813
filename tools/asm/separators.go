package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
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
	i, count, found, stops, scratch, next := build.GP64(), build.GP64(), build.GP32(), build.GP32(), build.GP64(), build.GP64()
	build.XORL(i.As32(), i.As32())
	build.XORL(count.As32(), count.As32())

	build.Label("block")
	build.VMOVDQU(operand.Mem{Base: text, Index: i, Scale: 1}, v)
	build.VPMINUB(control, v, w)
	build.VPCMPEQB(w, v, w)
	build.VPCMPEQB(quote, v, x)
	build.VPOR(x, w, w)
	build.VPCMPEQB(backslash, v, x)
	build.VPOR(x, w, w)
	build.VPCMPEQB(separator, v, v)
	build.VPANDN(w, v, w)
	build.VPMOVMSKB(v, found)
	build.VPMOVMSKB(w, stops)
	build.BLSMSKL(stops, scratch.As32())
	build.ANDL(scratch.As32(), found)
	build.LEAQ(operand.Mem{Base: positions, Index: count, Scale: 4}, next)
	build.POPCNTL(found, scratch.As32())
	build.ADDQ(scratch, count)

	build.Comment("Writing several positions whether or not there are so many saves a branch that cannot be predicted.")
	build.Label("write")
	const unrolled = 6
	for n := range unrolled {
		build.TZCNTL(found, scratch.As32())
		build.BLSRL(found, found)
		build.ADDL(i.As32(), scratch.As32())
		build.MOVL(scratch.As32(), operand.Mem{Base: next, Disp: 4 * n})
	}
	build.ADDQ(operand.U8(4*unrolled), next)
	build.TESTL(found, found)
	build.JNE(to("write"))

	build.TZCNTL(stops, scratch.As32())
	build.JCC(to("done"))
	build.ADDQ(operand.U8(32), i)
	build.CMPQ(count, limit)
	build.JLE(to("block"))

	build.Label("done")
	build.ADDQ(scratch, i)
	build.VZEROUPPER()
	build.Store(count, build.Return("count"))
	build.Store(i, build.Return("stop"))
	build.RET()
}
