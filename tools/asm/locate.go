package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

// locate is csv.locatePortably. It uses no vectors, but keeps in registers what Go's compiler does not.
func locate() {
	const formRaw, wantedSize = 7, 16
	build.TEXT("locateAMD64", build.NOSPLIT,
		"func(text *byte, marks *int32, columns, rows int, wanted *byte, count int, spans *uint64, slots int, lines *uint64, odd *bool)")
	row, marks, spans, lines, odd := parameter("text"), parameter("marks"), parameter("spans"), parameter("lines"), parameter("odd")
	columns, last, w := parameter("columns"), parameter("count"), build.GP64()
	start, end, scratch := build.GP64(), build.GP64(), build.GP64()
	build.IMUL3Q(operand.U32(wantedSize), last, last)
	build.ADDQ(argument("wanted"), last)
	store := func(form int) {
		build.SHLQ(operand.U8(32), start)
		build.SHLL(operand.U8(4), end.As32())
		build.LEAQ(item(start, end, 1).Offset(form), start)
		build.MOVQ(at(w, 8), scratch)
		build.MOVQ(start, item(spans, scratch, 8))
	}

	build.Label("row")
	build.MOVB(operand.U8(0), at(odd, 0))
	build.MOVQ(argument("wanted"), w)
	build.Label("cell")
	build.MOVQ(at(w, 0), scratch)
	build.MOVL(item(marks, scratch, 4).Offset(4), start.As32())
	build.MOVL(item(marks, scratch, 4).Offset(8), end.As32())
	build.INCL(start.As32())
	build.MOVBLZX(item(row, start, 1), scratch.As32())
	build.CMPL(scratch.As32(), operand.U8('"'))
	build.JLS(to("look"))
	build.CMPL(scratch.As32(), operand.U8('N'))
	build.JEQ(to("odd"))
	build.CMPB(item(row, end, 1).Offset(-1), operand.U8(' '))
	build.JEQ(to("odd"))
	build.SUBL(start.As32(), end.As32())
	build.JEQ(to("odd"))
	store(formCell)
	build.Label("nextCell")
	build.ADDQ(operand.U8(wantedSize), w)
	build.CMPQ(w, last)
	build.JNE(to("cell"))

	build.Label("nextRow")
	build.MOVL(item(marks, columns, 4).Offset(4), end.As32())
	build.MOVQ(row, start)
	build.SUBQ(argument("text"), start)
	build.SHLQ(operand.U8(28), start)
	build.ADDQ(end, start)
	build.SHLQ(operand.U8(4), start)
	build.ORQ(operand.U8(formRaw), start)
	build.MOVQ(start, at(lines, 0))
	build.XORL(scratch.As32(), scratch.As32())
	build.CMPB(item(row, end, 1), operand.U8('\r'))
	build.SETEQ(scratch.As8())
	build.ADDQ(end, row)
	build.LEAQ(item(row, scratch, 1).Offset(1), row)
	build.LEAQ(item(marks, columns, 4).Offset(8), marks)
	build.MOVQ(argument("slots"), scratch)
	build.LEAQ(item(spans, scratch, 8), spans)
	build.ADDQ(operand.U8(8), lines)
	build.INCQ(odd)
	build.DECQ(argument("rows"))
	build.JNE(to("row"))
	build.RET()

	build.Comment("Quotes mean text, unless every cell has them.")
	build.Label("look")
	build.JNE(to("odd"))
	build.MOVL(at(marks, 0), scratch.As32())
	build.SHRL(operand.U8(1), scratch.As32())
	build.CMPQ(scratch, columns)
	build.JCC(to("odd"))
	build.INCL(start.As32())
	build.SUBL(start.As32(), end.As32())
	build.DECL(end.As32())
	build.JEQ(to("odd"))
	store(formPlain)
	build.JMP(to("nextCell"))

	build.Label("odd")
	build.MOVB(operand.U8(1), at(odd, 0))
	build.JMP(to("nextRow"))
}
