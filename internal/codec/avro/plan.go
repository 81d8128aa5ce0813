package avro

import (
	"math"

	"github.com/weir-stream/weir/internal/codec/typed"
	"github.com/weir-stream/weir/internal/record"
)

// planOf has no short way for a schema that is resolved, or is not that of a record.
func planOf(from typed.Decoder) *typed.Plan {
	d, isPlain := from.(*decoder)
	if !isPlain || d.table == nil {
		return typed.NewPlan(from, nil, nil)
	}
	fields := make([]typed.Field, len(d.slots))
	for i, slot := range d.slots {
		fields[i] = d.root.fields[i].describe()
		fields[i].Slot = slot
	}
	return typed.NewPlan(d, d.table, fields)
}

func (n *node) describe() typed.Field {
	f := n.describeScalar()
	for i, branch := range n.branches {
		if len(n.branches) == 2 && n.branches[1-i].kind == nullKind {
			f = branch.describeScalar()
			f.Mark, f.Absence, f.Unset = []byte{byte(2 * i)}, []byte{byte(2 - 2*i)}, record.Null()
		}
	}
	if f.Encoding != typed.Compound {
		return f
	}
	return typed.Field{
		End: func(data []byte, at int) int { return n.skip(data, at, 1) },
		IsSound: func(data []byte) bool {
			c := checker{data: data, budget: typed.MaxGrowth * len(data)}
			return c.value(n, 0, 1) == len(data)
		},
		Read: func(data []byte, arena *record.Arena) record.Value {
			v, _ := n.read(data, 0, arena)
			return v
		},
	}
}

func (n *node) describeScalar() typed.Field {
	f := typed.Field{Encoding: typed.Varint, ZigZag: true}
	switch n.kind {
	case stringKind:
		f.Encoding = typed.Chars
	case intKind, longKind:
		f.Most, f.IsWhole = math.MaxUint64, n.meaning == plain
		if n.kind == intKind {
			f.Most = math.MaxUint32
		}
		f.Value = func(bits uint64) record.Value { return n.valueOfLong(int64(bits)) }
	case floatKind:
		f.Encoding = typed.Fixed32
		f.Value = func(bits uint64) record.Value { return typed.Float(math.Float32frombits(uint32(bits))) }
	case doubleKind:
		f.Encoding, f.IsDouble = typed.Fixed64, true
		f.Value = func(bits uint64) record.Value { return typed.Double(math.Float64frombits(bits)) }
	default:
		f.Encoding = typed.Compound
	}
	return f
}
