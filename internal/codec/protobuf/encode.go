package protobuf

import (
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/weir-stream/weir/internal/codec/typed"
	"github.com/weir-stream/weir/internal/record"
)

// An encoder writes records as a message. It serves all workers.
type encoder struct {
	*schema
	times   record.TimeFormat
	leftOut typed.LeftOut
}

func (e *encoder) appendRecord(dst []byte, r *record.Record) ([]byte, *record.Fault) {
	v := record.JSON(r.Payload(nil))
	if !e.takesObjects() {
		v = v.Member("value")
	}
	return e.appendMessage(dst, e.message, v)
}

func (m *message) takesObjects() bool {
	return m.form == objectForm || m.form == anyValueForm || m.form == soleForm && m.fields[0].isMap
}

// anyValueFields names the field of google.protobuf.Value for each kind.
var anyValueFields = [...]string{
	record.KindMissing: "null_value", record.KindNull: "null_value", record.KindBool: "bool_value", record.KindNumber: "number_value",
	record.KindText: "string_value", record.KindArray: "list_value", record.KindObject: "struct_value",
}

func (e *encoder) appendMessage(dst []byte, m *message, v record.Value) ([]byte, *record.Fault) {
	switch m.form {
	case objectForm:
		return e.appendObject(dst, m, v)
	case soleForm:
		return e.appendField(dst, &m.fields[0], v)
	case anyValueForm:
		return e.appendField(dst, m.byName[anyValueFields[v.Kind()]], v)
	}
	parts, fault := e.partsOf(m.form, v)
	for i := 0; i < len(parts) && fault == nil; i++ {
		dst, fault = e.appendField(dst, &m.fields[i], parts[i])
	}
	return dst, fault
}

// partsOf returns the fields of a timestamp, a duration or a decimal.
func (e *encoder) partsOf(f form, v record.Value) ([]record.Value, *record.Fault) {
	if f == timestampForm {
		t, fault := typed.ToTime(v, e.times)
		return []record.Value{typed.Int(t.Unix()), typed.Int(int64(t.Nanosecond()))}, fault
	}
	n, fault := typed.ToNumber(v)
	if fault != nil {
		return nil, fault
	}
	if f == durationForm {
		fraction := n.Rem(record.Int(1))
		return []record.Value{n.Sub(fraction).Value(), fraction.Mul(record.Int(1e9)).Round(0, record.HalfEven).Value()}, nil
	}
	scale := max(-int(n.Exponent()), 0)
	units, fault := typed.ToDecimal(v, typed.MaxScale, scale)
	return []record.Value{typed.Bytes(units), typed.Int(0), typed.Int(int64(scale))}, fault
}

func (e *encoder) appendObject(dst []byte, m *message, v record.Value) (_ []byte, fault *record.Fault) {
	if v.Kind() != record.KindObject {
		return nil, typed.Misfit(v, "an object")
	}
	var few [24]record.Value
	values := slices.Grow(few[:0], len(m.fields))[:len(m.fields)]
	for name, member := range v.Members() {
		if f := m.byName[string(name.Bytes())]; f != nil {
			values[f.index] = member
		} else {
			e.leftOut.Note(name.Bytes())
		}
	}
	for i := range m.fields {
		f := &m.fields[i]
		switch rival := slices.IndexFunc(f.rivals, func(other int) bool { return !values[other].IsNil() }); {
		case values[i].IsNil() && f.isRequired:
			fault = record.Faultf(record.BadValue, "it has no value, and the schema needs one")
		case values[i].IsNil():
		case rival >= 0:
			fault = record.Faultf(record.BadValue, "%s has a value too, and the schema takes only one of them", m.fields[f.rivals[rival]].name)
		default:
			dst, fault = e.appendField(dst, f, values[i])
		}
		if fault != nil {
			return nil, typed.Within(f.name, fault)
		}
	}
	return dst, nil
}

func (e *encoder) appendField(dst []byte, f *field, v record.Value) ([]byte, *record.Fault) {
	switch {
	case f.isMap:
		return e.appendMap(dst, f, v)
	case f.isList:
		return e.appendList(dst, f, v)
	}
	tagged := protowire.AppendTag(dst, f.number, f.wire)
	longer, fault := e.appendValue(tagged, f, v)
	// A zero of any type, and empty text, is all zeros.
	if fault == nil && !f.hasPresence && !slices.ContainsFunc(longer[len(tagged):], func(b byte) bool { return b != 0 }) {
		return longer[:len(dst)], nil
	}
	return longer, fault
}

