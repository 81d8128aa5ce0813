package kafka

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/live"
	"github.com/weir-stream/weir/internal/record"
)

// A partition is a Source.
type partition struct {
	*consumer
	partitionID
	position
	noteKey string
	origin  *record.Origin
	// noted says that the engine has been given a position in this run.
	noted bool

	// queue holds what was fetched and not yet read, and queued its size.
	queue  [][]*kgo.Record
	queued int
	// pieces are what is left of long, a message in the queue that has too many entries for one chunk.
	long   *kgo.Record
	pieces []codec.Piece
	// resumeAt is the size at which fetching resumes, or 0 if it is not paused.
	resumeAt int
	// fetched is the offset after the queue, and end the last stable one known.
	fetched, fetchedAtLastLook, end int64
	// inDoubt says that the cluster cannot be asked whether end is still right.
	inDoubt bool
}

func newPartition(c *consumer, id partitionID, topicID kadm.TopicID) *partition {
	return &partition{
		consumer: c, partitionID: id, position: position{topicID: topicID},
		noteKey: fmt.Sprintf("%s/%d", c.notePrefix(id.topic), id.number),
		origin:  live.TopicOrigin(fmt.Sprintf("%s/%d", id.topic, id.number), id.topic, fmt.Sprintf(`,"partition":%d`, id.number)),
	}
}

// messageOverhead is what a fetched message takes in memory besides its bytes.
const messageOverhead = 160

func sizeOf(message *kgo.Record) int {
	size := messageOverhead + len(message.Key) + len(message.Value)
	for _, header := range message.Headers {
		size += len(header.Key) + len(header.Value)
	}
	return size
}

func (p *partition) asSet() map[string][]int32 { return map[string][]int32{p.topic: {p.number}} }

func (p *partition) receive(f *kgo.FetchPartition, limit int) {
	p.end = max(p.end, f.LastStableOffset)
	if len(f.Records) == 0 {
		return
	}
	p.queue, p.fetched = append(p.queue, f.Records), max(p.fetched, f.Records[len(f.Records)-1].Offset+1)
	for _, message := range f.Records {
		p.queued += sizeOf(message)
	}
	if p.queued > limit && p.resumeAt == 0 {
		p.resumeAt = limit
		p.client.PauseFetchPartitions(p.asSet())
	}
}

// lag is how many offsets have yet to be read.
func (p *partition) lag() int64 {
	if len(p.queue) == 0 {
		return max(p.end-p.fetched, 0)
	}
	return max(p.end-p.next, 0)
}

func (p *partition) Read(c *component.Chunk) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.err != nil:
		return p.err
	case len(p.queue) > 0:
		if err := p.fill(c); err != nil {
			return err
		}
	case !p.noted:
	case p.fetched < p.end || p.inDoubt:
		return component.ErrNotYet
	default:
		return component.ErrCaughtUp
	}
	next, end := p.next, p.position
	c.NotesAfter = func(offset int64) []component.Note {
		after := end
		after.next = min(offset, next-1) + 1
		return []component.Note{{Key: p.noteKey, Value: after.encode()}}
	}
	if !p.noted {
		named, err := p.mirror.nameGroup()
		if err != nil {
			return err
		}
		c.Notes = append(c.Notes, named...)
		// All starting places are stored together: a partition that lacks one is taken for new, and read whole.
		for _, other := range p.partitions {
			if !other.noted && other != p {
				c.Notes = append(c.Notes, component.Note{Key: other.noteKey, Value: other.encode()})
			}
		}
	}
	p.noted, c.Notes = true, append(c.Notes, component.Note{Key: p.noteKey, Value: p.encode()})
	c.Committed = func() error {
		p.mirror.note(p.partitionID, next)
		return nil
	}
	return nil
}

// fill has a chunk decode the next messages.
func (p *partition) fill(c *component.Chunk) error {
	count := p.countNext()
	if count == 0 {
		return p.fillPiece(c)
	}
	messages := p.queue[0][:count]
	decoder, err := p.formats.Follow(c, func(yield func(codec.Message) bool) {
		for _, message := range messages {
			if !message.Attrs.IsControl() && message.Value != nil && !yield(codec.Message{Body: message.Value, Origin: p.origin, Line: message.Offset}) {
				return
			}
		}
	})
	if err != nil {
		return err
	}
	p.take(count)
	c.Decode = func(_ []byte, into *component.Decoded) {
		p.decode(messages, decoder, into)
		clear(messages) // a chunk that waits to be merged need not keep them
	}
	return nil
}

// fillPiece has a chunk decode the next piece of the long message, which is first in the queue.
func (p *partition) fillPiece(c *component.Chunk) error {
	message, piece := p.long, p.pieces[0]
	decoder, err := p.formats.Follow(c, func(yield func(codec.Message) bool) { yield(piece.Message) })
	if err != nil {
		return err
	}
	c.Decode = func(_ []byte, into *component.Decoded) {
		piece.Extra = new(extraOf(message, into.Arena))
		decoder.DecodeMessage(piece.Message, into)
		p.config.Unpack(into)
	}
	p.next, p.within, p.pieces = message.Offset, piece.Through, p.pieces[1:]
	if len(p.pieces) == 0 {
		clear(p.take(1))
		p.long, p.pieces = nil, nil
	}
	return nil
}

// countNext returns how many messages make a chunk's worth, or come before a long one.
func (p *partition) countNext() (count int) {
	// The merge holds a few chunks of every partition.
	limit := min(max(2*p.env.ChunkSize/len(p.partitions), 64<<10), p.env.ChunkSize)
	size := 0
	for _, message := range p.queue[0] {
		if size >= limit || message == p.long {
			break
		}
		skip := 0
		if message.Offset == p.next {
			skip = p.within
		}
		if pieces := p.config.Split(codec.Message{Body: message.Value, Origin: p.origin, Line: message.Offset}, skip); pieces != nil {
			p.long, p.pieces = message, pieces
			break
		}
		count, size = count+1, size+sizeOf(message)
	}
	return count
}

// take removes messages from the queue, and moves the position past them.
func (p *partition) take(count int) []*kgo.Record {
	taken := p.queue[0][:count]
	p.queue[0] = p.queue[0][count:]
	if len(p.queue[0]) == 0 {
		p.queue[0], p.queue = nil, p.queue[1:]
	}
	for _, message := range taken {
		p.queued -= sizeOf(message)
	}
	if p.queued < p.resumeAt {
		p.resumeAt = 0
		p.client.ResumeFetchPartitions(p.asSet())
	}
	p.next, p.within = taken[count-1].Offset+1, 0
	return taken
}

func (p *partition) decode(messages []*kgo.Record, decoder codec.MessageDecoder, into *component.Decoded) {
	extras := make([]record.Extra, len(messages))
	for i, message := range messages {
		switch {
		case message.Attrs.IsControl():
		case message.Value == nil:
			p.env.Count("tombstones", 1)
			if p.config.tombstones == "keep" {
				extras[i] = extraOf(message, into.Arena)
				empty := into.Arena.Parse([]byte("{}"), p.origin, message.Offset)
				empty.Extra = &extras[i]
				into.Add(empty)
			}
		default:
			extras[i] = extraOf(message, into.Arena)
			decoder.DecodeMessage(codec.Message{Body: message.Value, Origin: p.origin, Line: message.Offset, Extra: &extras[i]}, into)
		}
	}
	p.config.Unpack(into)
}

func (p *partition) Close() error {
	p.close()
	return nil
}
