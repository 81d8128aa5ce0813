package sample

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// The kinds of cell. A slot's Sub.ID is its index. Each slot is a cell of its own,
// so that a record that is not drawn changes only the count.
const (
	countCell uint8 = iota
	slotCell
)

// A reservoir is the value of a countCell.
type reservoir struct {
	count    int64
	spelling record.Spelling
}

func (r *reservoir) AppendState(dst []byte) []byte {
	return binary.AppendUvarint(binary.AppendVarint(dst, r.count), uint64(r.spelling))
}

// A slot is one sampled value.
type slot struct{ json []byte }

func (s *slot) AppendState(dst []byte) []byte { return record.AppendBytes(dst, s.json) }

func (c *config) Decode(sub component.Sub, r *record.Reader) (component.Value, error) {
	if sub.Kind == slotCell {
		return &slot{bytes.Clone(r.Bytes())}, nil
	}
	return &reservoir{r.Int(), record.Spelling(r.Uint())}, nil
}

func (c *config) Describe(dst, _ []byte, sub component.Sub, v component.Value) []byte {
	if s, ok := v.(*slot); ok {
		dst = strconv.AppendInt(record.AppendName(dst, "index"), sub.ID, 10)
		return append(record.AppendName(dst, "value"), s.json...)
	}
	return strconv.AppendInt(record.AppendName(dst, "count"), v.(*reservoir).count, 10)
}

type operator struct{ *config }

// draw returns a number from 0 to count, each equally likely, as Algorithm R needs.
func (o *operator) draw(key []byte, count int64) int64 {
	var state [16]byte
	binary.LittleEndian.PutUint64(state[:], xxh3.Hash(key))
	binary.LittleEndian.PutUint64(state[8:], uint64(count))
	index, _ := bits.Mul64(xxh3.HashSeed(state[:], uint64(o.seed)), uint64(count)+1)
	return int64(index)
}

func (o *operator) Process(c *component.Context, r *record.Record, cell *component.Cell) error {
	res, known := cell.Value.(*reservoir)
	if !known {
		res = &reservoir{spelling: o.key.Spelling(r)}
		cell.Value, cell.Due = res, component.AtFinish
		if o.expire > 0 {
			cell.Due = r.Time.Add(o.expire)
		}
	}
	index := res.count
	if index >= int64(o.size) {
		index = o.draw(c.Key, res.count)
	}
	res.count++
	if index >= int64(o.size) {
		return nil
	}
	place := c.State.Cell(c.Key, component.Sub{Kind: slotCell, ID: index})
	s, filled := place.Value.(*slot)
	if !filled {
		s = new(slot)
		place.Value = s
	}
	if o.value == nil {
		s.json = r.AppendPayload(s.json[:0])
	} else {
		s.json = o.value.Get(r).AppendJSON(s.json[:0])
	}
	return nil
}

func (o *operator) Timer(c *component.Context, cell *component.Cell) error {
	res := cell.Value.(*reservoir)
	cell.Value = nil
	row := o.key.AppendMembers(append(c.Buffer(), '{'), c.Key, res.spelling)
	row = append(record.AppendName(strconv.AppendInt(record.AppendName(row, "count"), res.count, 10), "sample"), '[')
	for index := range min(res.count, int64(o.size)) {
		place := c.State.Cell(c.Key, component.Sub{Kind: slotCell, ID: index})
		if s, filled := place.Value.(*slot); filled && len(row) <= record.MaxSize { // a longer row is only rejected
			row = append(record.AppendComma(row), s.json...)
		}
		place.Value = nil
	}
	if !c.Finishing {
		c.Count("expired", 1)
	}
	_, err := c.Emit(component.Main, append(row, "]}"...))
	return err
}
