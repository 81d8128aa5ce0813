package parquet

import (
	"encoding/binary"

	"github.com/weir-stream/weir/internal/record"
)

// A block is some JSON Lines, taken apart by column. It is part of the state format:
//
//	blockMark, and then as 32 bits each: the block's size, and that of its lines
//	the count of lines, and a list of their lengths
//	for each column, in order of first appearance: its name, kinds, longest, values and codes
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
	// values has each row's or, if there are codes, those that the codes are indexes of.
	values record.Packed
	codes  []byte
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
	blockHeadSize = 1 + 4 + 4
)

func (b *block) append(dst []byte, textSize int) []byte {
	start := len(dst)
	dst = append(dst, make([]byte, blockHeadSize)...)
	dst = record.AppendBytes(binary.AppendUvarint(dst, uint64(b.rows)), b.lengths)
	for _, c := range b.columns {
		dst = binary.AppendUvarint(record.AppendBytes(dst, c.name), uint64(c.kinds))
		dst = record.AppendBytes(binary.AppendUvarint(dst, uint64(c.longest)), c.values)
		dst = record.AppendBytes(dst, c.codes)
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
		b.columns = append(b.columns, blockColumn{r.Bytes(), uint8(r.Uint()), int(r.Uint()), r.Bytes(), r.Bytes()})
	}
	return r.Err()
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
