package avro

import (
	"context"
	"errors"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/codec/typed"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// chunks gives a container's records. Only finding where each ends shows that a block is sound, so that is done here, in turn.
// A position counts the records and their bytes, and its hash is of those and the schema, however they are compressed.
type chunks struct {
	blocks
	root              *node
	plan              *typed.Plan
	origin            *record.Origin
	size, mostRecords int

	position format.Position
	// hash is nil unless the input is tracked.
	hash *xxh3.Hasher
	// damage is what was found after the last chunk's records.
	damage error
}

// recordOverhead is the memory that any record takes, with some allowance for its being rejected.
const recordOverhead = 256

// Next implements format.Chunks.
func (c *chunks) Next(chunk *component.Chunk) error {
	batch, data, err := c.plan.NewBatch(), chunk.Data[:0], c.damage
	for err == nil && len(data) < c.size && batch.Len() < c.mostRecords {
		if c.left == 0 {
			err = c.nextBlock()
		} else {
			data, err = c.gather(data, batch)
		}
	}
	if !errors.Is(err, component.ErrNotYet) && !errors.Is(err, io.EOF) {
		c.damage = err
	}
	if batch.Len() == 0 {
		return err
	}
	line := c.position.Lines + 1
	c.consume(data, batch.Len())
	chunk.Data = data
	chunk.Decode = func(data []byte, into *component.Decoded) { batch.Decode(data, c.origin, line, into) }
	return nil
}

// gather adds records of the present block to a chunk.
func (c *chunks) gather(data []byte, batch *typed.Batch) (_ []byte, err error) {
	block := c.rest
	for at := len(data); c.left > 0 && at < c.size && batch.Len() < c.mostRecords; {
		size := batch.Scan(c.rest)
		isUsual := size != typed.Unusual
		if !isUsual {
			size = c.root.skip(c.rest, 0, 0)
		}
		if !c.take(size) {
			err = c.misfit()
			break
		}
		batch.Add(at, size, isUsual)
		at += size
	}
	return append(data, block[:len(block)-len(c.rest)]...), err
}

// take moves past a record, unless it does not end as the block says.
func (c *chunks) take(size int) bool {
	if size > len(c.rest) || c.left == 1 && size < len(c.rest) {
		return false
	}
	c.rest = c.rest[size:]
	c.left--
	return true
}

func (c *chunks) misfit() error { return c.damaged("its records do not fit the schema") }

func (c *chunks) consume(data []byte, records int) {
	c.position.Offset += int64(len(data) + records)
	c.position.Lines += int64(records)
	if c.hash != nil {
		_, _ = c.hash.Write(data) // it cannot fail
	}
}

// Position implements format.Chunks.
func (c *chunks) Position() format.Position {
	if c.hash != nil {
		sum := c.hash.Sum128()
		c.position.Hash = [2]uint64{sum.Hi, sum.Lo}
	}
	return c.position
}

// Resume implements format.Chunks.
func (c *chunks) Resume(ctx context.Context, at format.Position) error {
	for c.position.Lines < at.Lines && ctx.Err() == nil {
		if err := c.skipUpTo(at.Lines - c.position.Lines); errors.Is(err, io.EOF) {
			return format.ErrChanged
		} else if err != nil {
			return err
		}
	}
	if ctx.Err() == nil && at.Offset > 0 && c.Position() != at {
		return format.ErrChanged
	}
	return ctx.Err()
}

// skipUpTo consumes some records of the present block, or else turns to the next.
func (c *chunks) skipUpTo(most int64) error {
	if c.left == 0 {
		return c.nextBlock()
	}
	block, count := c.rest, min(most, c.left)
	for range count {
		if !c.take(c.root.skip(c.rest, 0, 0)) {
			return c.misfit()
		}
	}
	c.consume(block[:len(block)-len(c.rest)], int(count))
	return nil
}
