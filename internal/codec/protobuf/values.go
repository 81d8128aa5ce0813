package protobuf

import (
	"iter"
	"math"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/weir-stream/weir/internal/codec/typed"
	"github.com/weir-stream/weir/internal/record"
)

// All that is read here has been checked.

func (f *field) scalar(bits uint64, content []byte) record.Value {
	switch f.kind {
	case protoreflect.StringKind:
		return typed.Text(content)
	case protoreflect.Int64Kind, protoreflect.Sfixed64Kind:
		return typed.Int(int64(bits))
	case protoreflect.Int32Kind, protoreflect.Sfixed32Kind:
		return typed.Int(int64(int32(bits)))
	case protoreflect.Sint32Kind, protoreflect.Sint64Kind:
		return typed.Int(protowire.DecodeZigZag(bits))
	case protoreflect.Uint32Kind:
		return typed.Int(int64(uint32(bits)))
	case protoreflect.DoubleKind:
		return typed.Double(math.Float64frombits(bits))
	case protoreflect.FloatKind:
		return typed.Float(math.Float32frombits(uint32(bits)))
	case protoreflect.BoolKind:
		return record.Bool(bits != 0)
	case protoreflect.BytesKind:
		return typed.Bytes(content)
	case protoreflect.EnumKind:
		return f.symbol(protoreflect.EnumNumber(bits))
	}
	return typed.Uint(bits)
}

// symbol returns an enum's name or, for one from a later version of the schema, its number.
func (f *field) symbol(number protoreflect.EnumNumber) record.Value {
	switch known := f.enum.ByNumber(number); {
	case f.isNull:
		return record.Null()
	case known == nil:
		return typed.Int(int64(number))
	default:
		return record.Text(string(known.Name()))
	}
}

// read returns a field's value. A list or an object is spelled in the arena, or on the heap if that is nil.
func (f *field) read(data []byte, p extent, arena *record.Arena) record.Value {
	switch {
	case p.last == 0:
		return f.unset
	case !f.isList && f.message == nil:
		bits, content, _ := readValue(data, int(p.last), f.number, f.wire)
		return f.scalar(bits, content)
	case !f.isList && f.message.form >= timestampForm:
		return f.message.quantity(f.merged(data, p))
	case arena == nil:
		return record.JSON(f.appendJSON(nil, data, p))
	}
	text := f.appendJSON(arena.Buffer(), data, p)
	arena.Keep(text)
	return record.JSON(text)
}

// values yields the bits or the bytes of each value that a message has for the field.
func (f *field) values(data []byte, p extent) iter.Seq2[uint64, []byte] {
	return func(yield func(uint64, []byte) bool) {
		for at := int(p.first); at < int(p.last); {
			tag, start := readVarint(data, at)
			number, wire := protowire.DecodeTag(tag)
			bits, content, end := readValue(data, start, number, wire)
			at = end
			if number != f.number {
				continue
			}
			if wire == f.wire && !yield(bits, content) {
				return
			}
			for packed := 0; wire != f.wire && packed < len(content); {
				if bits, _, packed = readValue(content, packed, number, f.wire); !yield(bits, nil) {
					return
				}
			}
		}
	}
}

// merged returns a message that may have been written in parts, which count as if they were joined.
func (f *field) merged(data []byte, p extent) (whole []byte) {
	for _, part := range f.values(data, p) {
		if whole == nil {
			whole = slices.Clip(part)
		} else {
			whole = append(whole, part...)
		}
	}
	return whole
}

func (f *field) appendJSON(dst, data []byte, p extent) []byte {
	switch {
	case p.last == 0 || !f.isList && f.message == nil:
		return f.read(data, p, nil).AppendJSON(dst)
	case f.isMap:
		return f.appendMap(dst, data, p)
	case !f.isList:
		return f.message.appendJSON(dst, f.merged(data, p))
	}
	dst = append(dst, '[')
	for bits, content := range f.values(data, p) {
		if f.message == nil {
			dst = f.scalar(bits, content).AppendJSON(record.AppendComma(dst))
		} else {
			dst = f.message.appendJSON(record.AppendComma(dst), content)
		}
	}
	return append(dst, ']')
}

func (f *field) appendMap(dst, data []byte, p extent) []byte {
	key, value := &f.message.fields[0], &f.message.fields[1]
	dst = append(dst, '{')
	for _, entry := range f.values(data, p) {
		var extents [2]extent
		_ = f.message.scan(entry, extents[:], nil, 0)
		dst = append(record.AppendQuoted(record.AppendComma(dst), key.read(entry, extents[0], nil).Bytes()), ':')
		if value.message != nil { // an entry with no value has an empty one
			dst = value.message.appendJSON(dst, value.merged(entry, extents[1]))
		} else {
			dst = value.appendJSON(dst, entry, extents[1])
		}
	}
	return append(dst, '}')
}

func (m *message) appendJSON(dst, data []byte) []byte {
	if m.form >= timestampForm {
		return m.quantity(data).AppendJSON(dst)
	}
	var few [fewFields]extent
	extents := m.extents(&few)
	_ = m.scan(data, extents, nil, 0)
	if m.form != objectForm {
		set := max(slices.IndexFunc(extents, func(p extent) bool { return p.last != 0 }), 0)
		return m.fields[set].appendJSON(dst, data, extents[set])
	}
	dst = append(dst, '{')
	for i := range m.fields {
		dst = m.fields[i].appendJSON(m.fields[i].lead.Append(dst), data, extents[i])
	}
	return append(dst, '}')
}

// quantity reads a timestamp, a duration in seconds, or a decimal.
func (m *message) quantity(data []byte) record.Value {
	var extents [3]extent
	_ = m.scan(data, extents[:], nil, 0)
	part := func(i int) (int64, []byte) {
		if extents[i].last == 0 {
			return 0, nil
		}
		bits, content, _ := readValue(data, int(extents[i].last), m.fields[i].number, m.fields[i].wire)
		return int64(bits), content
	}
	seconds, units := part(0)
	nanos, _ := part(1)
	switch m.form {
	case timestampForm:
		return typed.Instant(time.Unix(seconds, int64(int32(nanos))))
	case durationForm:
		return record.Int(seconds).Add(record.Scaled(int64(int32(nanos)), -9)).Value()
	}
	scale, _ := part(2)
	if scale = int64(int32(scale)); len(units) > typed.MaxDecimalBytes || max(scale, -scale) > typed.MaxScale {
		return record.Text("out of range") // which is rejected wherever a number is needed
	}
	return typed.Decimal(units, int(scale))
}
