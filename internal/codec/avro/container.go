package avro

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/twmb/avro"
	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/codec/typed"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

const (
	magic    = "Obj\x01"
	syncSize = 16
	// maxBlock bounds a block, compressed or not. Writers make them of about 64 KB.
	maxBlock  = 64 << 20
	maxHeader = 2 * maxSchemaSize
	// maxEmptyRecords bounds a block whose records take no bytes.
	maxEmptyRecords = 1 << 16
)

var errCutShort = errors.New("the Avro file ends inside a block or its header, so it may have been cut short; get a complete copy of the file")

// A header is how a container begins.
type header struct {
	size                int
	schema, codec, sync []byte
}

// parseHeader reports false unless data has a whole one.
func parseHeader(data []byte) (h header, isWhole bool) {
	count, at := readCount(data, len(magic))
	for ; count > 0 && at <= len(data); count, at = readCount(data, at) {
		for ; count > 0 && at <= len(data); count-- {
			var key, value []byte
			key, at = readBytes(data, at)
			value, at = readBytes(data, at)
			switch string(key) {
			case "avro.schema":
				h.schema = value
			case "avro.codec":
				h.codec = value
			}
		}
	}
	if h.size = at + syncSize; h.size > len(data) {
		return h, false
	}
	h.sync = bytes.Clone(data[at:h.size])
	return h, true
}

func peekAtHeader(in *format.Input) (header, error) {
	for size := 4 << 10; ; size *= 2 {
		head, err := in.Peek(size)
		h, isWhole := parseHeader(head.Text)
		switch {
		case err != nil:
			return h, err
		case !bytes.HasPrefix([]byte(magic), head.Text[:min(len(head.Text), len(magic))]):
			return h, errors.New("it does not begin as an Avro container file does; check `format`")
		case isWhole:
			return h, nil
		case head.Starved:
			return h, component.ErrNotYet
		case head.Ended:
			return h, errCutShort
		case size >= maxHeader:
			return h, fmt.Errorf("its Avro header is damaged, or is over %d MiB", maxHeader>>20)
		}
	}
}

// Open implements format.FileReader.
func (r *fileReader) Open(in *format.Input) (format.Chunks, error) {
	h, err := peekAtHeader(in)
	if err != nil {
		return nil, err
	}
	written, err := parse(new(avro.SchemaCache), string(h.schema))
	if err != nil {
		return nil, fmt.Errorf("its Avro schema cannot be used: %w", err)
	}
	decoder, err := r.decoderOf(written)
	if err != nil {
		return nil, err
	}
	unpack, err := unpackerOf(string(h.codec))
	if err != nil {
		return nil, err
	}
	c := &chunks{blocks: blocks{source: in.Rest(), sync: h.sync, unpack: unpack}, root: written.root, plan: planOf(decoder), origin: in.Origin, size: typed.ChunkSize(in)}
	c.mostRecords = max(format.DecodedChunk/(recordOverhead+typed.Overhead(cmp.Or(r.schema, written).weight)), 1)
	if in.Tracked {
		c.hash = xxh3.New()
		_, _ = c.hash.Write(h.schema) // it cannot fail
	}
	_, err = io.CopyN(io.Discard, c.source, int64(h.size))
	return c, err
}

// blocks reads a container's blocks.
type blocks struct {
	source io.Reader
	sync   []byte
	unpack unpacker

	// held has been read from the source. It is kept when that has nothing more yet.
	held, buffer, unpacked []byte
	// number counts the blocks. The last has left records still to give, in rest, which has record.Padding as spare capacity.
	number, left int64
	rest         []byte
}

func (b *blocks) damaged(problem string) error {
	return fmt.Errorf("block %d of the Avro file is damaged: %s; get a good copy of the file", b.number, problem)
}

// fill reads until size bytes are held.
func (b *blocks) fill(size int) error {
	if len(b.held) >= size {
		return nil
	}
	// Reading only a little beyond a block leaves little to move.
	want := max(size+2*binary.MaxVarintLen64, 32<<10)
	if cap(b.held) < want+record.Padding {
		b.buffer = slices.Grow(append(b.buffer[:0], b.held...), want+record.Padding-len(b.held))
		b.held = b.buffer
	}
	n, err := io.ReadAtLeast(b.source, b.held[len(b.held):want], size-len(b.held))
	b.held = b.held[:len(b.held)+n]
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) && len(b.held) > 0 {
		return errCutShort
	}
	return err
}

func (b *blocks) nextBlock() error {
	const shortest = 2 + syncSize
	if err := b.fill(shortest); err != nil {
		return err
	}
	count, at := readLong(b.held, 0)
	size, at := readLong(b.held, at)
	if at > len(b.held) || count < 0 || size < 0 || size > maxBlock {
		b.number++
		return b.damaged(fmt.Sprintf("its size is wrong, or is over %d MiB", maxBlock>>20))
	}
	end := at + int(size)
	if err := b.fill(end + syncSize); err != nil {
		return err
	}
	b.number++
	if !bytes.Equal(b.held[end:end+syncSize], b.sync) {
		return b.damaged("it does not end with the file's mark")
	}
	b.rest, b.held = b.held[at:end], b.held[end+syncSize:]
	if b.unpack != nil {
		var err error
		if b.unpacked, err = b.unpack(b.unpacked[:0], b.rest); err != nil {
			return b.damaged(err.Error())
		}
		b.unpacked = slices.Grow(b.unpacked, record.Padding)
		b.rest = b.unpacked
	}
	if count > int64(max(len(b.rest), maxEmptyRecords)) || count == 0 && len(b.rest) > 0 {
		return b.damaged("its count of records is wrong")
	}
	b.left = count
	return nil
}
