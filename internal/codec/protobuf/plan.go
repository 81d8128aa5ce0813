package protobuf

import (
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/weir-stream/weir/internal/codec/typed"
	"github.com/weir-stream/weir/internal/record"
)

// plan expects fields in the order of their numbers, as nearly all writers have them.
func (d *decoder) plan(pipeline *record.Schema) *typed.Plan {
	if d.form != objectForm {
		return typed.NewPlan(d, nil, nil)
	}
	var fields []typed.Field
	for _, f := range slices.SortedFunc(slices.Values(d.fields), func(a, b field) int { return int(a.number - b.number) }) {
		described := d.describe(&d.fields[f.index])
		described.Slot = pipeline.SlotOf(f.name)
		fields = append(fields, described)
	}
	return typed.NewPlan(d, d.table, fields)
}

func (m *message) describe(f *field) typed.Field {
	described := typed.Field{
		Mark: protowire.AppendTag(nil, f.number, f.wire), Unset: f.unset, Most: math.MaxUint64,
		Value: func(bits uint64) record.Value { return f.scalar(bits, nil) },
	}
	if len(f.rivals) > 0 {
		described.Rivals = 1 << (min(f.index, slices.Min(f.rivals)) % 64)
	}
	switch hasDefault := !f.unset.IsNil() && f.unset.String() != ""; {
	case f.isList || len(described.Mark) > 2:
	case f.kind == protoreflect.StringKind && !hasDefault:
		described.Encoding = typed.Chars
	case f.wire == protowire.Fixed32Type:
		described.Encoding = typed.Fixed32
	case f.wire == protowire.Fixed64Type:
		described.Encoding, described.IsDouble = typed.Fixed64, f.kind == protoreflect.DoubleKind
	case f.wire == protowire.VarintType && is32Bits(f.kind):
		described.Encoding, described.Most = typed.Varint, math.MaxInt32
		described.IsWhole = f.kind == protoreflect.Int32Kind || f.kind == protoreflect.Uint32Kind
	case f.wire == protowire.VarintType:
		described.Encoding, described.IsWhole = typed.Varint, f.kind == protoreflect.Int64Kind
	}
	if described.Encoding == typed.Compound {
		return m.describeCompound(f)
	}
	return described
}

// describeCompound takes a field's consecutive values for a message of their own.
func (m *message) describeCompound(f *field) typed.Field {
	return typed.Field{
		End: f.end,
		IsSound: func(data []byte) bool {
			c := checker{budget: typed.MaxGrowth * len(data)}
			return len(data) == 0 || len(f.rivals) == 0 && m.scan(data, nil, &c, 1) == nil
		},
		Read: func(data []byte, arena *record.Arena) record.Value {
			var few [fewFields]extent
			extents := m.extents(&few)
			_ = m.scan(data, extents, nil, 0)
			return f.read(data, extents[f.index], arena)
		},
	}
}

// end returns the position after the field's values that come next, if any.
func (f *field) end(data []byte, at int) int {
	for at != broken && at < len(data) {
		tag, start := readVarint(data, at)
		if start == broken || tag>>3 != uint64(f.number) {
			break
		}
		_, _, at = readValue(data, start, f.number, protowire.Type(tag&7))
	}
	return at
}
