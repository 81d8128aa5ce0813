package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Offsets in record.Record, and another form of record.Span.
const (
	recordBody     = 0
	recordCapacity = 16
	recordSpans    = 24
	recordSlots    = 32

	formCell = 13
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

	build.TEXT("readSpelledAVX2", build.NOSPLIT, "func(records *byte, count, slot, nestedSlot int, coefs *int64, exps *int32, shuffles *byte) (read int)")
	argument := func(name string) operand.Mem {
		resolved, _ := build.Param(name).Resolve()
		return resolved.Addr
	}
	records, slot, nestedSlot := parameter("records"), parameter("slot"), parameter("nestedSlot")
	coefs, exps, shuffles := parameter("coefs"), parameter("exps"), parameter("shuffles")
	i, forms, size, start, minus, places, scratch := build.GP64(), build.GP32(), build.GP64(), build.GP64(), build.GP64(), build.GP64(), build.GP64()
	x, y := build.XMM(), build.XMM()
	at := func(base reg.Register, offset int) operand.Mem { return operand.Mem{Base: base, Disp: offset} }
	item := func(list, index reg.Register, size uint8) operand.Mem {
		return operand.Mem{Base: list, Index: index, Scale: size}
	}

	build.Comment("A span's form is its low four bits, and a bit test takes five.")
	build.MOVL(operand.U32((1<<formNumber|1<<formCell)*(1<<16+1)), forms)
	build.XORL(i.As32(), i.As32())
	build.Label("record")
	build.CMPQ(i, argument("count"))
	build.JGE(to("done"))
	record := scratch
	build.MOVQ(item(records, i, 8), record)
	build.CMPQ(slot, at(record, recordSlots))
	build.JCC(to("done"))
	build.MOVQ(at(record, recordSpans), places)
	build.MOVQ(item(places, slot, 8), start)
	build.TESTQ(start, start)
	build.CMOVQEQ(item(places, nestedSlot, 8), start)
	build.BTL(start.As32(), forms)
	build.JCC(to("done"))
	build.MOVL(start.As32(), size.As32())
	build.SHRL(operand.U8(4), size.As32())
	build.SHRQ(operand.U8(32), start)
	build.LEAQ(at(start, 16), places)
	build.CMPQ(places, at(record, recordCapacity))
	build.JCC(to("done"))
	build.ADDQ(at(record, recordBody), start)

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
	build.MOVQ(start, item(coefs, i, 8))
	build.MOVL(places.As32(), item(exps, i, 4))
	build.INCQ(i)
	build.JMP(to("record"))

	build.Label("done")
	build.Store(i, build.Return("read"))
	build.RET()
}
