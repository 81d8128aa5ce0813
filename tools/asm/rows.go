package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A blockReader is the part of findRows that depends on the width of the vectors.
type blockReader interface {
	// classify sets a bit for each of 64 bytes that is a separator, a quote, or else one that JSON would escape.
	classify(block operand.Mem, separators, quotes, stops reg.GPVirtual)
	// writePositions stores offset plus the place of each bit, and perhaps some more. It may change next and bits.
	writePositions(next, offset, bits reg.GPVirtual)
}

func findRowsAVX2()   { findRows("findRowsAVX2", newNarrowReader) }
func findRowsAVX512() { findRows("findRowsAVX512", newWideReader) }

// findRows is csv.findRowsPortably. It takes 64 bytes at a time, as one bit each.
func findRows(name string, newReader func() blockReader) {
	build.TEXT(name, build.NOSPLIT, "func(text *byte, size int, separator byte, columns int, into *int32, most int) (rows, end int)")
	reader, text, row := newReader(), parameter("text"), parameter("into")
	i, count, found, stops, scratch, next := build.GP64(), build.GP64(), build.GP64(), build.GP64(), build.GP64(), build.GP64()
	quoted, quotesSeen, afterSeparator, afterQuote := build.GP64(), build.GP64(), build.GP64(), build.GP64()
	rows := build.GP64()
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
	reader.classify(item(text, i, 1), found, quoted, stops)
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

	reader.writePositions(next, i, found)
	build.Comment("The next block's place is a constant, so that reading it need not wait for this one.")
	build.ADDQ(operand.U8(64), i)
	build.TZCNTQ(stops, scratch)
	build.JCS(to("block"))
	build.LEAQ(item(i, scratch, 1).Offset(-64), i)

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
