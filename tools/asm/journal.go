package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The layouts of journal.span, journal.storedLead and journal.lanes. A lane has 8 rows, and the byte of value v is at v/8 in row v%8.
const (
	spanStart = 0
	spanSize  = 4
	spanBytes = 8

	storedText     = 0
	storedTextSize = 8
	storedFrom     = 24
	storedValues   = 48
	storedBytes    = 80

	groupSize   = 256
	lanesAtOnce = 16
	laneRows    = 8
	rowBytes    = 32
	laneBytes   = laneRows * rowBytes
)

func packJournal() {
	lineFeeds := repeated("lineFeeds", '\n')
	followColumn(lineFeeds)
	matchPattern()
	placeValues()
	gatherLanes(lineFeeds)
	scatterLanes(lineFeeds)
	surveyLanes()
	transposeLanes()
	interleaveColumns()
}

// followColumn is journal.followPortably, for a lead that fits its head and at least one cursor.
func followColumn(lineFeeds operand.Mem) {
	build.TEXT("followAVX2", build.NOSPLIT, "func(lines *byte, head *byte, size int, stop byte, cursors *uint32, count int, values *uint64) (followed int)")
	lines, size, cursors, count, values := parameter("lines"), parameter("size"), parameter("cursors"), parameter("count"), parameter("values")
	head, lineFeed, stop := load(operand.Mem{Base: parameter("head")}), load(lineFeeds), build.YMM()
	build.VPBROADCASTB(argument("stop"), stop)
	i, mask, start, end, bits := build.GP64(), build.GP32(), build.GP64(), build.GP64(), build.GP32()
	v, w := build.YMM(), build.YMM()
	cursor := item(cursors, i, 4)
	build.MOVL(operand.U32(1<<32-1), mask)
	build.BZHIL(size.As32(), mask, mask)
	build.XORL(i.As32(), i.As32())

	requireLead := func() {
		build.MOVL(cursor, start.As32())
		build.VPCMPEQB(item(lines, start, 1), head, v)
		build.VPMOVMSKB(v, bits)
		build.ANDNL(mask, bits, bits)
		build.JNE(to("done"))
	}
	build.TESTQ(values, values)
	build.JEQ(to("last"))

	build.Label("line")
	requireLead()
	build.ADDQ(size, start)
	build.MOVQ(start, end)
	build.Label("value")
	build.VMOVDQU(item(lines, end, 1), v)
	build.VPCMPEQB(stop, v, w)
	build.VPCMPEQB(lineFeed, v, v)
	build.VPOR(w, v, v)
	build.VPMOVMSKB(v, bits)
	build.TZCNTL(bits, bits)
	build.LEAQ(item(end, bits.As64(), 1), end)
	build.JCS(to("value"))
	build.MOVL(end.As32(), cursor)
	build.SUBL(start.As32(), end.As32())
	build.MOVL(start.As32(), item(values, i, spanBytes).Offset(spanStart))
	build.MOVL(end.As32(), item(values, i, spanBytes).Offset(spanSize))
	repeatBelow(i, count, "line")
	build.JMP(to("done"))

	build.Label("last")
	requireLead()
	repeatBelow(i, count, "last")

	build.Label("done")
	build.VZEROUPPER()
	build.Store(i, build.Return("followed"))
	build.RET()
}

// matchPattern is journal.matchPortably, for at least one cursor.
func matchPattern() {
	build.TEXT("matchAVX2", build.NOSPLIT, "func(lines, text, mask *byte, size int, cursors, ends *uint32, count int) (matched int)")
	lines, text, mask, size := parameter("lines"), parameter("text"), parameter("mask"), parameter("size")
	cursors, ends, count := parameter("cursors"), parameter("ends"), parameter("count")
	i, start, end, offset, v, differs := build.GP64(), build.GP64(), build.GP32(), build.GP64(), build.YMM(), build.YMM()
	build.XORL(i.As32(), i.As32())

	build.Label("line")
	build.MOVL(item(cursors, i, 4), start.As32())
	build.LEAL(item(start, size, 1), end)
	build.CMPL(end, item(ends, i, 4))
	build.JCC(to("done"))
	build.ADDQ(lines, start)
	build.XORL(offset.As32(), offset.As32())
	build.VPXOR(differs, differs, differs)
	build.Label("block")
	build.VMOVDQU(item(start, offset, 1), v)
	build.VPAND(item(mask, offset, 1), v, v)
	build.VPXOR(item(text, offset, 1), v, v)
	build.VPOR(v, differs, differs)
	build.ADDQ(operand.U8(rowBytes), offset)
	build.CMPQ(offset, size)
	build.JLT(to("block"))
	build.VPTEST(differs, differs)
	build.JNE(to("done"))
	build.MOVL(end, item(cursors, i, 4))
	repeatBelow(i, count, "line")

	build.Label("done")
	build.VZEROUPPER()
	build.Store(i, build.Return("matched"))
	build.RET()
}

