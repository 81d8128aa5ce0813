package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

// readSpelled is record.readSpelledPortably, and also takes a minus sign and longer decimals.
func readSpelled() {
	constant := func(name string, word uint64) operand.Mem {
		at := build.GLOBL(name, build.RODATA|build.NOPTR)
		build.DATA(0, operand.U64(word))
		build.DATA(8, operand.U64(word))
		return at
	}
	const eachByte = 0x0101010101010101
	points, zeros, nines := constant("points", '.'*eachByte), constant("zeros", '0'*eachByte), constant("nines", 9*eachByte)
	tens, hundreds := constant("tens", 0x010a010a010a010a), constant("hundreds", 0x0001006400010064)
	tenThousands := constant("tenThousands", 0x0001271000012710)

	build.TEXT("readSpelledAVX2", build.NOSPLIT, "func(records *byte, count, slot, nestedSlot int, coefs *int64, exps *int32, shuffles *byte) (done int)")
	field := newFieldLoop(1<<formNumber | 1<<formCell)
	coefs, exps, shuffles := parameter("coefs"), parameter("exps"), parameter("shuffles")
	minus, places, scratch, x, y := build.GP64(), build.GP64(), build.GP64(), build.XMM(), build.XMM()

	start, size := field.next()
	build.XORL(minus.As32(), minus.As32())
	build.CMPB(at(start, 0), operand.U8('-'))
	build.SETEQ(minus.As8())
	build.SUBL(minus.As32(), size.As32())
	build.LEAL(at(size, -1), scratch.As32())
	build.CMPL(scratch.As32(), operand.U8(15))
	build.JHI(to("done"))
	build.VMOVDQU(item(start, minus, 1), x)

	build.Comment("places counts the point and what follows it.")
	build.VPCMPEQB(points, x, y)
	build.VPMOVMSKB(y, scratch.As32())
	build.BTSL(size.As32(), scratch.As32())
	build.TZCNTL(scratch.As32(), scratch.As32())
	build.MOVL(size.As32(), places.As32())
	build.SUBL(scratch.As32(), places.As32())
	build.SHLL(operand.U8(6), size.As32())
	build.LEAL(item(size, places, 2), size.As32())
	build.CMPL(places.As32(), operand.U8(1))
	build.JEQ(to("done"))
	build.ADCL(operand.I8(-1), places.As32())
	build.NEGL(places.As32())

	build.Comment("With the digits closed up at the right, neighbours are joined in pairs, fours and eights.")
	build.VPSUBB(zeros, x, x)
	build.VPSHUFB(item(shuffles, size, 8), x, x)
	build.VPSUBUSB(nines, x, y)
	build.VPTEST(y, y)
	build.JNE(to("done"))
	build.VPMADDUBSW(tens, x, x)
	build.VPMADDWD(hundreds, x, x)
	build.VPACKUSDW(x, x, x)
	build.VPMADDWD(tenThousands, x, x)
	build.VMOVQ(x, start)
	build.MOVL(start.As32(), scratch.As32())
	build.IMUL3Q(operand.U32(1e8), scratch, scratch)
	build.SHRQ(operand.U8(32), start)
	build.ADDQ(scratch, start)
	build.SUBQ(minus, start)
	build.NEGQ(minus)
	build.XORQ(minus, start)
	build.MOVQ(start, item(coefs, field.i, 8))
	build.MOVL(places.As32(), item(exps, field.i, 4))
	field.end()
}
