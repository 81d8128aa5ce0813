package exchange

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/record"
)

// A Port is one stream's way into a shuffle.
type Port struct {
	shuffle *Shuffle
	// number counts the ports of all shuffles, and index those of its own.
	number, index int
	// packers is by partition.
	packers []packer
	edge    edge

	// last is the sequence number that was sent last, and repeats how many more records have had it.
	last    Sequence
	repeats uint64

	// inFlight lists the batches that were sent and that the shuffle has yet to
	// release, and inFlightBytes adds them up with those of the present batch.
	inFlight      []sentBatch
	inFlightBytes int
	batchBytes    int
	// uncommitted is how much of that the others cannot see yet.
	uncommitted int

	key, rest, scratch []byte
}

type sentBatch struct {
	frontier Sequence
	size     int
}

// partitionSeed keeps this hash apart from that of the state's tables.
const partitionSeed = 0x77656972

// PartitionOf returns the partition to which a shuffle sends an encoded key. It is part of the stored format.
func (l *Layout) PartitionOf(key []byte) int {
	return int(xxh3.HashSeed(key, partitionSeed) >> 32 * uint64(l.Partitions) >> 32)
}

// maxPacked ends a message, but for its last record.
const maxPacked = 256 << 10

// Send packs records for the partitions that have their keys.
func (p *Port) Send(records []*record.Record, order *Order) {
	x := p.shuffle.exchange
	for _, r := range records {
		to := p.destination(r)
		packer := &p.packers[to]
		before := len(packer.data)
		packer.add(r, p.distinct(order.At(r.Tick)), p.shuffle.step.sources.Carried, &p.scratch)
		size := len(packer.data) - before
		p.batchBytes, p.inFlightBytes, p.uncommitted = p.batchBytes+size, p.inFlightBytes+size, p.uncommitted+size
		if len(packer.data) >= maxPacked {
			x.outgoing = append(x.outgoing, Message{Partition: to, Data: p.appendSection(x.newMessage(len(packer.data)), to, false)})
		}
	}
	if len(records) > 0 {
		x.noteTraffic()
	}
}

// destination leaves a record that has no key where it is, for the step to reject.
func (p *Port) destination(r *record.Record) int {
	x := p.shuffle.exchange
	if keyed := p.shuffle.step.keyed; keyed != nil {
		if key, _, err := keyed.Routes[p.shuffle.step.feeders[p.index].port](p.key[:0], r); err == nil {
			p.key = key
			return x.layout.PartitionOf(p.dividingKey(key))
		}
	}
	return x.source.partition
}

func (p *Port) dividingKey(key []byte) []byte {
	parts := p.shuffle.step.sources.Parts
	if parts == nil {
		return key
	}
	p.scratch = parts.Select(p.scratch[:0], key)
	return p.scratch
}

// distinct tells apart records that came of one event, which may now go different
// ways. A later shuffle's suffix sorts first, since it divides the earlier one's sequence number.
func (p *Port) distinct(seq Sequence) Sequence {
	if seq.compare(p.last) == 0 {
		p.repeats++
	} else {
		p.last.set(seq)
		p.repeats = 0
	}
	if p.repeats == 0 && p.index == 0 {
		return seq
	}
	p.rest = appendOrdered(append(p.rest[:0], seq.rest...), uint64(len(p.shuffle.exchange.shuffles)-p.shuffle.number))
	p.rest = appendOrdered(appendOrdered(p.rest, uint64(p.index)), p.repeats)
	return Sequence{seq.era, seq.Clock, p.rest}
}

// Advance ends a batch.
func (p *Port) Advance(frontier Sequence, watermark record.Time) {
	if now := (edge{frontier, watermark}); !now.equal(p.edge) {
		p.edge.set(now)
		p.shuffle.exchange.moved = true
	}
	if p.batchBytes > 0 {
		sent := sentBatch{size: p.batchBytes}
		sent.frontier.set(frontier)
		p.inFlight, p.batchBytes = append(p.inFlight, sent), 0
	}
}

// isFull says that this partition is far enough ahead of the slowest. It sees
// that in its own shuffle, which waits for the same frontiers as every other's.
func (p *Port) isFull() bool {
	for len(p.inFlight) > 0 && p.inFlight[0].frontier.compare(p.shuffle.edge.frontier) <= 0 {
		p.inFlightBytes, p.inFlight = p.inFlightBytes-p.inFlight[0].size, p.inFlight[1:]
	}
	return p.inFlightBytes > p.shuffle.exchange.window()
}

// appendSection adds what was packed for a partition to a message.
func (p *Port) appendSection(message []byte, to int, withEdge bool) []byte {
	message = record.AppendBytes(binary.AppendUvarint(message, uint64(p.number)), p.packers[to].data)
	message = record.AppendBool(message, withEdge)
	if withEdge {
		message = p.edge.append(message)
	}
	kept := p.packers[to].data[:0]
	if cap(kept) > 4*maxPacked {
		kept = nil
	}
	p.packers[to] = packer{data: kept, origins: p.packers[to].origins[:0]}
	return message
}
