package typed

import (
	"encoding/binary"

	"github.com/weir-stream/weir/internal/record"
)

// A Plan is the short way through a schema's records. It expects their fields in order, and notes
// in one pass all that a pipeline needs. A record that is otherwise is left to the Decoder.
type Plan struct {
	decoder Decoder
	table   *record.Table
	// steps is empty if there is no short way.
	steps []step
	// width is how many cells a record has. The first takes whatever is not needed.
	width int
	// texts are read in place, columns are the other named fields, and compounds are checked after the pass.
	texts, columns, compounds []*step
	columnSlots               []int
}

// An Encoding is how a field's value is laid out.
type Encoding uint8

// The encodings.
const (
	// Compound is any other, which the Field's own functions read.
	Compound Encoding = iota
	// Chars is UTF-8 after its length.
	Chars
	Varint
	Fixed32
	Fixed64
)

// A Field describes one of a record's.
type Field struct {
	Encoding Encoding
	// ZigZag says that a varint, or a length, has its sign in its lowest bit.
	ZigZag bool
	// Most is the greatest varint, as written, that is usual.
	Most uint64
	// Mark, of up to two bytes, comes before the value. If it does not, the field is Unset, and Absence, of up to one, must come instead.
	Mark, Absence []byte
	Unset         record.Value
	// Rivals has a bit that the field shares with those that a record should not also have.
	Rivals uint64

	// Slot is -1 unless the pipeline names the field.
	Slot int
	// Value is given a varint, after ZigZag, or fixed bits. IsWhole says that a varint is just that number, and IsDouble that the bits are one.
	Value             func(bits uint64) record.Value
	IsWhole, IsDouble bool

	// End returns the position after a Compound, which has no Mark. That is beyond the data if it has no end there.
	End func(data []byte, at int) int
	// IsSound reports whether a Compound's bytes can be Read, and come to at most MaxGrowth times their size.
	IsSound func(data []byte) bool
	Read    func(data []byte, arena *record.Arena) record.Value
}

// A step is a Field as the pass wants it.
type step struct {
	// quick is the Encoding, or Compound if the field always needs care.
	quick   Encoding
	isNamed bool
	// zigZag is 1 or 0.
	zigZag, markSize, absenceSize uint8
	mark, markMask                uint16
	cell                          int
	// unset is the cell of a field that is.
	unset, most uint64
	*Field
}

// unsetBits is the cell of a number that is unset. A number with these bits is not usual.
const unsetBits = 1<<63 | 1

// NewPlan takes the table of a decoder's rows, and their fields in the usual order, which may be none.
func NewPlan(d Decoder, table *record.Table, fields []Field) *Plan {
	p := &Plan{decoder: d, table: table, steps: make([]step, len(fields)), width: 1}
	for i := range fields {
		s := &p.steps[i]
		*s = newStep(&fields[i])
		if s.isNamed || s.Encoding == Compound {
			s.cell = p.width
			p.width++
		}
		if s.Encoding == Compound {
			p.compounds = append(p.compounds, s)
		}
		switch {
		case !s.isNamed:
		case s.Encoding == Chars:
			p.texts = append(p.texts, s)
		default:
			p.columns, p.columnSlots = append(p.columns, s), append(p.columnSlots, s.Slot)
		}
	}
	return p
}

func newStep(f *Field) step {
	var mark [2]byte
	s := step{Field: f, isNamed: f.Slot >= 0, most: f.Most, unset: unsetBits}
	s.markSize, s.absenceSize = uint8(copy(mark[:], f.Mark)), uint8(len(f.Absence))
	s.mark, s.markMask = binary.LittleEndian.Uint16(mark[:]), 1<<(8*s.markSize)-1
	if f.Rivals == 0 {
		s.quick = f.Encoding
	}
	if f.ZigZag {
		s.zigZag = 1
	}
	switch {
	case f.Encoding == Chars && f.Unset.IsNil():
		s.unset = uint64(record.NewSpan(0, 0, record.FormNull))
	case f.Encoding == Chars: // a field with any other default is a Compound
		s.unset = uint64(record.NewSpan(0, 0, record.FormPlain))
	case f.Unset.Kind() == record.KindNumber && f.Unset.String() == "0" && (f.IsWhole || f.IsDouble):
		s.unset = 0
	}
	return s
}
