package protobuf

import (
	"encoding/binary"
	"math"
	"slices"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/weir-stream/weir/internal/codec/typed"
	"github.com/weir-stream/weir/internal/record"
)

// An extent says where a field is in a message: the position of its first tag, and that of its last value, which is 0 if it is unset.
type extent struct{ first, last int32 }

// fewFields is how many extents fit on the stack.
const fewFields = 32

// extents returns empty ones, in few if they fit.
func (m *message) extents(few *[fewFields]extent) []extent {
	return slices.Grow(few[:0], len(m.fields))[:len(m.fields)]
}

// broken is the position after bytes that are not a value.
const broken = -1

func readVarint(data []byte, at int) (uint64, int) {
	if at < len(data) && data[at] < 0x80 {
		return uint64(data[at]), at + 1
	}
	return readLongVarint(data, at)
}

func readLongVarint(data []byte, at int) (uint64, int) {
	bits, size := protowire.ConsumeVarint(data[at:])
	if size < 0 {
		return 0, broken
	}
	return bits, at + size
}

// readValue returns the bits or the bytes of the value that follows a tag, and the position after it.
func readValue(data []byte, at int, number protowire.Number, wire protowire.Type) (bits uint64, content []byte, end int) {
	switch rest := data[at:]; {
	case wire == protowire.BytesType:
		size, start := readVarint(data, at)
		if start != broken && size <= uint64(len(data)-start) {
			return 0, data[start : start+int(size)], start + int(size)
		}
	case wire == protowire.VarintType:
		bits, end = readVarint(data, at)
		return bits, nil, end
	case wire == protowire.Fixed64Type && len(rest) >= 8:
		return binary.LittleEndian.Uint64(rest), nil, at + 8
	case wire == protowire.Fixed32Type && len(rest) >= 4:
		return uint64(binary.LittleEndian.Uint32(rest)), nil, at + 4
	case wire == protowire.StartGroupType:
		if content, size := protowire.ConsumeGroup(number, rest); size >= 0 {
			return 0, content, at + size
		}
	}
	return 0, nil, broken
}

// A checker finds whether a record can be read, so that nothing else need doubt it.
type checker struct {
	// budget is how much more text the record may come to.
	budget int
}

func notProtobuf() *record.Fault {
	return record.Faultf(record.Malformed, "the message is cut short, or is not Protobuf")
}

// scan fills in the extents of a message's fields, unless there are none. With a checker it also checks their values, and all within them.
func (m *message) scan(data []byte, extents []extent, c *checker, depth int) *record.Fault {
	for at := 0; at < len(data); {
		tag, start := readVarint(data, at)
		if start == broken || tag < 1<<3 || tag > math.MaxUint32 {
			return notProtobuf()
		}
		number, wire := protowire.Number(tag>>3), protowire.Type(tag&7)
		bits, content, end := readValue(data, start, number, wire)
		if end == broken {
			return notProtobuf()
		}
		f, tagAt := m.field(number), at
		at = end
		if f == nil {
			continue
		}
		if c != nil {
			if fault := c.value(f, wire, bits, content, depth); fault != nil {
				return typed.Within(f.name, fault)
			}
		}
		if extents == nil {
			continue
		}
		p := &extents[f.index]
		if p.last == 0 {
			p.first = int32(tagAt)
		}
		p.last = int32(start)
		for _, rival := range f.rivals {
			extents[rival] = extent{}
		}
	}
	return nil
}

func (c *checker) value(f *field, wire protowire.Type, bits uint64, content []byte, depth int) *record.Fault {
	if f.isList {
		c.budget -= f.weight
	}
	switch {
	case c.budget < 0:
		return typed.Overgrown()
	case wire == protowire.BytesType && f.mayBePacked():
		return c.packed(f, content, depth)
	case wire != f.wire:
		// Other readers pass over such a field, which would make it a zero in a total.
		return record.Faultf(record.Malformed, "it was not written as %s, so the writer's schema is another; check `schema` and `message`", f.kind)
	case f.message != nil:
		return c.message(f, content, depth)
	case f.kind == protoreflect.StringKind && !utf8.Valid(content):
		return record.Faultf(record.Malformed, "the text is not UTF-8")
	case bits > math.MaxUint32 && is32Bits(f.kind) && (f.kind == protoreflect.Sint32Kind || int64(bits) != int64(int32(bits))):
		return record.Faultf(record.Malformed, "the number is too large for %s, so the writer's schema is another; check `schema`", f.kind)
	}
	return nil
}

func is32Bits(kind protoreflect.Kind) bool {
	return kind == protoreflect.Int32Kind || kind == protoreflect.Uint32Kind || kind == protoreflect.Sint32Kind || kind == protoreflect.EnumKind
}

func (c *checker) packed(f *field, data []byte, depth int) *record.Fault {
	for at := 0; at < len(data); {
		var bits uint64
		if bits, _, at = readValue(data, at, f.number, f.wire); at == broken {
			return notProtobuf()
		}
		if fault := c.value(f, f.wire, bits, nil, depth); fault != nil {
			return fault
		}
	}
	return nil
}

func (c *checker) message(f *field, data []byte, depth int) *record.Fault {
	depth++
	if f.isList && !f.isMap {
		depth++
	}
	c.budget -= f.message.weight
	switch {
	case depth >= record.MaxDepth: // its lists are a level deeper
		return typed.TooDeep()
	case c.budget < 0:
		return typed.Overgrown()
	case f.message.form == decimalForm && len(data) > typed.MaxDecimalBytes:
		return record.Faultf(record.TooLarge, "the decimal has over %d bytes", typed.MaxDecimalBytes)
	}
	return f.message.scan(data, nil, c, depth)
}
