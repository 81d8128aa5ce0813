package typed

import (
	"math"
	"slices"
	"sync"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A Batch is some records of a chunk that have been through a plan's pass.
type Batch struct {
	plan  *Plan
	rows  []row
	cells []uint64
}

// A row is where a record lies in its chunk.
type row struct {
	start, end int32
	isUsual    bool
}

var batches = sync.Pool{New: func() any { return new(Batch) }}

// NewBatch returns an empty one.
func (p *Plan) NewBatch() *Batch {
	b := batches.Get().(*Batch)
	b.plan, b.rows = p, b.rows[:0]
	return b
}

// Len counts the records.
func (b *Batch) Len() int { return len(b.rows) }

// Scan returns the size of the record that data starts with, or Unusual. Add must follow.
func (b *Batch) Scan(data []byte) int {
	at, width := len(b.rows)*b.plan.width, b.plan.width
	if at+width > len(b.cells) {
		b.cells = slices.Grow(b.cells, at+width)
		b.cells = b.cells[:cap(b.cells)]
	}
	return b.plan.scan(data, b.cells[at:at+width])
}

// Add takes the place in its chunk of the record that was scanned, and whether Scan found just that.
func (b *Batch) Add(start, size int, isUsual bool) {
	b.rows = append(b.rows, row{int32(start), int32(start + size), isUsual})
}

// runLength keeps a run's records in the cache while they are made.
const runLength = 256

// Decode adds the records, of which the first is on line. The batch is then of no more use.
func (b *Batch) Decode(data []byte, origin *record.Origin, line int64, into *component.Decoded) {
	defer batches.Put(b)
	p := b.plan
	b.checkCompounds(data)
	for i := 0; i < len(b.rows); {
		end := i
		for end < min(i+runLength, len(b.rows)) && b.rows[end].isUsual {
			end++
		}
		if end == i {
			into.Add(decodeOrReject(p.decoder, data[b.rows[i].start:b.rows[i].end], into.Arena, origin, line+int64(i)))
			i++
			continue
		}
		usual := run{p, data, b.rows[i:end], b.cells[i*p.width : end*p.width]}
		usual.decode(origin, line+int64(i), into)
		i = end
	}
}

func decodeOrReject(d Decoder, encoded []byte, arena *record.Arena, origin *record.Origin, line int64) *record.Record {
	if len(encoded) > record.MaxSize {
		return arena.Unparsed(encoded, record.Oversized(), origin, line)
	}
	r, fault := d.Decode(encoded, arena, origin, line)
	if fault != nil {
		return arena.Unparsed(encoded, fault, origin, line)
	}
	return r
}

func (b *Batch) checkCompounds(data []byte) {
	for _, s := range b.plan.compounds {
		for i := range b.rows {
			r := &b.rows[i]
			r.isUsual = r.isUsual && s.IsSound(r.compound(data, b.cells[i*b.plan.width+s.cell]))
		}
	}
}

func (r *row) compound(data []byte, cell uint64) []byte {
	return data[r.start:r.end][cell>>32 : uint32(cell)]
}

// A run is consecutive records that are usual.
type run struct {
	*Plan
	data  []byte
	rows  []row
	cells []uint64
}

func (r *run) decode(origin *record.Origin, line int64, into *component.Decoded) {
	columns := make([]record.Column, len(r.columns))
	for i, s := range r.columns {
		columns[i] = r.column(s, into.Arena)
	}
	made := into.Arena.BinaryRows(r.table, columns, r.columnSlots, len(r.rows))
	for _, s := range r.texts {
		slot, cells, width := s.Slot, r.cells[s.cell:], r.width
		for i := range r.rows {
			made.SetText(i, slot, record.Span(cells[i*width]))
		}
	}
	records := into.Records
	for i, row := range r.rows {
		records = append(records, made.Row(i, r.data[row.start:row.end], origin, line+int64(i)))
	}
	into.Records = records
}

func (r *run) column(s *step, arena *record.Arena) record.Column {
	if s.IsWhole || s.IsDouble {
		c := record.Column{Numbers: arena.Numbers(len(r.rows))}
		if s.IsWhole && r.fillWhole(c.Numbers, s) {
			return c
		}
		for _, c.Exponent = range [...]int32{-2, -6} {
			if s.IsDouble && r.fillDoubles(c.Numbers, s, math.Pow10(int(-c.Exponent))) {
				return c
			}
		}
	}
	values := arena.Values(len(r.rows))
	for i := range values {
		switch cell := r.cells[i*r.width+s.cell]; {
		case s.Encoding == Compound:
			values[i] = s.Read(r.rows[i].compound(r.data, cell), arena)
		case cell == unsetBits:
			values[i] = s.Unset
		default:
			values[i] = s.Value(cell)
		}
	}
	return record.Column{Values: values}
}

// fillWhole reports false if any is unset, or is too large for a column.
func (r *run) fillWhole(numbers []int64, s *step) bool {
	cells, width := r.cells[s.cell:], r.width
	for i := range numbers {
		n := int64(cells[i*width])
		if n <= math.MinInt64+1 {
			return false
		}
		numbers[i] = n
	}
	return true
}

// fillDoubles reports false unless all are whole units, as Double finds them.
func (r *run) fillDoubles(numbers []int64, s *step, unitsInOne float64) bool {
	cells, width := r.cells[s.cell:], r.width
	for i := range numbers {
		units, isExact := inUnits(math.Float64frombits(cells[i*width]), unitsInOne)
		if !isExact {
			return false
		}
		numbers[i] = units
	}
	return true
}
