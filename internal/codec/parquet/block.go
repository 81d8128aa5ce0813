package parquet

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/weir-stream/weir/internal/record"
)

// A block is some JSON Lines, taken apart by column. It is part of the state format:
//
//	blockMark, and then as 32 bits each: the block's size, and that of its lines
//	the count of lines, and a list of their lengths
//	for each column, in order of first appearance: its name, kinds, longest and values
//
// Lists are as record.AppendBytes writes them.
type block struct {
	rows    int
	lengths []byte
	columns []blockColumn
}

type blockColumn struct {
	name []byte
	// kinds has a bit for each record.Kind among the values, and longest is the greatest of their lengths.
	kinds   uint8
	longest int
	values  record.Packed
}

const (
	// blockMark is valid nowhere in JSON.
	blockMark     = 0
	blockHeadSize = 1 + 4 + 4
)

func (b *block) append(dst []byte, textSize int) []byte {
	start := len(dst)
	dst = append(dst, make([]byte, blockHeadSize)...)
	dst = record.AppendBytes(binary.AppendUvarint(dst, uint64(b.rows)), b.lengths)
	for _, c := range b.columns {
		dst = binary.AppendUvarint(record.AppendBytes(dst, c.name), uint64(c.kinds))
		dst = record.AppendBytes(binary.AppendUvarint(dst, uint64(c.longest)), c.values)
	}
	binary.LittleEndian.PutUint32(dst[start+1:], uint32(len(dst)-start))
	binary.LittleEndian.PutUint32(dst[start+5:], uint32(textSize))
	return dst
}

func readBlockHead(head []byte) (size, textSize int64) {
	return int64(binary.LittleEndian.Uint32(head[1:])), int64(binary.LittleEndian.Uint32(head[5:]))
}

// read borrows the bytes of a whole block.
func (b *block) read(stored []byte) error {
	r := record.NewReader(stored[blockHeadSize:])
	b.rows, b.lengths, b.columns = int(r.Uint()), r.Bytes(), b.columns[:0]
	for r.More() {
		b.columns = append(b.columns, blockColumn{r.Bytes(), uint8(r.Uint()), int(r.Uint()), r.Bytes()})
	}
	return r.Err()
}

// narrow leaves only some of the rows, but for their lengths.
func (b *block) narrow(from, to int) {
	skipped := make([]record.Value, from)
	for i := range b.columns {
		b.columns[i].values = b.columns[i].values.Take(skipped)
	}
	b.rows = to - from
}

// appendLines puts the lines together again, though with their members in the order of the columns.
func (b *block) appendLines(dst []byte) []byte {
	for range b.rows {
		dst = append(dst, '{')
		for i := range b.columns {
			c := &b.columns[i]
			var v record.Value
			if v, c.values = c.values.Next(); v.Exists() {
				dst = record.AppendMember(dst, record.TextBytes(c.name), v)
			}
		}
		dst = append(dst, '}', '\n')
	}
	return dst
}

// A blockBuilder makes a block of lines, a few at a time.
type blockBuilder struct {
	block
	text []byte
	// lines are yet to be added to the columns, and spans has their members.
	lines, spans []record.Span
}

var spareBuilders = sync.Pool{New: func() any { return new(blockBuilder) }}

const (
	// Fewer lines, or more names, are not worth taking apart.
	leastBlockRows   = 16
	mostBlockColumns = 512
	linesAtOnce      = 64
)

// build takes valid lines, which have record.Padding after them. It reports false if they are too unlike, or too deep, for a block.
func (b *blockBuilder) build(text []byte) bool {
	b.rows, b.lengths, b.columns = 0, b.lengths[:0], b.columns[:0]
	b.text, b.lines, b.spans = text[:len(text)+record.Padding], b.lines[:0], b.spans[:0]
	var names [][]byte
	index := map[string]int{}
	scanner := record.NewScanner(record.OpenSchema(func(name []byte) int {
		if _, known := index[string(name)]; !known {
			index[string(name)], names = len(names), append(names, bytes.Clone(name))
		}
		return index[string(name)]
	}), true)
	for start := 0; start < len(text); {
		before, width := len(b.spans), len(b.columns)
		b.spans = append(b.spans, make([]record.Span, width)...)
		length := scanner.Object(b.text[start:], b.spans[before:])
		isSparse := (b.rows+len(b.lines))*width > start+len(text)/8
		if length < 0 || b.text[start+length] != '\n' || len(names) > mostBlockColumns || isSparse {
			return false
		}
		if len(names) > width {
			b.addLines()
			b.addColumns(names[width:])
			continue
		}
		b.lines = append(b.lines, record.NewSpan(start, start, record.FormRaw))
		b.lengths = binary.AppendUvarint(b.lengths, uint64(length+1))
		if len(b.lines) == linesAtOnce {
			b.addLines()
		}
		start += length + 1
	}
	b.addLines()
	return true
}

func (b *blockBuilder) addLines() {
	for i := 0; i < len(b.columns) && len(b.lines) > 0; i++ {
		c := &b.columns[i]
		values, kinds, longest := c.values.AppendColumn(b.text, b.lines, b.spans[i:len(b.lines)*len(b.columns)], len(b.columns))
		c.values, c.kinds, c.longest = values, c.kinds|kinds, max(c.longest, longest)
	}
	b.rows += len(b.lines)
	b.lines, b.spans = b.lines[:0], b.spans[:0]
}

// addColumns starts columns that are missing from the lines so far.
func (b *blockBuilder) addColumns(names [][]byte) {
	for _, name := range names {
		b.columns = slices.Grow(b.columns, 1)[:len(b.columns)+1]
		c := &b.columns[len(b.columns)-1]
		*c = blockColumn{name: name, values: append(c.values[:0], make([]byte, b.rows)...)}
	}
}