// placeValues is journal.placePortably, four at a time.
func placeValues() {
	build.TEXT("placeAVX2", build.NOSPLIT, "func(values *uint64, cursors *uint32, count int, from uint64)")
	values, cursors, count, i, from, v := parameter("values"), parameter("cursors"), parameter("count"), build.GP64(), build.YMM(), build.YMM()
	build.VPBROADCASTQ(argument("from"), from)
	build.XORL(i.As32(), i.As32())
	build.Label("four")
	build.VPMOVZXDQ(item(cursors, i, 4), v)
	build.VPADDD(from, v, v)
	build.VMOVDQU(v, item(values, i, spanBytes))
	build.ADDQ(operand.U8(3), i)
	repeatBelow(i, count, "four")
	build.VZEROUPPER()
	build.RET()
}

func repeatBelow(i reg.GPVirtual, limit operand.Op, label string) {
	build.INCQ(i)
	build.CMPQ(i, limit)
	build.JLT(to(label))
}

// alignedRows returns room for a row of each lane. Go aligns the stack only to a word, and a vector that lies in two cache lines is slow to read back.
func alignedRows() operand.Mem {
	start := build.GP64()
	build.LEAQ(build.AllocLocal((lanesAtOnce+1)*rowBytes).Offset(rowBytes-1), start)
	build.ANDQ(operand.I8(-rowBytes), start)
	return at(start, 0)
}

// transposeHalves turns 16 vectors into 16 others, in each half of which byte j of vector k was byte k of vector j.
// Four rounds of interleaving do that, and two at a time need only four vectors.
func transposeHalves(between operand.Mem, get, put func(k int, v reg.VecVirtual)) {
	a, b, c, d, spare := build.YMM(), build.YMM(), build.YMM(), build.YMM(), build.YMM()
	interleave := func(low, high *reg.VecVirtual) {
		build.VPUNPCKHBW(*high, *low, spare)
		build.VPUNPCKLBW(*high, *low, *low)
		*high, spare = spare, *high
	}
	twoRounds := func(get, put func(int, reg.VecVirtual)) {
		for k := range 4 {
			for i, v := range []reg.VecVirtual{a, b, c, d} {
				get(k+4*i, v)
			}
			interleave(&a, &c)
			interleave(&b, &d)
			interleave(&a, &b)
			interleave(&c, &d)
			for i, v := range []reg.VecVirtual{a, b, c, d} {
				put(4*k+i, v)
			}
		}
	}
	twoRounds(get, func(k int, v reg.VecVirtual) { build.VMOVDQU(v, between.Offset(k*rowBytes)) })
	twoRounds(func(k int, v reg.VecVirtual) { build.VMOVDQU(between.Offset(k*rowBytes), v) }, put)
}

