package parquet

import (
	"bytes"
	"encoding/binary"

	"github.com/weir-stream/weir/internal/record"
)

// A block is some JSON Lines, taken apart by column. It is part of the state format:
//
//	blockMark, and then as 32 bits each: the block's size, and those of its lines and of its outline
//	the outline: the count of lines and the size of their lengths, and then for each column, in order
//	of first appearance: its name, kinds, longest and hasMarks, and the sizes of its values and codes
//	the lengths, and each column's values and codes
//
// A survey mostly needs only the outline.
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
	// hasMarks says that a number among them may have a point or an exponent.
	hasMarks bool
	// values has each row's or, if there are codes, those that the codes are indexes of.
	values record.Packed
	codes  []byte
	// start is where those are in a stored block.
	start, valuesSize, codesSize int
}

// batchRows is how many values of a column are handled at once.
const batchRows = 128

// distinct returns the values of a column that has codes.
func (c *blockColumn) distinct() (values []record.Value) {
	for rest := c.values; len(rest) > 0; {
		var v record.Value
		v, rest = rest.Next()
		values = append(values, v)
	}
	return values
}

// eachBatch gives take so many of the rows' values. In a zero column they are all missing.
func (c *blockColumn) eachBatch(rows int, take func([]record.Value)) {
	var cells [batchRows]record.Value
	var distinct []record.Value
	if len(c.codes) > 0 {
		distinct = c.distinct()
	}
	for from, rest := 0, c.values; from < rows; from += batchRows {
		batch := cells[:min(rows-from, batchRows)]
		switch {
		case distinct != nil:
			for i := range batch {
				batch[i] = distinct[c.codes[from+i]]
			}
		case rest != nil:
			rest = rest.Take(batch)
		}
		take(batch)
	}
}

const (
	// blockMark is valid nowhere in JSON.
	blockMark     = 0
	blockHeadSize = 1 + 4 + 4 + 4
)

func (b *block) append(dst []byte, textSize int) []byte {
	start := len(dst)
	dst = append(dst, make([]byte, blockHeadSize)...)
	dst = appendCounts(dst, b.rows, len(b.lengths))
	for _, c := range b.columns {
		has := func(mark byte) bool { return bytes.IndexByte(c.values, mark) >= 0 }
		dst = appendCounts(record.AppendBytes(dst, c.name), int(c.kinds), c.longest)
		dst = record.AppendBool(dst, c.kinds&(1<<record.KindNumber) != 0 && (has('.') || has('e') || has('E')))
		dst = appendCounts(dst, len(c.values), len(c.codes))
	}
	binary.LittleEndian.PutUint32(dst[start+9:], uint32(len(dst)-start))
	dst = append(dst, b.lengths...)
	for _, c := range b.columns {
		dst = append(append(dst, c.values...), c.codes...)
	}
	binary.LittleEndian.PutUint32(dst[start+1:], uint32(len(dst)-start))
	binary.LittleEndian.PutUint32(dst[start+5:], uint32(textSize))
	return dst
}

func appendCounts(dst []byte, first, second int) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(dst, uint64(first)), uint64(second))
}

// readBlockHead returns sizes. That of the outline includes the head.
func readBlockHead(head []byte) (size, textSize, outlineSize int64) {
	sizeAt := func(offset int) int64 { return int64(binary.LittleEndian.Uint32(head[offset:])) }
	return sizeAt(1), sizeAt(5), sizeAt(9)
}

// readOutline borrows the start of a block. It leaves out the lengths, and the columns' values and codes.
func (b *block) readOutline(stored []byte) (lengthsSize int, _ error) {
	size, _, outlineSize := readBlockHead(stored)
	if outlineSize < blockHeadSize || outlineSize > int64(len(stored)) {
		return 0, record.ErrDamaged
	}
	r := record.NewReader(stored[blockHeadSize:outlineSize])
	sizeOfPart := func() int { return int(min(r.Uint(), uint64(size))) }
	b.rows, lengthsSize, b.columns = int(r.Uint()), sizeOfPart(), b.columns[:0]
	end := int(outlineSize) + lengthsSize
	for r.More() {
		c := blockColumn{name: r.Bytes(), kinds: uint8(r.Uint()), longest: int(r.Uint()), hasMarks: r.Bool()}
		c.start, c.valuesSize, c.codesSize = end, sizeOfPart(), sizeOfPart()
		b.columns, end = append(b.columns, c), end+c.valuesSize+c.codesSize
	}
	if int64(end) != size {
		return 0, record.ErrDamaged
	}
	return lengthsSize, r.Err()
}

// borrow takes the column's values and codes from the start of some bytes.
func (c *blockColumn) borrow(stored []byte) {
	c.values, c.codes = stored[:c.valuesSize], stored[c.valuesSize:][:c.codesSize]
}

// read borrows the bytes of a whole block.
func (b *block) read(stored []byte) error {
	lengthsSize, err := b.readOutline(stored)
	if err != nil {
		return err
	}
	_, _, outlineSize := readBlockHead(stored)
	b.lengths = stored[outlineSize:][:lengthsSize]
	for i := range b.columns {
		b.columns[i].borrow(stored[b.columns[i].start:])
	}
	return nil
}

// narrow leaves only some of the rows, but for their lengths.
func (b *block) narrow(from, to int) {
	skipped := make([]record.Value, from)
	for i := range b.columns {
		if c := &b.columns[i]; len(c.codes) > 0 {
			c.codes = c.codes[from:to]
		} else {
			c.values = c.values.Take(skipped)
		}
	}
	b.rows = to - from
}

// appendLines puts the lines together again, though with their members in the order of the columns.
func (b *block) appendLines(dst []byte) []byte {
	columns := make([][]record.Value, len(b.columns))
	for i := range b.columns {
		b.columns[i].eachBatch(b.rows, func(values []record.Value) { columns[i] = append(columns[i], values...) })
	}
	for row := range b.rows {
		dst = append(dst, '{')
		for i, values := range columns {
			if v := values[row]; v.Exists() {
				dst = record.AppendMember(dst, record.TextBytes(b.columns[i].name), v)
			}
		}
		dst = append(dst, '}', '\n')
	}
	return dst
}
