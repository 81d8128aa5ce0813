package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

// Offsets in record.Record, and another form of record.Span.
const (
	recordBody     = 0
	recordCapacity = 16
	recordSpans    = 24
	recordSlots    = 32

	formCell = 13
)

// gather is record.gatherPortably. Each text is put in its place by the shuffle for its size.
func gather() {
	build.TEXT("gatherAVX2", build.NOSPLIT, "func(records *byte, count, slot, nestedSlot int, forms uint32, shuffles, texts *byte) (done int)")
	records, count, slot, nestedSlot := parameter("records"), parameter("count"), parameter("slot"), parameter("nestedSlot")
	shuffles, texts, forms := parameter("shuffles"), parameter("texts"), build.GP32()
	build.Load(build.Param("forms"), forms)
	i, record, start, size, scratch, text := build.GP64(), build.GP64(), build.GP64(), build.GP64(), build.GP64(), build.XMM()
	build.XORL(i.As32(), i.As32())

	build.Label("record")
	build.MOVQ(item(records, i, 8), record)
	build.CMPQ(slot, at(record, recordSlots))
	build.JCC(to("done"))
	build.MOVQ(at(record, recordSpans), scratch)
	build.MOVQ(item(scratch, slot, 8), start)
	build.TESTQ(start, start)
	build.JEQ(to("nested"))

	build.Label("span")
	build.BTL(start.As32(), forms)
	build.JCC(to("done"))
	build.Comment("Without its form, a span's lower half is 16 times its size.")
	build.MOVL(start.As32(), size.As32())
	build.ANDL(operand.I8(-16), size.As32())
	build.CMPL(size.As32(), operand.U32(16*16))
	build.JHI(to("done"))
	build.SHRQ(operand.U8(32), start)
	build.LEAQ(at(start, 16), scratch)
	build.CMPQ(scratch, at(record, recordCapacity))
	build.JHI(to("done"))
	build.MOVQ(at(record, recordBody), scratch)
	build.VMOVDQU(item(scratch, start, 1), text)
	build.VPSHUFB(item(shuffles, size, 1), text, text)
	build.VMOVDQU(text, at(texts, 0))
	build.ADDQ(operand.U8(16), texts)
	build.INCQ(i)
	build.CMPQ(i, count)
	build.JLT(to("record"))

	build.Label("done")
	build.Store(i, build.Return("done"))
	build.RET()

	build.Label("nested")
	build.MOVQ(item(scratch, nestedSlot, 8), start)
	build.JMP(to("span"))
}
