package state

import (
	"encoding/binary"
	"math/bits"
)

// A filter is a Bloom filter that sets eight bits in one block for each key. At
// 16 bits a key, about one absent key in 500 gets through. Halving it keeps it
// valid and lets more through.
type filter [][2]uint64

const filterBlockSize, keysPerBlock = 16, 8

// filtered is what a run of either kind has: a filter, and the size of the pages that it stands for.
type filtered struct {
	filter filter
	size   int64
}

func newFilter(keys int) filter {
	halvings := min(bits.Len(uint(keys))/2, 6)
	return make(filter, (keys/keysPerBlock>>halvings+1)<<halvings)
}

// fitted halves a filter that was made for far more keys than it got.
func (f filter) fitted(keys int) filter {
	for len(f)%2 == 0 && len(f)/2*keysPerBlock >= keys {
		f = f.halved()
	}
	return f
}

// The hash is mixed again, because its top bits are alike within a shard.
const filterMix = 0x9e3779b97f4a7c15

func (f filter) block(hash uint64) *[2]uint64 {
	index, _ := bits.Mul64(hash*filterMix, uint64(len(f)))
	return &f[index]
}

// A probe is a key's bits within its block.
type probe struct{ first, second uint64 }

func probeOf(hash uint64) probe {
	h, _ := bits.Mul64(hash, filterMix)
	return probe{
		1<<(h&63) | 1<<(h>>6&63) | 1<<(h>>12&63) | 1<<(h>>18&63),
		1<<(h>>24&63) | 1<<(h>>30&63) | 1<<(h>>36&63) | 1<<(h>>42&63),
	}
}

func (f filter) add(hash uint64) {
	block, p := f.block(hash), probeOf(hash)
	block[0] |= p.first
	block[1] |= p.second
}

func (f filter) mayHave(hash uint64, p probe) bool {
	block := f.block(hash)
	return p.first&^block[0]|p.second&^block[1] == 0
}

func (f filter) halved() filter {
	half := make(filter, len(f)/2)
	for i := range half {
		half[i] = [2]uint64{f[2*i][0] | f[2*i+1][0], f[2*i][1] | f[2*i+1][1]}
	}
	return half
}

func (f filter) appendBinary(dst []byte) []byte {
	for _, block := range f {
		dst = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, block[0]), block[1])
	}
	return dst
}

func (f filter) appendStored(stored []byte) filter {
	for ; len(stored) >= filterBlockSize; stored = stored[filterBlockSize:] {
		f = append(f, [2]uint64{binary.LittleEndian.Uint64(stored), binary.LittleEndian.Uint64(stored[8:])})
	}
	return f
}

// shrinkFilters halves filters, those with the most bits for their run first,
// until together they fit the budget. A run may be listed more than once.
func shrinkFilters(runs []*filtered, budget int64) {
	for {
		var total int64
		var richest *filtered
		counted := map[*filtered]bool{}
		for _, r := range runs {
			if !counted[r] {
				counted[r] = true
				total += int64(len(r.filter)) * filterBlockSize
			}
			if len(r.filter)%2 == 0 && (richest == nil || r.bitsPerByte() > richest.bitsPerByte()) {
				richest = r
			}
		}
		if total <= budget || richest == nil {
			return
		}
		richest.filter = richest.filter.halved()
	}
}

func (r *filtered) bitsPerByte() float64 { return float64(len(r.filter)) / float64(r.size+1) }