// gatherLanes is journal.gatherPortably.
func gatherLanes(lineFeeds operand.Mem) {
	places := build.GLOBL("places", build.RODATA|build.NOPTR)
	build.DATA(0, operand.U64(0x0706050403020100))
	build.DATA(8, operand.U64(0x0f0e0d0c0b0a0908))

	build.TEXT("gatherAVX2", 0, "func(into *byte, text *byte, values *uint64, offset int) (width int)")
	into, text, values, offset := parameter("into"), parameter("text"), parameter("values"), parameter("offset")
	lineFeed, place, offsets := load(lineFeeds), build.YMM(), build.YMM()
	build.VMOVD(offset.As32(), offsets.AsX())
	build.VPBROADCASTB(offsets.AsX(), offsets)
	build.VBROADCASTI128(places, place)
	build.VPADDB(offsets, place, place)
	build.ADDQ(offset, text)

	i, width := build.GP64(), build.GP64()
	greatest, least, other := load(at(values, 0)), load(at(values, 0)), build.YMM()
	build.XORL(i.As32(), i.As32())
	build.Label("width")
	for n := range 4 {
		spans := load(item(values, i, spanBytes).Offset(n * rowBytes))
		build.VPMAXUD(spans, greatest, greatest)
		build.VPMINUD(spans, least, least)
	}
	build.ADDQ(operand.U8(4*rowBytes/spanBytes-1), i)
	repeatBelow(i, operand.U32(groupSize), "width")
	sizeAmong := func(spans reg.VecVirtual, pick func(...operand.Op), size reg.GPVirtual) {
		build.VEXTRACTI128(operand.U8(1), spans, other.AsX())
		pick(other, spans, spans)
		build.VPSRLDQ(operand.U8(spanBytes), spans, other)
		pick(other, spans, spans)
		build.VPEXTRD(operand.U8(spanSize/4), spans.AsX(), size.As32())
	}
	shortest := build.GP64()
	sizeAmong(greatest, build.VPMAXUD, width)
	sizeAmong(least, build.VPMINUD, shortest)
	build.Store(width, build.Return("width"))

	sizes, highSizes, start := build.YMM(), build.YMM(), build.GP64()
	between := alignedRows()
	rows := func(label string, pads bool) {
		build.Label(label)
		transposeHalves(between, func(k int, v reg.VecVirtual) {
			low := at(values, k*laneRows*spanBytes)
			high := low.Offset(groupSize / 2 * spanBytes)
			value := item(text, start, 1)
			build.MOVL(low.Offset(spanStart), start.As32())
			build.VMOVDQU(value, v.AsX())
			build.MOVL(high.Offset(spanStart), start.As32())
			build.VINSERTI128(operand.U8(1), value, v, v)
			if pads {
				build.VPBROADCASTB(low.Offset(spanSize), sizes)
				build.VPBROADCASTB(high.Offset(spanSize), highSizes)
				build.VPBLENDD(operand.U8(0xf0), highSizes, sizes, sizes)
				build.VPCMPGTB(place, sizes, sizes)
				build.VPBLENDVB(sizes, v, lineFeed, v)
			}
		}, func(k int, v reg.VecVirtual) {
			build.VMOVDQU(v, at(into, k*laneBytes))
		})
		build.ADDQ(operand.U8(spanBytes), values)
		build.ADDQ(operand.U8(rowBytes), into)
		repeatBelow(i, operand.U8(laneRows), label)
		build.VZEROUPPER()
		build.RET()
	}
	build.XORL(i.As32(), i.As32())
	build.CMPL(shortest.As32(), width.As32())
	build.JEQ(to("evenRow"))
	rows("row", true)
	rows("evenRow", false)
}

// scatterLanes is journal.scatterPortably.
func scatterLanes(lineFeeds operand.Mem) {
	build.TEXT("scatterAVX2", 0, "func(from *byte, used int, text *byte, stride int, sizes *byte)")
	from, text, stride, sizes := parameter("from"), parameter("text"), parameter("stride"), parameter("sizes")
	lineFeed, ones := load(lineFeeds), build.YMM()
	build.VPCMPEQB(ones, ones, ones)
	i, start, step, half, usedBytes := build.GP64(), build.GP64(), build.GP64(), build.GP64(), build.GP64()
	build.IMUL3Q(operand.U32(laneRows), stride, step)
	build.IMUL3Q(operand.U32(groupSize/2), stride, half)
	build.IMUL3Q(operand.U32(laneBytes), argument("used"), usedBytes)
	between := alignedRows()
	build.XORL(i.As32(), i.As32())

	build.Label("row")
	size, isEnd, lane := load(at(sizes, 0)), build.YMM(), build.GP64()
	build.XORL(lane.As32(), lane.As32())
	build.Label("size")
	build.VPCMPEQB(item(from, lane, 1), lineFeed, isEnd)
	build.VPXOR(ones, isEnd, isEnd)
	build.VPSUBB(isEnd, size, size)
	build.ADDQ(operand.U32(laneBytes), lane)
	build.CMPQ(lane, usedBytes)
	build.JLT(to("size"))
	build.VMOVDQU(size, at(sizes, 0))

	build.MOVQ(text, start)
	transposeHalves(between, func(k int, v reg.VecVirtual) {
		build.VMOVDQU(at(from, k*laneBytes), v)
	}, func(_ int, v reg.VecVirtual) {
		build.VMOVDQU(v.AsX(), at(start, 0))
		build.VEXTRACTI128(operand.U8(1), v, item(start, half, 1))
		build.ADDQ(step, start)
	})
	build.ADDQ(stride, text)
	build.ADDQ(operand.U8(rowBytes), sizes)
	build.ADDQ(operand.U8(rowBytes), from)
	repeatBelow(i, operand.U8(laneRows), "row")
	build.VZEROUPPER()
	build.RET()
}