func (e *encoder) appendList(dst []byte, f *field, v record.Value) (_ []byte, fault *record.Fault) {
	if v.Kind() != record.KindArray {
		return nil, typed.Misfit(v, "a list")
	}
	isPacked := f.isPacked && v.Index(0).Exists()
	if isPacked {
		dst = protowire.AppendTag(dst, f.number, protowire.BytesType)
	}
	start := len(dst)
	for element := range v.Elements() {
		if !isPacked {
			dst = protowire.AppendTag(dst, f.number, f.wire)
		}
		if dst, fault = e.appendValue(dst, f, element); fault != nil {
			return nil, fault
		}
	}
	if isPacked {
		dst = insertLength(dst, start)
	}
	return dst, nil
}

func (e *encoder) appendMap(dst []byte, f *field, v record.Value) (_ []byte, fault *record.Fault) {
	if v.Kind() != record.KindObject {
		return nil, typed.Misfit(v, "an object")
	}
	for name, member := range v.Members() {
		dst = protowire.AppendTag(dst, f.number, protowire.BytesType)
		start := len(dst)
		if dst, fault = e.appendField(dst, &f.message.fields[0], name); fault == nil {
			dst, fault = e.appendField(dst, &f.message.fields[1], member)
		}
		if fault != nil {
			return nil, typed.Within(name.String(), fault)
		}
		dst = insertLength(dst, start)
	}
	return dst, nil
}

// appendValue appends one value, without its tag.
func (e *encoder) appendValue(dst []byte, f *field, v record.Value) ([]byte, *record.Fault) {
	switch f.kind {
	case protoreflect.StringKind:
		text, fault := typed.ToText(v)
		return protowire.AppendBytes(dst, text), fault
	case protoreflect.BytesKind:
		b, fault := typed.ToBytes(v)
		return protowire.AppendBytes(dst, b), fault
	case protoreflect.GroupKind:
		dst, fault := e.appendMessage(dst, f.message, v)
		return protowire.AppendTag(dst, f.number, protowire.EndGroupType), fault
	case protoreflect.MessageKind:
		longer, fault := e.appendMessage(dst, f.message, v)
		if fault != nil {
			return nil, fault
		}
		return insertLength(longer, len(dst)), nil
	}
	bits, fault := f.bitsOf(v)
	switch f.wire {
	case protowire.Fixed32Type:
		return protowire.AppendFixed32(dst, uint32(bits)), fault
	case protowire.Fixed64Type:
		return protowire.AppendFixed64(dst, bits), fault
	}
	return protowire.AppendVarint(dst, bits), fault
}

func (f *field) bitsOf(v record.Value) (uint64, *record.Fault) {
	width := 64
	if is32Bits(f.kind) || f.wire == protowire.Fixed32Type {
		width = 32
	}
	switch f.kind {
	case protoreflect.BoolKind:
		b, fault := typed.ToBool(v)
		return protowire.EncodeBool(b), fault
	case protoreflect.FloatKind:
		x, fault := typed.ToFloat(v, width)
		return uint64(math.Float32bits(float32(x))), fault
	case protoreflect.DoubleKind:
		x, fault := typed.ToFloat(v, width)
		return math.Float64bits(x), fault
	case protoreflect.Uint32Kind, protoreflect.Uint64Kind, protoreflect.Fixed32Kind, protoreflect.Fixed64Kind:
		return typed.ToUint(v, width)
	case protoreflect.Sint32Kind, protoreflect.Sint64Kind:
		n, fault := typed.ToInt(v, width)
		return protowire.EncodeZigZag(n), fault
	case protoreflect.EnumKind:
		if f.isNull && v.IsNil() {
			return 0, nil
		}
		if known := f.enum.ByName(protoreflect.Name(v.Borrowed())); known != nil && !v.IsNil() {
			return uint64(known.Number()), nil
		}
		if v.Kind() != record.KindNumber {
			return 0, typed.Misfit(v, "one of the enum's names")
		}
	}
	n, fault := typed.ToInt(v, width)
	return uint64(n), fault
}
