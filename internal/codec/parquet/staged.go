package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/record"
)

// A stagedFile has JSON Lines, with a block in place of each batch of them that suits one.
// Where batches end depends on timing, so nothing in the final file may depend on which lines are in which block.
type stagedFile struct{ lines format.File }

func (f stagedFile) NewEncoder() format.Encoder {
	return &stagingEncoder{Encoder: f.lines.NewEncoder()}
}

type stagingEncoder struct {
	format.Encoder
	textSize int
}

func (e *stagingEncoder) TextSize() int { return e.textSize }

func (e *stagingEncoder) Encode(dst []byte, records []*record.Record) []byte {
	b := spareBuilders.Get().(*blockBuilder)
	defer spareBuilders.Put(b)
	text := e.Encoder.Encode(b.text[:0], records)
	b.text, e.textSize = record.Pad(text), len(text)
	text = b.text[:len(text)]
	if len(records) < leastBlockRows || len(text) > math.MaxInt32/2 || !b.build(text) {
		return append(dst, text...)
	}
	return b.append(dst, len(text))
}

func (e *stagingEncoder) EncodeInTurn(dst []byte, reject func(*record.Record, *record.Fault)) []byte {
	text := e.Encoder.EncodeInTurn(dst, reject)
	e.textSize = len(text) - len(dst)
	return text
}

// A piece is some lines in a staged file: as text, or else the rows of a block from one up to another.
type piece struct {
	offset, size int64
	isBlock      bool
	outlineSize  int64
	from, to     int
}

// A rowGroup is the pieces that are built in memory together.
type rowGroup struct {
	file   *io.SectionReader
	pieces []piece
}

// groupSize is a length of JSON Lines. A row group ends with the line that has the byte after that.
const groupSize = 16 << 20

// A groupCutter goes through a staged file.
type groupCutter struct {
	file   *io.SectionReader
	groups []rowGroup
	// room is what is left of groupSize in the last group. It is negative once that is full.
	room   int64
	buffer []byte
}

func cutGroups(file *io.SectionReader) ([]rowGroup, error) {
	c := &groupCutter{file: file, room: -1}
	for offset := int64(0); offset < file.Size(); {
		head, err := readStaged(file, &c.buffer, offset, min(blockHeadSize, file.Size()-offset))
		if err != nil {
			return nil, err
		}
		var size int64
		if head[0] == blockMark && len(head) == blockHeadSize {
			size, err = c.addBlock(offset, head)
		} else {
			size, err = c.addText(offset)
		}
		if err != nil {
			return nil, err
		}
		offset += size
	}
	return c.groups, nil
}

// readStaged returns bytes that have the padding that a scanner needs after them.
func readStaged(file *io.SectionReader, buffer *[]byte, offset, size int64) ([]byte, error) {
	data := slices.Grow((*buffer)[:0], int(size)+record.Padding)[:size]
	if read, err := file.ReadAt(data, offset); read < len(data) {
		return nil, errors.Join(io.ErrUnexpectedEOF, err)
	}
	*buffer = record.Pad(data)
	return data, nil
}

// nextRoom is that of the group that the next piece goes in.
func (c *groupCutter) nextRoom() int64 {
	if c.room < 0 {
		return groupSize
	}
	return c.room
}

func (c *groupCutter) add(p piece, textSize int64) {
	if c.room < 0 {
		c.groups, c.room = append(c.groups, rowGroup{file: c.file}), groupSize
	}
	last := &c.groups[len(c.groups)-1]
	last.pieces = append(last.pieces, p)
	c.room -= textSize
}

// addText adds some whole lines, and returns their size.
func (c *groupCutter) addText(offset int64) (int64, error) {
	const usualSize = 128 << 10
	for size := int64(usualSize); ; size *= 2 {
		text, err := readStaged(c.file, &c.buffer, offset, min(size, c.file.Size()-offset))
		if err != nil {
			return 0, err
		}
		isAll := int64(len(text)) < size
		text, _, endsAtBlock := bytes.Cut(text, []byte{blockMark})
		if !isAll && !endsAtBlock {
			text = text[:bytes.LastIndexByte(text, '\n')+1]
		}
		if room := c.nextRoom(); room < int64(len(text)) {
			text = text[:room+int64(format.LineEnd(text[room:len(text)-1]))+1]
		}
		if len(text) > 0 {
			c.add(piece{offset: offset, size: int64(len(text))}, int64(len(text)))
			return int64(len(text)), nil
		}
		if isAll || endsAtBlock {
			return 0, record.ErrDamaged
		}
	}
}

// addBlock returns its size.
func (c *groupCutter) addBlock(offset int64, head []byte) (int64, error) {
	size, textSize, outlineSize := readBlockHead(head)
	if outlineSize < blockHeadSize || size < outlineSize || size > c.file.Size()-offset {
		return 0, record.ErrDamaged
	}
	p := piece{offset: offset, size: size, isBlock: true, outlineSize: outlineSize, to: math.MaxInt}
	if textSize <= c.nextRoom() {
		c.add(p, textSize)
		return size, nil
	}
	var b block
	stored, err := readStaged(c.file, &c.buffer, offset, size)
	if err == nil {
		err = b.read(stored)
	}
	for lengths := b.lengths; len(lengths) > 0; p.from = p.to {
		room, taken := c.nextRoom(), int64(0)
		for p.to = p.from; len(lengths) > 0 && taken <= room; p.to++ {
			length, n := binary.Uvarint(lengths)
			lengths, taken = lengths[max(n, 1):], taken+int64(length)
		}
		c.add(p, taken)
	}
	return size, err
}

// each gives the group's rows, in order, to takeLines or, if that is not nil and they are in a block, to takeBlock.
func (g rowGroup) each(takeLines func(lines []byte), takeBlock func(*block)) error {
	var buffer, text []byte
	var b block
	for _, p := range g.pieces {
		stored, err := readStaged(g.file, &buffer, p.offset, p.size)
		if err != nil {
			return err
		}
		if !p.isBlock {
			takeLines(stored)
			continue
		}
		if err := b.read(stored); err != nil {
			return err
		}
		b.narrow(p.from, min(p.to, b.rows))
		if takeBlock != nil {
			takeBlock(&b)
			continue
		}
		text = b.appendLines(text[:0])
		takeLines(record.Pad(text)[:len(text)])
	}
	return nil
}
