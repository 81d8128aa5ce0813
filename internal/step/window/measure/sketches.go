package measure

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/record"
)

// A distinctSketch keeps the hashes of a few values, and is a HyperLogLog beyond
// that. Its content is a function of the set of values alone, so neither their
// order nor a restart can change an estimate.
type distinctSketch struct {
	hashes    []uint64 // ascending
	registers *[1 << registerBits]uint8
}

const (
	mostHashes   = 256
	registerBits = 12
	highestRank  = 64 - registerBits + 1
)

func (s *distinctSketch) add(in *reading) { s.insert(xxh3.Hash(in.identity(in.value))) }

func (s *distinctSketch) insert(hash uint64) {
	if s.registers != nil {
		register := &s.registers[hash>>(64-registerBits)]
		*register = max(*register, uint8(min(bits.LeadingZeros64(hash<<registerBits)+1, highestRank)))
	} else if i, found := slices.BinarySearch(s.hashes, hash); !found {
		if s.hashes = slices.Insert(s.hashes, i, hash); len(s.hashes) > mostHashes {
			s.useRegisters()
		}
	}
}

func (s *distinctSketch) useRegisters() {
	if s.registers == nil {
		s.registers = new([1 << registerBits]uint8)
		for _, hash := range s.hashes {
			s.insert(hash)
		}
		s.hashes = nil
	}
}

func (s *distinctSketch) merge(other accumulator) {
	o := other.(*distinctSketch)
	for _, hash := range o.hashes {
		s.insert(hash)
	}
	if o.registers != nil {
		s.useRegisters()
		for i, rank := range o.registers {
			s.registers[i] = max(s.registers[i], rank)
		}
	}
}

// estimate uses Ertl's improved estimator, which needs no table of biases. Its
// term for full registers is left out: that takes some 2^60 values to matter.
func (s *distinctSketch) estimate() int64 {
	if s.registers == nil {
		return int64(len(s.hashes))
	}
	const m = 1 << registerBits
	var ranks [math.MaxUint8 + 1]float64
	for _, rank := range s.registers {
		ranks[rank]++
	}
	z := 0.0
	for rank := highestRank; rank > 0; rank-- {
		z = (z + ranks[rank]) / 2
	}
	sigma := ranks[0] / m
	for x, weight := sigma, 1.0; x > 0 && x < 1; weight *= 2 {
		x *= x
		sigma += x * weight
	}
	return int64(math.Round(m * m / (2 * math.Ln2) / (z + m*sigma)))
}

func (s *distinctSketch) appendState(dst []byte) []byte {
	dst = record.AppendBool(dst, s.registers != nil)
	if s.registers != nil {
		return record.AppendBytes(dst, s.registers[:])
	}
	dst = binary.AppendUvarint(dst, uint64(len(s.hashes)))
	for _, hash := range s.hashes {
		dst = binary.AppendUvarint(dst, hash)
	}
	return dst
}

func (s *distinctSketch) decode(r *record.Reader) {
	if r.Bool() {
		s.useRegisters()
		copy(s.registers[:], r.Bytes())
	} else {
		decodeEach(r, func() { s.hashes = append(s.hashes, r.Uint()) })
	}
}

// A frequentSketch is a Space-Saving summary: a value that finds every counter
// taken replaces the least frequent, and inherits its count.
type frequentSketch struct {
	hashes   []uint64
	counters []occurrence
}

const frequentCounters = 64

func (s *frequentSketch) add(in *reading) {
	s.insert(occurrence{in.identity(in.value), in.value.Kind() == record.KindText, 1})
}

func (s *frequentSketch) insert(o occurrence) {
	hash := xxh3.Hash(o.identity)
	if i := slices.Index(s.hashes, hash); i >= 0 {
		s.counters[i].count += o.count
		return
	}
	if len(s.counters) < frequentCounters {
		o.identity = bytes.Clone(o.identity)
		s.hashes, s.counters = append(s.hashes, hash), append(s.counters, o)
		return
	}
	rarest := 0
	for i := range s.counters {
		if s.counters[i].count < s.counters[rarest].count {
			rarest = i
		}
	}
	old := s.counters[rarest]
	s.hashes[rarest], s.counters[rarest] = hash, occurrence{append(old.identity[:0], o.identity...), o.text, old.count + o.count}
}

func (s *frequentSketch) merge(other accumulator) {
	for _, o := range other.(*frequentSketch).counters {
		s.insert(o)
	}
}

func (s *frequentSketch) appendState(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(s.counters)))
	for _, o := range s.counters {
		dst = appendOccurrence(dst, o)
	}
	return dst
}

func (s *frequentSketch) decode(r *record.Reader) {
	decodeEach(r, func() { s.insert(readOccurrence(r)) })
}
