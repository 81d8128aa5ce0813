package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// findSeparators is format.findSeparatorsPortably.
func findSeparators() {
	quotes, backslashes, controls := repeated("quotes", '"'), repeated("backslashes", '\\'), repeated("controls", ' '-1)

	build.TEXT("findSeparatorsAVX2", build.NOSPLIT, "func(text *byte, separator byte, positions *int32, limit int) (count, stop, quotes int)")
	text, positions, limit := parameter("text"), parameter("positions"), parameter("limit")
	separator, w, x := build.YMM(), build.YMM(), build.YMM()
	address, _ := build.Param("separator").Resolve()
	build.VPBROADCASTB(address.Addr, separator)
	quote, backslash, control := load(quotes), load(backslashes), load(controls)
	i, count, found, stops, scratch, next := build.GP64(), build.GP64(), build.GP64(), build.GP64(), build.GP64(), build.GP64()
	build.XORL(i.As32(), i.As32())
	build.XORL(count.As32(), count.As32())
	quoted, quotesSeen, afterSeparator, afterQuote := build.GP64(), build.GP64(), build.GP64(), build.GP64()
	build.XORL(quotesSeen.As32(), quotesSeen.As32())
	build.MOVL(operand.U32(1), afterSeparator.As32())
	build.XORL(afterQuote.As32(), afterQuote.As32())
	low, high := build.YMM(), build.YMM()
	// mask sets a bit for each of the block's 64 bytes that test marks in w.
	mask := func(into reg.GPVirtual, test func(v reg.VecVirtual)) {
		test(low)
		build.VPMOVMSKB(w, into.As32())
		test(high)
		build.VPMOVMSKB(w, scratch.As32())
		build.SHLQ(operand.U8(32), scratch)
		build.ORQ(scratch, into)
	}

	build.Label("block")
	build.VMOVDQU(operand.Mem{Base: text, Index: i, Scale: 1}, low)
	build.VMOVDQU(operand.Mem{Base: text, Index: i, Scale: 1, Disp: 32}, high)
	mask(found, func(v reg.VecVirtual) { build.VPCMPEQB(separator, v, w) })
	mask(quoted, func(v reg.VecVirtual) { build.VPCMPEQB(quote, v, w) })
	mask(stops, func(v reg.VecVirtual) {
		build.VPMINUB(control, v, w)
		build.VPCMPEQB(w, v, w)
		build.VPCMPEQB(backslash, v, x)
		build.VPOR(x, w, w)
	})
	build.MOVQ(quoted, scratch)
	build.ORQ(quotesSeen, scratch)
	build.JNE(to("quotes"))
	build.ANDNQ(stops, found, stops)

	build.Label("masked")
	build.MOVQ(found, afterSeparator)
	build.SHRQ(operand.U8(63), afterSeparator)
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
	build.Store(quotesSeen, build.Return("quotes"))
	build.RET()

	build.Comment("A byte is inside quotes if an odd number lie at or before it.")
	build.Label("quotes")
	inside := next
	build.MOVL(quotesSeen.As32(), inside.As32())
	build.ANDL(operand.U8(1), inside.As32())
	build.XORQ(quoted, inside)
	for shift := 1; shift < 64; shift *= 2 {
		build.MOVQ(inside, scratch)
		build.SHLQ(operand.U8(uint8(shift)), scratch)
		build.XORQ(scratch, inside)
	}
	build.ANDNQ(found, inside, found)
	build.Comment("Stop at an opening quote that follows no separator, and at anything else after a closing one.")
	build.LEAQ(operand.Mem{Base: afterSeparator, Index: found, Scale: 2}, scratch)
	build.ANDNQ(quoted, scratch, scratch)
	build.ANDQ(inside, scratch)
	build.ORQ(scratch, stops)
	build.ANDNQ(quoted, inside, inside)
	build.LEAQ(operand.Mem{Base: afterQuote, Index: inside, Scale: 2}, scratch)
	build.ORQ(scratch, stops)
	build.ANDNQ(stops, found, stops)
	build.SHRQ(operand.U8(63), inside)
	build.MOVQ(inside, afterQuote)
	build.BLSMSKQ(stops, scratch)
	build.ANDNQ(scratch, stops, scratch)
	build.ANDQ(quoted, scratch)
	build.POPCNTQ(scratch, scratch)
	build.ADDQ(scratch, quotesSeen)
	build.JMP(to("masked"))
}
