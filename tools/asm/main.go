// Command asm writes Weir's amd64 assembly: `asm [avo flags] PACKAGE`. Each
// function has a portable twin in Go, which a test holds it to.
package main

import (
	"encoding/binary"
	"flag"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	flag.Parse()
	build.ConstraintExpr("!purego")
	packages := map[string][]func(){
		"record":  {followLeads, gather, parseNumbers},
		"journal": {packJournal},
		"csv":     {findRowsAVX2, findRowsAVX512, findOdd, locate},
		"cpu":     {prefetch, prefetchEach},
	}
	for _, write := range packages[flag.Arg(0)] {
		write()
	}
	build.Generate()
}

// repeated returns a constant of 32 equal bytes.
func repeated(name string, b byte) operand.Mem { return words(name, uint64(b)*0x0101010101010101) }

// words returns a constant of four equal words.
func words(name string, word uint64) operand.Mem {
	return eachHalf(name, func(i int) byte { return byte(word >> (i % 8 * 8)) })
}

// eachHalf returns a constant that has the same 16 bytes twice.
func eachHalf(name string, byteAt func(i int) byte) operand.Mem {
	return constant(name, 32, func(i int) byte { return byteAt(i % 16) })
}

func constant(name string, size int, byteAt func(i int) byte) operand.Mem {
	bytes := make([]byte, size)
	for i := range bytes {
		bytes[i] = byteAt(i)
	}
	global := build.GLOBL(name, build.RODATA|build.NOPTR)
	for i := 0; i < size; i += 8 {
		build.DATA(i, operand.U64(binary.LittleEndian.Uint64(bytes[i:])))
	}
	return global
}

func load(from operand.Mem) reg.VecVirtual {
	v := build.YMM()
	build.VMOVDQU(from, v)
	return v
}

func parameter(name string) reg.GPVirtual {
	r := build.GP64()
	build.Load(build.Param(name), r)
	return r
}

func to(label string) operand.LabelRef { return operand.LabelRef(label) }

// argument is a parameter that stays in memory.
func argument(name string) operand.Mem {
	resolved, _ := build.Param(name).Resolve()
	return resolved.Addr
}

func at(base reg.Register, offset int) operand.Mem { return operand.Mem{Base: base, Disp: offset} }

func item(list, index reg.Register, size uint8) operand.Mem {
	return operand.Mem{Base: list, Index: index, Scale: size}
}
