package exchange

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A Sequence is where a record comes in the order that one process would have given
// it. Sequence numbers are made where input is read, and stay with a record through every shuffle.
//
// One process merges partitions by the time of each one's next record. That is
// the same as sorting by the greatest time so far in the record's own partition,
// then by partition and offset, which each partition can work out alone.
type Sequence struct {
	// era rises when the partitions forget a time that was far ahead of their records.
	era uint64
	// Clock is that greatest time.
	Clock record.Time
	// rest settles ties: a round, a partition and a count, or else timerMark and a
	// timer's step, rank and address. Then, for records that share all that, a suffix from each shuffle.
	rest []byte
}

var nowhere = Sequence{Clock: record.BeginningOfTime}

// timerMark puts timers after the records of their clock. No ordered number begins with it.
const timerMark = 0xff

func (p Sequence) compare(other Sequence) int {
	if p.era != other.era {
		return cmp.Compare(p.era, other.era)
	}
	if p.Clock != other.Clock {
		return cmp.Compare(p.Clock, other.Clock)
	}
	return bytes.Compare(p.rest, other.rest)
}

// set makes p a copy of other, in memory of its own.
func (p *Sequence) set(other Sequence) {
	p.era, p.Clock, p.rest = other.era, other.Clock, append(p.rest[:0], other.rest...)
}

func (p Sequence) append(dst []byte) []byte {
	return record.AppendBytes(binary.AppendVarint(binary.AppendUvarint(dst, p.era), int64(p.Clock)), p.rest)
}

func readSequence(r *record.Reader) Sequence { return Sequence{r.Uint(), r.Time(), r.Bytes()} }

// appendOrdered appends n, in few bytes, so that bytes sort as numbers do.
func appendOrdered(dst []byte, n uint64) []byte {
	const small = 0xf0
	if n < small {
		return append(dst, byte(n))
	}
	size := (bits.Len64(n) + 7) / 8
	dst = append(dst, byte(small+size))
	for shift := 8 * (size - 1); shift >= 0; shift -= 8 {
		dst = append(dst, byte(n>>shift))
	}
	return dst
}

// An Order gives the sequence numbers of a stream's records in one batch.
type Order struct {
	// seqs is by tick. Tick 0 is where the batch began.
	seqs []Sequence
	// Frontier is a sequence number that the stream's later records do not come before.
	Frontier Sequence
	rests    []byte
}

// Reset begins a batch, in the era of a sequence number.
func (o *Order) Reset(from Sequence) {
	o.seqs, o.rests = append(o.seqs[:0], Sequence{era: from.era}), o.rests[:0]
}

// At returns a tick's sequence number.
func (o *Order) At(tick int32) Sequence { return o.seqs[tick] }

// Add returns a new tick, which has the sequence number given.
func (o *Order) Add(p Sequence) (tick int32) {
	o.seqs = append(o.seqs, p)
	return int32(len(o.seqs) - 1)
}

// AddTimer returns a new tick for what a step's timer emits. clock is that at
// which the watermark reaches the timer's time.
func (o *Order) AddTimer(clock record.Time, step int, rank uint64, key []byte, sub component.Sub) (tick int32) {
	rests := appendOrdered(append(o.rests, timerMark), uint64(step))
	if rank > 0 {
		rests = appendOrdered(rests, rank)
	}
	rests = append(append(rests, key...), 0, sub.Kind)
	return o.Add(o.keep(o.seqs[len(o.seqs)-1].era, clock, binary.BigEndian.AppendUint64(rests, uint64(sub.ID)^1<<63)))
}

// keep makes a sequence number of what was appended to o.rests.
func (o *Order) keep(era uint64, clock record.Time, rests []byte) Sequence {
	start := len(o.rests)
	o.rests = rests
	return Sequence{era, clock, rests[start:len(rests):len(rests)]}
}
