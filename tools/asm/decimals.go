package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// parseNumbers is record.parsePortably, for four texts at a time: two vectors, with a text in each half.
func parseNumbers() {
	// A number ends in a digit, so nothing else is looked for in its last byte.
	butLast := func(name string, b byte) operand.Mem {
		return eachHalf(name, func(i int) byte { return []byte{b, 1}[i/15] })
	}
	padding, minuses, points := butLast("padding", 0), butLast("minuses", '-'), butLast("points", '.')
	zeros, nines, bias := repeated("zeros", '0'), repeated("nines", 9), repeated("bias", 127)
	positions := eachHalf("positions", func(i int) byte { return byte(i) })
	placesAfter := eachHalf("placesAfter", func(i int) byte { return byte(15 - i) })
	biasedPlaces := eachHalf("biasedPlaces", func(i int) byte { return byte(15 - i + 128) })
	firstByte := eachHalf("firstByte", func(i int) byte { return []byte{0xff, 0}[min(i, 1)] })
	const eachPair, eachFour = 0x0001000100010001, 0x0000000100000001
	tens, hundreds := words("tens", 0x010a*eachPair), words("hundreds", (1<<16|100)*eachFour)
	tenThousands, hundredMillion := words("tenThousands", (1<<16|10000)*eachFour), words("hundredMillion", 1e8)
	placeBits, notShort := words("placeBits", 127), words("notShort", 1<<31)

	build.TEXT("parseNumbersAVX2", build.NOSPLIT, "func(texts *byte, count int, coefs *int64, exps *int32) (all bool)")
	texts, count, coefs, exps := parameter("texts"), parameter("count"), parameter("coefs"), parameter("exps")
	zero, everBad := build.YMM(), build.YMM()
	build.VPXOR(zero, zero, zero)
	build.VPXOR(everBad, everBad, everBad)

	// In shape, each word of a half has the places after a point, plus 128 for a minus sign. In bad, one of them is not 0 for what is no number.
	half := func(offset int) (fours, shape, bad reg.VecVirtual) {
		text, blank, minus, scratch := build.YMM(), build.YMM(), build.YMM(), build.YMM()
		fours, shape, bad = build.YMM(), build.YMM(), build.YMM()
		build.VMOVDQU(at(texts, offset), text)
		build.Comment("A minus sign counts if no text comes before it.")
		build.VPCMPEQB(padding, text, blank)
		build.VPCMPEQB(minuses, text, minus)
		build.VPSLLDQ(operand.U8(1), blank, scratch)
		build.VPOR(firstByte, scratch, scratch)
		build.VPAND(scratch, minus, minus)
		build.VPOR(minus, blank, blank)
		build.VPCMPEQB(points, text, shape)
		build.VPAND(placesAfter, shape, shape)
		build.VPAVGB(zero, minus, minus)
		build.VPOR(minus, shape, shape)
		build.VPSADBW(zero, shape, shape)
		build.VPSHUFD(operand.U8(0x4e), shape, scratch)
		build.VPADDQ(scratch, shape, shape)

		build.Comment("The digits before a point close up. With no point, the bias makes its place the greatest of all.")
		build.VPAND(placeBits, shape, scratch)
		build.VPSHUFB(zero, scratch, scratch)
		build.VPADDB(bias, scratch, scratch)
		build.VPCMPGTB(scratch, load(biasedPlaces), scratch)
		build.VPADDB(positions, scratch, scratch)
		build.VPSUBB(zeros, text, text)
		build.VPANDN(text, blank, text)
		build.VPSHUFB(scratch, text, text)
		build.VPSUBUSB(nines, text, bad)
		build.VPMADDUBSW(tens, text, fours)
		build.VPMADDWD(hundreds, fours, fours)
		return fours, shape, bad
	}

	build.Label("four")
	fours, shape, bad := half(0)
	nextFours, nextShape, nextBad := half(32)
	value, scratch, negative, good := build.YMM(), build.YMM(), build.YMM(), build.YMM()
	build.Comment("From here each number has a word, in the order 0, 2, 1, 3.")
	build.VPACKUSDW(nextFours, fours, value)
	build.VPUNPCKLQDQ(nextShape, shape, shape)
	build.VPUNPCKLQDQ(nextBad, bad, scratch)
	build.VPUNPCKHQDQ(nextBad, bad, bad)
	build.VPOR(scratch, bad, bad)
	build.VPOR(bad, everBad, everBad)
	build.VPCMPEQQ(zero, bad, good)

	build.VPMADDWD(tenThousands, value, value)
	build.VPSRLQ(operand.U8(32), value, scratch)
	build.VPMULUDQ(hundredMillion, value, value)
	build.VPADDQ(scratch, value, value)
	build.VPCMPGTQ(placeBits, shape, negative)
	build.VPXOR(negative, value, value)
	build.VPSUBQ(negative, value, value)
	build.VPAND(good, value, value)
	build.VPERMQ(operand.U8(0xd8), value, value)
	build.VMOVDQU(value, at(coefs, 0))

	build.VPAND(placeBits, shape, shape)
	build.VPSUBQ(shape, zero, shape)
	build.VPBLENDVB(good, shape, load(notShort), shape)
	build.VPERMQ(operand.U8(0xd8), shape, shape)
	build.VPSHUFD(operand.U8(0x08), shape, shape)
	build.VPERMQ(operand.U8(0x08), shape, shape)
	build.VMOVDQU(shape.AsX(), at(exps, 0))

	build.ADDQ(operand.U8(4*16), texts)
	build.ADDQ(operand.U8(4*8), coefs)
	build.ADDQ(operand.U8(4*4), exps)
	build.SUBQ(operand.U8(4), count)
	build.JGT(to("four"))

	all := build.GP8()
	build.VPTEST(everBad, everBad)
	build.SETEQ(all)
	build.Store(all, build.Return("all"))
	build.VZEROUPPER()
	build.RET()
}
