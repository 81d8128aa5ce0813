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
	lowHalves := constant("lowHalves", 32, func(i int) byte { return []byte{0, 4, 2, 6}[i/4%4] })

	build.TEXT("parseNumbersAVX2", build.NOSPLIT, "func(texts *byte, count int, coefs *int64, exps *int32) (all bool)")
	texts, count, coefs, exps := parameter("texts"), parameter("count"), parameter("coefs"), parameter("exps")
	zero, everBad := build.YMM(), build.YMM()
	build.VPXOR(zero, zero, zero)
	build.VPXOR(everBad, everBad, everBad)

	// join makes a number of each text's digits, which then have a word each, in the order 0, 2, 1, 3.
	join := func(digits [2]reg.VecVirtual) reg.VecVirtual {
		value, low := build.YMM(), build.YMM()
		for _, v := range digits {
			build.VPMADDUBSW(tens, v, v)
			build.VPMADDWD(hundreds, v, v)
		}
		build.VPACKUSDW(digits[1], digits[0], value)
		build.VPMADDWD(tenThousands, value, value)
		build.VPSRLQ(operand.U8(32), value, low)
		build.VPMULUDQ(hundredMillion, value, value)
		build.VPADDQ(low, value, value)
		return value
	}
	store := func(value, exp reg.VecVirtual) {
		build.VPERMQ(operand.U8(0xd8), value, value)
		build.VMOVDQU(value, at(coefs, 0))
		build.VMOVDQU(exp.AsX(), at(exps, 0))
	}

	build.Label("four")
	var text, blank, digits, bad, shape [2]reg.VecVirtual
	for i := range text {
		text[i], blank[i], digits[i], bad[i], shape[i] = load(at(texts, 32*i)), build.YMM(), build.YMM(), build.YMM(), build.YMM()
		build.VPCMPEQB(padding, text[i], blank[i])
		build.VPSUBB(zeros, text[i], digits[i])
		build.VPANDN(digits[i], blank[i], digits[i])
	}
	scratch := build.YMM()
	build.VPMAXUB(digits[0], digits[1], scratch)
	build.VPSUBUSB(nines, scratch, scratch)
	build.VPTEST(scratch, scratch)
	build.JNE(to("notWhole"))
	store(join(digits), zero)

	build.Label("next")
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

	build.Label("notWhole")
	for i := range text {
		minus := build.YMM()
		build.Comment("A minus sign counts if no text comes before it.")
		build.VPCMPEQB(minuses, text[i], minus)
		build.VPSLLDQ(operand.U8(1), blank[i], scratch)
		build.VPOR(firstByte, scratch, scratch)
		build.VPAND(scratch, minus, minus)
		build.VPANDN(digits[i], minus, digits[i])

		build.Comment("A text's shape is the places after its point, plus 128 for a minus sign.")
		build.VPCMPEQB(points, text[i], shape[i])
		build.VPAND(placesAfter, shape[i], shape[i])
		build.VPAVGB(zero, minus, minus)
		build.VPOR(minus, shape[i], shape[i])
		build.VPSADBW(zero, shape[i], shape[i])
		build.VPSHUFD(operand.U8(0x4e), shape[i], scratch)
		build.VPADDQ(scratch, shape[i], shape[i])

		build.Comment("The digits before a point close up. With no point, the bias makes its place the greatest of all.")
		build.VPAND(placeBits, shape[i], scratch)
		build.VPSHUFB(zero, scratch, scratch)
		build.VPADDB(bias, scratch, scratch)
		build.VPCMPGTB(scratch, load(biasedPlaces), scratch)
		build.VPADDB(positions, scratch, scratch)
		build.VPSHUFB(scratch, digits[i], digits[i])
		build.VPSUBUSB(nines, digits[i], bad[i])
	}
	value, shapes, good, negative := join(digits), build.YMM(), build.YMM(), build.YMM()
	build.VPUNPCKLQDQ(shape[1], shape[0], shapes)
	build.VPUNPCKLQDQ(bad[1], bad[0], scratch)
	build.VPUNPCKHQDQ(bad[1], bad[0], good)
	build.VPOR(scratch, good, good)
	build.VPOR(good, everBad, everBad)
	build.VPCMPEQQ(zero, good, good)

	build.VPCMPGTQ(placeBits, shapes, negative)
	build.VPXOR(negative, value, value)
	build.VPSUBQ(negative, value, value)
	build.VPAND(good, value, value)
	exp := shapes
	build.VPAND(placeBits, shapes, exp)
	build.VPSUBQ(exp, zero, exp)
	build.VPBLENDVB(good, exp, load(notShort), exp)
	build.VPERMD(exp, load(lowHalves), exp)
	store(value, exp)
	build.JMP(to("next"))
}
