package main

import (
	"encoding/binary"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

// Offsets in record.lead, and the forms of record.Span.
const (
	leadHead   = 0
	leadMask   = 32
	leadWant   = 36
	leadSize   = 40
	leadSlot   = 48
	leadWidth  = 56
	leadVaries = 64
	leadNext   = 72

	leadBits = 10

	formNull   = 1
	formFalse  = 2
	formTrue   = 3
	formNumber = 4
	formPlain  = 5
)

// followLeads is record.followPortably.
func followLeads() {
	quotes, backslashes, spaces := repeated("quotes", '"'), repeated("backslashes", '\\'), repeated("spaces", ' ')
	colons := repeated("colons", ':')
	digitBias, digitLimit := repeated("digitBias", 0x80-'0'), repeated("digitLimit", 0x80+9)

	build.TEXT("followAVX2", build.NOSPLIT, "func(text *byte, start int, after *byte, known *byte, spans *uint64, slots int) (end int, last *byte)")
	text, i, previous, spans, slots := parameter("text"), parameter("start"), parameter("after"), parameter("spans"), parameter("slots")
	quote, backslash, space, bias, limit := load(quotes), load(backslashes), load(spaces), load(digitBias), load(digitLimit)
	lead, value, width, span, bits, scratch := build.GP64(), build.GP64(), build.GP64(), build.GP64(), build.GP64(), build.GP64()
	of := func(offset int) operand.Mem { return operand.Mem{Base: lead, Disp: offset} }
	inValue := func(offset int) operand.Mem { return operand.Mem{Base: value, Index: width, Scale: 1, Disp: offset} }
	v, w, x := build.YMM(), build.YMM(), build.YMM()

	unlessLeadIsHere := func(label string) {
		build.VPCMPEQB(of(leadHead), v, w)
		build.VPMOVMSKB(w, bits.As32())
		build.ANDL(of(leadMask), bits.As32())
		build.CMPL(bits.As32(), of(leadWant))
		build.JNE(to(label))
	}

	build.Label("member")
	build.MOVQ(operand.Mem{Base: previous, Disp: leadNext}, lead)
	build.VMOVDQU(operand.Mem{Base: text, Index: i, Scale: 1}, v)
	unlessLeadIsHere("recall")
	build.Label("value")
	build.MOVQ(of(leadSize), value)
	build.ADDQ(text, value)
	build.ADDQ(i, value)
	build.XORL(width.As32(), width.As32())
	build.CMPB(operand.Mem{Base: value}, operand.U8('"'))
	build.JNE(to("number"))

	build.Comment("A string ends at its first special byte, which must be a quote. Bytes past ASCII are negative.")
	build.INCQ(value)
	build.Label("string")
	build.VMOVDQU(inValue(0), v)
	build.VPCMPEQB(quote, v, w)
	build.VPCMPEQB(backslash, v, x)
	build.VPCMPGTB(v, space, v)
	build.VPOR(w, x, w)
	build.VPOR(w, v, v)
	build.VPMOVMSKB(v, bits.As32())
	build.TZCNTL(bits.As32(), scratch.As32())
	build.LEAQ(operand.Mem{Base: width, Index: scratch, Scale: 1}, width)
	build.JCS(to("string"))
	build.CMPB(inValue(0), operand.U8('"'))
	build.JNE(to("done"))
	build.MOVL(operand.U32(formPlain), span.As32())
	build.JMP(to("found"))

	build.Comment("A number is an optional minus, digits with no needless zero, and an optional fraction, within 32 bytes.")
	build.Label("number")
	build.VPADDB(operand.Mem{Base: value}, bias, v)
	build.VPCMPGTB(limit, v, v)
	build.VPMOVMSKB(v, bits.As32())
	build.XORL(span.As32(), span.As32())
	build.CMPB(operand.Mem{Base: value}, operand.U8('-'))
	build.JNE(to("whole"))
	build.BLSRL(bits.As32(), bits.As32())
	build.INCL(span.As32())
	build.Label("whole")
	build.TZCNTL(bits.As32(), width.As32())
	build.JCS(to("done"))
	build.CMPL(width.As32(), span.As32())
	build.JEQ(to("literal"))
	build.CMPB(operand.Mem{Base: value, Index: span, Scale: 1}, operand.U8('0'))
	build.JNE(to("fraction"))
	build.INCL(span.As32())
	build.CMPL(width.As32(), span.As32())
	build.JNE(to("done"))
	build.Label("fraction")
	build.CMPB(inValue(0), operand.U8('.'))
	build.JNE(to("exponent"))
	build.LEAL(operand.Mem{Base: width, Disp: 1}, span.As32())
	build.BLSRL(bits.As32(), bits.As32())
	build.TZCNTL(bits.As32(), width.As32())
	build.JCS(to("done"))
	build.CMPL(width.As32(), span.As32())
	build.JEQ(to("done"))
	build.Label("exponent")
	build.MOVBLZX(inValue(0), scratch.As32())
	build.ORL(operand.U8(0x20), scratch.As32())
	build.CMPL(scratch.As32(), operand.U8('e'))
	build.JEQ(to("done"))
	build.MOVL(operand.U32(formNumber), span.As32())

	build.Label("found")
	build.SUBQ(text, value)
	build.MOVQ(of(leadSlot), scratch)
	build.CMPQ(scratch, slots)
	build.JCC(to("advance"))
	slot := operand.Mem{Base: spans, Index: scratch, Scale: 8}
	build.CMPQ(slot, operand.U8(0))
	build.JNE(to("done"))
	build.RORXQ(operand.U8(32), value, bits)
	build.ORQ(span, bits)
	build.MOVQ(bits, slot)
	build.RORXQ(operand.U8(60), width, bits)
	build.ORQ(bits, slot)

	build.Comment("Taking a steady width from the lead lets the next member start before this one has been checked.")
	build.Label("advance")
	build.ADDL(operand.U8(8-formPlain), span.As32())
	build.SHRL(operand.U8(3), span.As32()) // which leaves 1 for a closing quote
	build.ADDQ(span, value)
	build.MOVQ(lead, previous)
	build.CMPQ(of(leadVaries), operand.U8(8))
	build.JHI(to("varying"))
	build.MOVQ(of(leadWidth), i)
	build.CMPQ(i, width)
	build.JNE(to("changed"))
	build.ADDQ(value, i)
	build.JMP(to("member"))
	build.Label("changed")
	build.MOVQ(width, of(leadWidth))
	build.INCQ(of(leadVaries))
	build.Label("varying")
	build.LEAQ(operand.Mem{Base: value, Index: width, Scale: 1}, i)
	build.JMP(to("member"))

	build.Label("literal")
	for _, literal := range []struct {
		text string
		form uint32
	}{{"null", formNull}, {"true", formTrue}, {"false", formFalse}} {
		var word [8]byte
		size := copy(word[:], literal.text)
		build.MOVL(operand.U32(size), width.As32())
		build.MOVL(operand.U32(literal.form), span.As32())
		build.MOVQ(operand.U64(binary.LittleEndian.Uint64(word[:])), scratch)
		build.XORQ(operand.Mem{Base: value}, scratch)
		build.SHLQ(operand.U8(64-8*size), scratch)
		build.JEQ(to("found"))
	}
	build.JMP(to("done"))

	build.Comment("The guess was wrong, so try the lead in the place that knownLeads.placeOf gives.")
	build.Label("recall")
	build.LEAQ(operand.Mem{Base: text, Index: i, Scale: 1}, value)
	build.CMPB(operand.Mem{Base: value}, operand.U8('}'))
	build.JEQ(to("done"))
	build.VPCMPEQB(quote, v, w)
	build.VPMOVMSKB(w, bits.As32())
	build.VPCMPEQB(colons, v, w)
	build.VPMOVMSKB(w, scratch.As32())
	build.SHRL(operand.U8(1), scratch.As32())
	build.ANDL(scratch.As32(), bits.As32())
	build.TZCNTL(bits.As32(), width.As32())
	build.JCS(to("done"))
	first, last, golden := bits, scratch, lead
	build.IMUL3L(operand.U32(8), width.As32(), span.As32())
	build.XORL(last.As32(), last.As32())
	build.SUBQ(operand.U8(8), width)
	build.CMOVQCS(last, width)
	build.BZHIQ(span, operand.Mem{Base: value}, first)
	build.BZHIQ(span, inValue(0), last)
	build.MOVQ(operand.U64(0x9e3779b97f4a7c15), golden)
	build.IMULQ(golden, first)
	build.ROLQ(operand.U8(32), first)
	build.XORQ(last, first)
	build.IMULQ(golden, first)
	build.SHRQ(operand.U8(64-leadBits), first)
	build.LEAQ(operand.Mem{Base: first, Disp: 1 << leadBits}, last)
	build.TESTQ(i, i)
	build.CMOVQNE(last, first)
	build.Load(build.Param("known"), lead)
	build.MOVQ(operand.Mem{Base: lead, Index: first, Scale: 8}, lead)
	build.TESTQ(lead, lead)
	build.JEQ(to("done"))
	unlessLeadIsHere("done")
	build.MOVQ(lead, operand.Mem{Base: previous, Disp: leadNext})
	build.JMP(to("value"))

	build.Label("done")
	build.VZEROUPPER()
	build.Store(i, build.Return("end"))
	build.Store(previous, build.Return("last"))
	build.RET()
}