// surveyLanes is journal.surveyPortably, for at least one lane.
func surveyLanes() {
	build.TEXT("surveyAVX2", build.NOSPLIT, "func(first *byte, count int, into *uint16)")
	lane, count, into, i := parameter("first"), parameter("count"), parameter("into"), build.GP64()
	ones := build.YMM()
	build.VPCMPEQB(ones, ones, ones)
	build.XORL(i.As32(), i.As32())

	build.Label("lane")
	inSome, inAll, other := load(at(lane, 0)), load(at(lane, 0)), build.YMM()
	for r := 1; r < laneRows; r++ {
		row := load(at(lane, r*rowBytes))
		build.VPOR(row, inSome, inSome)
		build.VPAND(row, inAll, inAll)
	}
	build.Comment("Beside each byte of what some have goes one of what some lack, and then all such pairs are joined.")
	build.VPXOR(ones, inAll, inAll)
	build.VPUNPCKLBW(inAll, inSome, other)
	build.VPUNPCKHBW(inAll, inSome, inSome)
	build.VPOR(other, inSome, inSome)
	build.VEXTRACTI128(operand.U8(1), inSome, other.AsX())
	build.VPOR(other, inSome, inSome)
	for distance := uint8(8); distance >= 2; distance /= 2 {
		build.VPSRLDQ(operand.U8(distance), inSome, other)
		build.VPOR(other, inSome, inSome)
	}
	pair := build.GP32()
	build.VMOVD(inSome.AsX(), pair)
	build.XORL(operand.U32(0xff00), pair)
	build.MOVW(pair.As16(), item(into, i, 2))
	build.ADDQ(operand.U32(laneBytes), lane)
	repeatBelow(i, count, "lane")
	build.VZEROUPPER()
	build.RET()
}

// transposeLanes is journal.transposePortably, for at least one lane.
func transposeLanes() {
	masks := []operand.Mem{repeated("lowBits", 0x55), repeated("lowPairs", 0x33), repeated("lowNibbles", 0x0f)}
	build.TEXT("transposeAVX2", build.NOSPLIT, "func(first *byte, count int)")
	lane, count, i := parameter("first"), parameter("count"), build.GP64()
	build.XORL(i.As32(), i.As32())

	build.Label("lane")
	mask, moved := build.YMM(), build.YMM()
	var rows [laneRows]reg.VecVirtual
	for r := range rows {
		rows[r] = load(at(lane, r*rowBytes))
	}
	for round, from := range masks {
		distance := 1 << round
		build.VMOVDQU(from, mask)
		for r, low := range rows {
			if r&distance != 0 {
				continue
			}
			high := rows[r+distance]
			build.VPSRLQ(operand.U8(distance), low, moved)
			build.VPXOR(high, moved, moved)
			build.VPAND(mask, moved, moved)
			build.VPXOR(moved, high, high)
			build.VPSLLQ(operand.U8(distance), moved, moved)
			build.VPXOR(moved, low, low)
		}
	}
	for r, row := range rows {
		build.VMOVDQU(row, at(lane, r*rowBytes))
	}
	build.ADDQ(operand.U32(laneBytes), lane)
	repeatBelow(i, count, "lane")
	build.VZEROUPPER()
	build.RET()
}

// interleaveColumns is journal.interleavePortably, for at least one line.
func interleaveColumns() {
	build.TEXT("interleaveAVX2", build.NOSPLIT, "func(lines *byte, at int, size int, first *byte, last *byte, count int) (end int)")
	lines, out, limit, first, last, count := parameter("lines"), parameter("at"), parameter("size"), parameter("first"), parameter("last"), parameter("count")
	line, lead, from, end, v := build.GP64(), build.GP64(), build.GP64(), build.GP64(), build.YMM()
	build.ADDQ(lines, out)
	build.ADDQ(lines, limit)
	build.XORL(line.As32(), line.As32())

	// This copies from `from`, given a size in `end`.
	put := func(name string) {
		build.ADDQ(out, end)
		build.CMPQ(end, limit)
		build.JHI(to("full"))
		build.Label(name)
		build.VMOVDQU(operand.Mem{Base: from}, v)
		build.VMOVDQU(v, operand.Mem{Base: out})
		build.ADDQ(operand.U8(rowBytes), from)
		build.ADDQ(operand.U8(rowBytes), out)
		build.CMPQ(out, end)
		build.JCS(to(name))
		build.MOVQ(end, out)
	}
	build.Label("line")
	build.MOVQ(first, lead)
	build.Label("lead")
	build.MOVQ(at(lead, storedText), from)
	build.MOVQ(at(lead, storedTextSize), end)
	put("text")
	build.CMPQ(lead, last)
	build.JEQ(to("ended"))
	build.MOVQ(at(lead, storedValues), end)
	build.MOVL(item(end, line, spanBytes).Offset(spanStart), from.As32())
	build.MOVL(item(end, line, spanBytes).Offset(spanSize), end.As32())
	build.ADDQ(at(lead, storedFrom), from)
	put("value")
	build.ADDQ(operand.U8(storedBytes), lead)
	build.JMP(to("lead"))
	build.Label("ended")
	repeatBelow(line, count, "line")
	build.SUBQ(lines, out)
	build.JMP(to("done"))

	build.Label("full")
	build.MOVQ(operand.I32(-1), out)
	build.Label("done")
	build.VZEROUPPER()
	build.Store(out, build.Return("end"))
	build.RET()
}
