package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// byteTests has, in every byte of a vector, each value that a block is compared with.
type byteTests struct{ separator, quote, backslash, control reg.VecVirtual }

func newByteTests(newVector func() reg.VecVirtual) byteTests {
	spread := func(b byte) reg.VecVirtual {
		word, narrow, v := build.GP32(), build.XMM(), newVector()
		build.MOVL(operand.U32(b), word)
		build.VMOVD(word, narrow)
		build.VPBROADCASTB(narrow, v)
		return v
	}
	t := byteTests{newVector(), spread('"'), spread('\\'), spread(' ' - 1)}
	build.VPBROADCASTB(argument("separator"), t.separator)
	return t
}

// A narrowReader uses AVX2.
type narrowReader struct{ byteTests }

func newNarrowReader() blockReader { return narrowReader{newByteTests(build.YMM)} }

func (r narrowReader) classify(block operand.Mem, separators, quotes, stops reg.GPVirtual) {
	low, high, marked, other, scratch := load(block), load(block.Offset(32)), build.YMM(), build.YMM(), build.GP64()
	mask := func(into reg.GPVirtual, mark func(v reg.VecVirtual)) {
		mark(low)
		build.VPMOVMSKB(marked, into.As32())
		mark(high)
		build.VPMOVMSKB(marked, scratch.As32())
		build.SHLQ(operand.U8(32), scratch)
		build.ORQ(scratch, into)
	}
	mask(separators, func(v reg.VecVirtual) { build.VPCMPEQB(r.separator, v, marked) })
	mask(quotes, func(v reg.VecVirtual) { build.VPCMPEQB(r.quote, v, marked) })
	mask(stops, func(v reg.VecVirtual) {
		build.VPMINUB(r.control, v, marked)
		build.VPCMPEQB(marked, v, marked)
		build.VPCMPEQB(r.backslash, v, other)
		build.VPOR(other, marked, marked)
	})
}

func (narrowReader) writePositions(next, offset, bits reg.GPVirtual) {
	const unrolled = 7
	position := build.GP64()
	build.Comment("Writing several positions whether or not there are so many saves a branch that cannot be predicted.")
	build.Label("write")
	for n := range unrolled {
		build.TZCNTQ(bits, position)
		build.BLSRQ(bits, bits)
		build.ADDL(offset.As32(), position.As32())
		build.MOVL(position.As32(), at(next, 4*n))
	}
	build.ADDQ(operand.U8(4*unrolled), next)
	build.TESTQ(bits, bits)
	build.JNE(to("write"))
}

// A wideReader uses AVX-512, with its instructions for bytes.
type wideReader struct {
	byteTests
	places reg.VecVirtual
}

func newWideReader() blockReader {
	r := wideReader{newByteTests(build.ZMM), build.ZMM()}
	build.VMOVDQU64(constant("places", 64, func(i int) byte { return byte(i) }), r.places)
	return r
}

func (r wideReader) classify(block operand.Mem, separators, quotes, stops reg.GPVirtual) {
	const atMost = 2
	text, marked, other := build.ZMM(), build.K(), build.K()
	build.VMOVDQU64(block, text)
	build.VPCMPUB(operand.U8(atMost), r.control, text, marked)
	build.VPCMPEQB(r.backslash, text, other)
	build.KORQ(other, marked, marked)
	build.KMOVQ(marked, stops)
	build.VPCMPEQB(r.separator, text, marked)
	build.KMOVQ(marked, separators)
	build.VPCMPEQB(r.quote, text, marked)
	build.KMOVQ(marked, quotes)
}

func (r wideReader) writePositions(next, offset, bits reg.GPVirtual) {
	const atOnce = 16
	chosen, places, offsets, positions := build.K(), build.ZMM(), build.ZMM(), build.ZMM()
	build.KMOVQ(bits, chosen)
	build.VPCOMPRESSB_Z(r.places, chosen, places)
	build.VPBROADCASTD(offset.As32(), offsets)
	build.POPCNTQ(bits, bits)
	build.Label("write")
	build.VPMOVZXBD(places.AsX(), positions)
	build.VPADDD(offsets, positions, positions)
	build.VMOVDQU32(positions, at(next, 0))
	build.SUBQ(operand.U8(atOnce), bits)
	build.JLE(to("written"))
	build.ADDQ(operand.U8(4*atOnce), next)
	build.VALIGND(operand.U8(atOnce/4), places, places, places)
	build.JMP(to("write"))
	build.Label("written")
}
