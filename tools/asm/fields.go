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

// A fieldLoop goes through a field's text in the first records of a list. Its function begins with the
// parameters records, count, slot and nestedSlot, and returns done. The label "done" ends it early.
type fieldLoop struct{ records, slot, nestedSlot, forms, i reg.GPVirtual }

// newFieldLoop takes a bit for each form of span that the loop goes on for.
func newFieldLoop(forms uint32) fieldLoop {
	l := fieldLoop{parameter("records"), parameter("slot"), parameter("nestedSlot"), build.GP32(), build.GP64()}
	build.Comment("A span's form is its low four bits, and a bit test takes five.")
	build.MOVL(operand.U32(forms<<16|forms), l.forms)
	build.XORL(l.i.As32(), l.i.As32())
	return l
}

// next begins the loop's body, with the address and size of some text at which more than 16 bytes can be read.
func (l fieldLoop) next() (start, size reg.GPVirtual) {
	start, size = build.GP64(), build.GP64()
	record, scratch := build.GP64(), build.GP64()
	build.Label("record")
	build.MOVQ(item(l.records, l.i, 8), record)
	build.CMPQ(l.slot, at(record, recordSlots))
	build.JCC(to("done"))
	build.MOVQ(at(record, recordSpans), scratch)
	build.MOVQ(item(scratch, l.slot, 8), start)
	build.TESTQ(start, start)
	build.CMOVQEQ(item(scratch, l.nestedSlot, 8), start)
	build.BTL(start.As32(), l.forms)
	build.JCC(to("done"))
	build.MOVL(start.As32(), size.As32())
	build.SHRL(operand.U8(4), size.As32())
	build.SHRQ(operand.U8(32), start)
	build.LEAQ(at(start, 16), scratch)
	build.CMPQ(scratch, at(record, recordCapacity))
	build.JCC(to("done"))
	build.ADDQ(at(record, recordBody), start)
	return start, size
}

func (l fieldLoop) end() {
	build.INCQ(l.i)
	build.CMPQ(l.i, argument("count"))
	build.JLT(to("record"))
	build.Label("done")
	build.Store(l.i, build.Return("done"))
	build.RET()
}

// recallKeys is record.recallPortably.
func recallKeys() {
	const internBits, entrySize, numberAt = 13, 24, 16
	build.TEXT("recallAVX2", build.NOSPLIT, "func(records *byte, count, slot, nestedSlot int, table, masks *byte, codes *int32) (done int)")
	field := newFieldLoop(1<<formNumber | 1<<formPlain | 1<<formCell)
	table, masks, codes, golden, a := parameter("table"), parameter("masks"), parameter("codes"), build.GP64(), build.GP64()
	build.MOVQ(operand.U64(0x9e3779b97f4a7c15), golden)

	b, size := field.next()
	build.CMPL(size.As32(), operand.U8(15))
	build.JHI(to("done"))
	build.ADDL(size.As32(), size.As32())
	build.MOVQ(at(b, 0), a)
	build.ANDQ(item(masks, size, 8), a)
	build.MOVQ(at(b, 8), b)
	build.ANDQ(item(masks, size, 8).Offset(8), b)
	build.SHLQ(operand.U8(55), size)
	build.ORQ(size, b)

	home := size
	build.MOVQ(b, home)
	build.IMULQ(golden, home)
	build.ROLQ(operand.U8(32), home)
	build.XORQ(a, home)
	build.IMULQ(golden, home)
	build.SHRQ(operand.U8(64-internBits), home)
	build.IMUL3Q(operand.U32(entrySize), home, home)
	build.XORQ(item(table, home, 1), a)
	build.XORQ(item(table, home, 1).Offset(8), b)
	build.ORQ(a, b)
	build.JNE(to("done"))
	build.MOVL(item(table, home, 1).Offset(numberAt), a.As32())
	build.DECL(a.As32())
	build.JMI(to("done"))
	build.MOVL(a.As32(), item(codes, field.i, 4))
	field.end()
}
