// Command asm writes Weir's amd64 assembly: `asm [avo flags] PACKAGE`. Each
// function has a portable twin in Go, which a test holds it to.
package main

import (
	"flag"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	flag.Parse()
	build.ConstraintExpr("!purego")
	packages := map[string][]func(){
		"record":  {followLeads, readSpelled, recallKeys},
		"journal": {packJournal},
		"csv":     {findRows, findOdd, locate},
		"cpu":     {prefetch, prefetchEach},
	}
	for _, write := range packages[flag.Arg(0)] {
		write()
	}
	build.Generate()
}

// repeated returns a constant of 32 equal bytes.
func repeated(name string, b byte) operand.Mem {
	constant := build.GLOBL(name, build.RODATA|build.NOPTR)
	for i := range 4 {
		build.DATA(8*i, operand.U64(uint64(b)*0x0101010101010101))
	}
	return constant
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
