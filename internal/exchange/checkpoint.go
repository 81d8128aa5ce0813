package exchange

import (
	"encoding/binary"
	"time"

	"github.com/weir-stream/weir/internal/record"
)

// A Checkpoint is the exchange's part in a commit. Records that wait in lanes are
// not stored: they stay in the log, and are read again.
type Checkpoint struct {
	// Messages must be added to the log, and Stored kept for Open, together with the rest of the commit.
	Messages []Message
	Stored   []byte
	// Resume is the first offset of this partition's log that is still needed.
	Resume int64
}

// Checkpoint is called at the end of a batch.
func (x *Exchange) Checkpoint() Checkpoint {
	hasRecords := false
	for _, port := range x.ports {
		hasRecords, port.uncommitted = hasRecords || port.uncommitted > 0, 0
	}
	if hasRecords || x.moved || x.layout.sharesTime && x.announced != x.source.own || x.heartbeatIsDue() {
		x.lastSent = time.Now()
		for to := range x.layout.Partitions {
			x.outgoing = append(x.outgoing, x.closingMessage(to))
		}
	}
	resume := x.Resume()
	c := Checkpoint{Messages: x.outgoing, Stored: x.store(resume), Resume: resume}
	x.outgoing, x.changed, x.moved, x.announced, x.lastCommit = nil, false, false, x.source.own, time.Now()
	return c
}

// closingMessage has the rest of every port's records for a partition, and their edges.
func (x *Exchange) closingMessage(to int) Message {
	size := 0
	for _, port := range x.ports {
		size += len(port.packers[to].data)
	}
	message := x.newMessage(size)
	for _, port := range x.ports {
		message = port.appendSection(message, to, true)
	}
	return Message{Partition: to, Data: message}
}

// Resume returns the first offset of this partition's log that is still needed.
func (x *Exchange) Resume() int64 {
	resume := x.next
	for _, h := range x.shuffles {
		for _, l := range h.lanes {
			if len(l.sections) > 0 {
				resume = min(resume, l.offset)
			}
		}
	}
	return resume
}

func (x *Exchange) store(resume int64) []byte {
	s := &x.source
	stored := binary.AppendUvarint(s.now.append(binary.AppendVarint(nil, resume)), s.count)
	stored = binary.AppendVarint(x.heard.append(s.own.append(stored)), int64(s.watermark))
	for _, h := range x.shuffles {
		stored = h.edge.append(stored)
		for _, l := range h.lanes {
			stored = l.edge.append(binary.AppendUvarint(binary.AppendVarint(stored, l.offset), l.taken))
		}
	}
	return stored
}

func (x *Exchange) restore(r *record.Reader) error {
	s := &x.source
	x.next, s.now, s.count, s.own, x.heard, s.watermark = r.Int(), readMoment(r), r.Uint(), readNews(r), readNews(r), r.Time()
	for _, h := range x.shuffles {
		h.edge.set(readEdge(r))
		for _, l := range h.lanes {
			l.offset, l.taken = r.Int(), r.Uint()
			l.edge.set(readEdge(r))
			l.at, l.watermark = l.edge.frontier, l.edge.watermark
		}
		h.stale = true
	}
	if r.More() {
		return record.ErrDamaged
	}
	return r.Err()
}
