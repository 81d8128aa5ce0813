package gunzip

import (
	"bytes"
	"math/bits"
	"slices"
	"sync"
)

// An entry is what a symbol means. From its lowest byte up, it holds the bits
// that the symbol takes with its extra bits, those that it takes alone and its
// kind, and in two bytes the least number that it stands for.
type entry uint32

// The kinds of entry. One of no kind is a length or a distance.
const (
	literal entry = 1 << (12 + iota)
	endOfBlock
	invalid
	long // the start of a code that is longer than shortBits
)

func (e entry) size() uint { return uint(e & 63) }
func (e entry) base() int  { return int(e >> 16) }

// number adds the extra bits of the symbol that starts word to its base.
func (e entry) number(word uint64) int {
	return e.base() + int(word&(1<<e.size()-1)>>(e>>8&15))
}

const (
	literalSymbols, distanceSymbols = 286, 30

	longestCode = 15
	shortBits   = 10
	shortCodes  = 1 << shortBits
)

// The meanings include two symbols of each alphabet that have fixed codes but must not be used.
var literalMeanings, distanceMeanings = func() (literals [literalSymbols + 2]entry, distances [distanceSymbols + 2]entry) {
	// After the first two groups, each has one more extra bit.
	ranges := func(into []entry, base entry, group int) {
		for i := range into {
			extra := entry(max(i/group-1, 0))
			into[i], base = base<<16|extra, base+1<<extra
		}
	}
	for i := range entry(256) {
		literals[i] = i<<16 | literal
	}
	ranges(literals[257:285], 3, 4)
	literals[256], literals[285], literals[286], literals[287] = endOfBlock, 258<<16, invalid, invalid
	ranges(distances[:], 1, 2)
	distances[30], distances[31] = invalid, invalid
	return literals, distances
}()

var fixedCodes = sync.OnceValue(func() *block {
	run := func(length uint8, count int) []uint8 { return bytes.Repeat([]uint8{length}, count) }
	b := new(block)
	b.literals.build(slices.Concat(run(8, 144), run(9, 112), run(7, 24), run(8, 8)), literalMeanings[:])
	b.distances.build(run(5, 32), distanceMeanings[:])
	return b
})

// A code is a canonical Huffman code.
type code struct {
	short [shortCodes]entry
	// counts has the number of codes of each length, and sorted their entries in order.
	counts [longestCode + 1]uint16
	sorted [len(literalMeanings)]entry
}

// build makes the code whose symbols have these lengths. It must be complete, or at most one bit.
func (c *code) build(lengths []uint8, meanings []entry) (valid bool) {
	clear(c.counts[:])
	for _, length := range lengths {
		c.counts[length]++
	}
	var nextCode, nextPlace [longestCode + 2]int
	for length := 1; length <= longestCode; length++ {
		count := int(c.counts[length])
		nextCode[length+1], nextPlace[length+1] = (nextCode[length]+count)<<1, nextPlace[length]+count
	}
	if used := nextPlace[longestCode+1]; nextCode[longestCode+1] != 2<<longestCode && (used > 1 || used != int(c.counts[1])) {
		return false
	}
	for i := range c.short {
		c.short[i] = long
	}
	for symbol, length := range lengths {
		if length == 0 {
			continue
		}
		e := meanings[symbol] + entry(length)<<8 + entry(length)
		c.sorted[nextPlace[length]] = e
		// Codes arrive with their highest bit first.
		for i := int(bits.Reverse16(uint16(nextCode[length])) >> (16 - length)); length <= shortBits && i < shortCodes; i += 1 << length {
			c.short[i] = e
		}
		nextCode[length]++
		nextPlace[length]++
	}
	return true
}

// decode returns the entry of the symbol that starts word.
func (c *code) decode(word uint64) entry {
	if e := c.short[word%shortCodes]; e&long == 0 {
		return e
	}
	return c.decodeLong(word)
}

// decodeLong takes a bit at a time, since a long code is by its nature rare.
func (c *code) decodeLong(word uint64) entry {
	rank, place := 0, 0
	for _, count := range c.counts[1:] {
		if rank, word = rank<<1|int(word&1), word>>1; rank < int(count) {
			return c.sorted[place+rank]
		}
		rank, place = rank-int(count), place+int(count)
	}
	return invalid | 1
}
