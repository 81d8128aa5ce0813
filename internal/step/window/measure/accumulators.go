package measure

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/weir-stream/weir/internal/record"
)

// buckets counts readings that are small whole numbers, in ascending order.
type buckets []bucket

type bucket struct{ id, count int64 }

func (b *buckets) add(in *reading) {
	id, _ := in.number.Int64()
	b.addTo(id, 1)
}

func (b buckets) find(id int64) (int, bool) {
	return slices.BinarySearchFunc(b, id, func(b bucket, id int64) int { return cmp.Compare(b.id, id) })
}

func (b *buckets) addTo(id, count int64) {
	i, found := b.find(id)
	if !found {
		*b = slices.Insert(*b, i, bucket{id: id})
	}
	(*b)[i].count += count
}

func (b buckets) countOf(id int64) int64 {
	if i, found := b.find(id); found {
		return b[i].count
	}
	return 0
}

// at returns the reading with a rank, from 0.
func (b buckets) at(rank int64) int64 {
	i := 0
	for ; rank >= b[i].count; i++ {
		rank -= b[i].count
	}
	return b[i].id
}

func (b *buckets) merge(other accumulator) {
	for _, o := range *other.(*buckets) {
		b.addTo(o.id, o.count)
	}
}

func (b *buckets) appendState(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(*b)))
	var previous int64
	for _, o := range *b {
		dst, previous = binary.AppendVarint(binary.AppendVarint(dst, o.id-previous), o.count), o.id
	}
	return dst
}

func (b *buckets) decode(r *record.Reader) {
	var id int64
	decodeEach(r, func() {
		id += r.Int()
		*b = append(*b, bucket{id, r.Int()})
	})
}

// ends keeps the earliest and the latest reading.
type ends struct{ first, last end }

type end struct {
	at   record.Number
	json []byte
}

func (e *ends) add(in *reading) { e.offer(in.other, in.json()) }

func (e *ends) offer(at record.Number, json []byte) {
	if len(e.first.json) == 0 || at.Cmp(e.first.at) < 0 {
		e.first = end{at, append(e.first.json[:0], json...)}
	}
	if len(e.last.json) == 0 || at.Cmp(e.last.at) >= 0 {
		e.last = end{at, append(e.last.json[:0], json...)}
	}
}

func (e *ends) merge(other accumulator) {
	o := other.(*ends)
	if len(o.first.json) == 0 { // its measure was added after its records
		return
	}
	e.offer(o.first.at, o.first.json)
	e.offer(o.last.at, o.last.json)
}

func (e *ends) appendState(dst []byte) []byte {
	dst = record.AppendBytes(e.first.at.AppendBinary(dst), e.first.json)
	return record.AppendBytes(e.last.at.AppendBinary(dst), e.last.json)
}

func (e *ends) decode(r *record.Reader) {
	e.first = end{r.Number(), bytes.Clone(r.Bytes())}
	e.last = end{r.Number(), bytes.Clone(r.Bytes())}
}

// products keeps the exact sums from which a line is fitted: y is the reading and x what it is paired with.
type products struct{ x, y, xx, yy, xy record.Sum }

func (p *products) add(in *reading) { p.addPair(in.other, in.number) }

func (p *products) addPair(x, y record.Number) {
	p.x.Add(x)
	p.y.Add(y)
	p.xx.AddProduct(x, x)
	p.yy.AddProduct(y, y)
	p.xy.AddProduct(x, y)
}

func (p *products) sums() []*record.Sum { return []*record.Sum{&p.x, &p.y, &p.xx, &p.yy, &p.xy} }

func (p *products) merge(other accumulator) {
	for i, sum := range other.(*products).sums() {
		p.sums()[i].Merge(sum)
	}
}

func (p *products) appendState(dst []byte) []byte { return appendSums(dst, p.sums()...) }
func (p *products) decode(r *record.Reader)       { decodeSums(r, p.sums()...) }

// examples keeps the first few readings.
type examples struct {
	limit int
	kept  [][]byte
}

func (e *examples) add(in *reading) {
	if len(e.kept) < e.limit {
		e.kept = append(e.kept, in.value.AppendJSON(nil))
	}
}

func (e *examples) merge(other accumulator) {
	for _, json := range other.(*examples).kept {
		if len(e.kept) < e.limit {
			e.kept = append(e.kept, bytes.Clone(json))
		}
	}
}

func (e *examples) appendState(dst []byte) []byte { return appendByteLists(dst, e.kept) }
func (e *examples) decode(r *record.Reader)       { e.kept = decodeByteLists(r) }

func appendByteLists(dst []byte, lists [][]byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(lists)))
	for _, list := range lists {
		dst = record.AppendBytes(dst, list)
	}
	return dst
}

func decodeByteLists(r *record.Reader) (lists [][]byte) {
	decodeEach(r, func() { lists = append(lists, bytes.Clone(r.Bytes())) })
	return lists
}
