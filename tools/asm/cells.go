package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// findOdd is csv.findOddPortably. It takes 32 bytes at a time, as one bit each.
func findOdd() {
	constants := map[byte]operand.Mem{}
	for _, b := range []byte("\x1f\",; N+-=@'") {
		constants[b] = repeated(fmt.Sprintf("bytes%02x", b), b)
	}

	build.TEXT("findOddAVX2", build.NOSPLIT, "func(text *byte, size int, separator byte) (position, separators int)")
	text, size := parameter("text"), parameter("size")
	separator, block, w, x := build.YMM(), build.YMM(), build.YMM(), build.YMM()
	argument, _ := build.Param("separator").Resolve()
	build.VPBROADCASTB(argument.Addr, separator)
	i, count, found, spaces, odd, scratch := build.GP64(), build.GP64(), build.GP64(), build.GP64(), build.GP64(), build.GP64()
	afterSeparator, afterSpace := build.GP64(), build.GP64()
	// mask sets a bit for each byte that is marked in w or is in the list.
	mask := func(into reg.GPVirtual, list string) {
		for _, b := range []byte(list) {
			build.VPCMPEQB(constants[b], block, x)
			build.VPOR(x, w, w)
		}
		build.VPMOVMSKB(w, into.As32())
	}
	// follow turns carried into the positions after those in bits.
	follow := func(carried, bits reg.GPVirtual) {
		build.SHRQ(operand.U8(32), carried)
		build.LEAQ(operand.Mem{Base: carried, Index: bits, Scale: 2}, carried)
	}
	build.XORL(i.As32(), i.As32())
	build.XORL(count.As32(), count.As32())
	build.XORL(afterSpace.As32(), afterSpace.As32())
	build.MOVQ(operand.U64(1<<32), afterSeparator)

	build.Label("block")
	build.VMOVDQU(operand.Mem{Base: text, Index: i, Scale: 1}, block)
	build.VPCMPEQB(separator, block, w)
	mask(found, "")
	build.VPCMPEQB(constants[' '], block, w)
	mask(spaces, "")
	mask(odd, "N+-=@'")
	follow(afterSeparator, found)
	build.ANDL(afterSeparator.As32(), odd.As32())
	build.VPMINUB(constants[' '-1], block, w)
	build.VPCMPEQB(w, block, w)
	mask(scratch, `",;`)
	build.ANDNL(scratch.As32(), found.As32(), scratch.As32())
	build.ORL(scratch.As32(), odd.As32())
	follow(afterSpace, spaces)
	build.MOVL(afterSpace.As32(), scratch.As32())
	build.ANDL(found.As32(), scratch.As32())
	build.ORL(scratch.As32(), odd.As32())

	build.Comment("The end of the text is odd too.")
	build.CMPQ(size, operand.U8(32))
	build.JHI(to("masked"))
	build.BTSQ(size, odd)
	build.Label("masked")
	build.LEAQ(operand.Mem{Base: odd, Disp: -1}, scratch)
	build.ANDNQ(scratch, odd, scratch)
	build.ANDQ(scratch, found)
	build.POPCNTQ(found, found)
	build.ADDQ(found, count)
	build.TZCNTQ(odd, scratch)
	build.JCC(to("done"))
	build.ADDQ(operand.U8(32), i)
	build.SUBQ(operand.U8(32), size)
	build.JMP(to("block"))

	build.Label("done")
	build.VZEROUPPER()
	build.ADDQ(scratch, i)
	build.Store(i, build.Return("position"))
	build.Store(count, build.Return("separators"))
	build.RET()
}
