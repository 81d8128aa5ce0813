package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// findRows is csv.findRowsPortably. It takes 64 bytes at a time, as one bit each.
func findRows() {
	quotes, backslashes, controls := repeated("quotes", '"'), repeated("backslashes", '\\'), repeated("controls", ' '-1)

	build.TEXT("findRowsAVX2", build.NOSPLIT, "func(text *byte, size int, separator byte, columns int, into *int32, most int) (rows, end int)")
	text, row := parameter("text"), parameter("into")
	separator, low, high, w, x := build.YMM(), build.YMM(), build.YMM(), build.YMM(), build.YMM()
	build.VPBROADCASTB(argument("separator"), separator)
	quote, backslash, control := load(quotes), load(backslashes), load(controls)
	i, count, found, stops, scratch, next := build.GP64(), build.GP64(), build.GP64(), build.GP64(), build.GP64(), build.GP64()
	quoted, quotesSeen, afterSeparator, afterQuote := build.GP64(), build.GP64(), build.GP64(), build.GP64()
	rows := build.GP64()
	// mask sets a bit for each byte that test marks in w.
	mask := func(into reg.GPVirtual, test func(v reg.VecVirtual)) {
		test(low)
		build.VPMOVMSKB(w, into.As32())
		test(high)
		build.VPMOVMSKB(w, scratch.As32())
		build.SHLQ(operand.U8(32), scratch)
		build.ORQ(scratch, into)
	}
	build.XORL(rows.As32(), rows.As32())

	build.Label("row")
	build.MOVQ(text, i)
	build.SUBQ(argument("text"), i)
	build.Store(i, build.Return("end"))
	build.CMPQ(rows, argument("most"))
	build.JEQ(to("done"))
	build.CMPQ(i, argument("size"))
	build.JGE(to("done"))
	build.MOVL(operand.I32(-1), operand.Mem{Base: row, Disp: 4})
	build.XORL(i.As32(), i.As32())
	build.XORL(count.As32(), count.As32())
	build.XORL(quotesSeen.As32(), quotesSeen.As32())
	build.XORL(afterQuote.As32(), afterQuote.As32())
	build.MOVL(operand.U32(1), afterSeparator.As32())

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
	build.LEAQ(operand.Mem{Base: row, Index: count, Scale: 4, Disp: 8}, next)
	build.POPCNTQ(found, scratch)
	build.ADDQ(scratch, count)
	build.CMPQ(count, argument("columns"))
	build.JGE(to("done"))

	build.Comment("Writing several positions whether or not there are so many saves a branch that cannot be predicted.")
	build.Label("write")
	const unrolled = 7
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
	build.LEAQ(operand.Mem{Base: i, Index: scratch, Scale: 1}, i)
	build.JCS(to("block"))

	build.Comment("The row counts if it has every column, its quotes are closed and its line ends here.")
	build.INCQ(count)
	build.CMPQ(count, argument("columns"))
	build.JNE(to("done"))
	build.TESTL(operand.U32(1), quotesSeen.As32())
	build.JNE(to("done"))
	build.MOVL(quotesSeen.As32(), operand.Mem{Base: row})
	build.MOVL(i.As32(), operand.Mem{Base: row, Index: count, Scale: 4, Disp: 4})
	build.CMPB(operand.Mem{Base: text, Index: i, Scale: 1}, operand.U8('\r'))
	build.JNE(to("lineFeed"))
	build.INCQ(i)
	build.Label("lineFeed")
	build.CMPB(operand.Mem{Base: text, Index: i, Scale: 1}, operand.U8('\n'))
	build.JNE(to("done"))
	build.LEAQ(operand.Mem{Base: text, Index: i, Scale: 1, Disp: 1}, text)
	build.INCQ(rows)
	build.LEAQ(operand.Mem{Base: row, Index: count, Scale: 4, Disp: 8}, row)
	build.JMP(to("row"))

	build.Label("done")
	build.VZEROUPPER()
	build.Store(rows, build.Return("rows"))
	build.RET()

	build.Comment("A byte is inside quotes if an odd number lie at or before it.")
	build.Label("quotes")
	inside := next
	build.MOVL(quotesSeen.As32(), inside.As32())
	build.ANDL(operand.U8(1), inside.As32())
	build.XORQ(quoted, inside)
	for shift := uint8(1); shift < 64; shift *= 2 {
		build.MOVQ(inside, scratch)
		build.SHLQ(operand.U8(shift), scratch)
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
