package protobuf

import (
	"math"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/weir-stream/weir/internal/codec/typed"
	"github.com/weir-stream/weir/internal/record"
)

// A schema is a message, with all that it holds, in the form that reading and writing go by.
type schema struct {
	*message
	// weight is that of all its messages.
	weight int
}

// A form is what a message stands for.
type form uint8

const (
	objectForm form = iota
	// soleForm is a message that stands for its one field, as a wrapper does.
	soleForm
	// anyValueForm is google.protobuf.Value, which stands for whichever field is set.
	anyValueForm
	timestampForm
	durationForm
	decimalForm
)

func formOf(d protoreflect.MessageDescriptor) form {
	if d.FullName() == "confluent.type.Decimal" && d.Fields().Len() == 3 {
		return decimalForm
	}
	// Only the standard files are sure to have the fields that these forms rely on.
	if !strings.HasPrefix(d.ParentFile().Path(), "google/protobuf/") {
		return objectForm
	}
	switch name := d.Name(); {
	case name == "Timestamp":
		return timestampForm
	case name == "Duration":
		return durationForm
	case name == "Value":
		return anyValueForm
	case name == "Struct" || name == "ListValue" || d.ParentFile().Path() == "google/protobuf/wrappers.proto":
		return soleForm
	}
	return objectForm
}

type message struct {
	form   form
	fields []field
	// byLowNumber has the fields whose numbers are small, and byNumber and byName have all.
	byLowNumber []*field
	byNumber    map[protowire.Number]*field
	byName      map[string]*field
	// weight is about the length of its text when no field is set.
	weight int
}

type field struct {
	kind protoreflect.Kind
	// wire is that of one value, which is not packed.
	wire   protowire.Type
	number protowire.Number
	// index is its place in its message.
	index int
	// isList includes maps, whose items are messages of a key and a value.
	isList, isMap, isPacked, hasPresence, isRequired bool
	// rivals are the indexes of the other fields of its oneof.
	rivals []int

	name    string
	lead    record.Name
	weight  int
	message *message
	enum    protoreflect.EnumValueDescriptors
	// isNull marks the enum that stands for JSON's null.
	isNull bool
	// unset is its value in a message that lacks it.
	unset record.Value
}

func newSchema(d protoreflect.MessageDescriptor) *schema {
	made := map[protoreflect.FullName]*message{}
	s := &schema{message: newMessage(d, made)}
	for _, m := range made {
		s.weight += m.weight
	}
	return s
}

func newMessage(d protoreflect.MessageDescriptor, made map[protoreflect.FullName]*message) *message {
	if m := made[d.FullName()]; m != nil {
		return m
	}
	const lowNumbers = 256
	m := &message{form: formOf(d), fields: make([]field, d.Fields().Len()), byNumber: map[protowire.Number]*field{}, byName: map[string]*field{}, weight: typed.ValueWeight}
	made[d.FullName()] = m
	for i := range m.fields {
		f := &m.fields[i]
		*f = newField(d.Fields().Get(i), made)
		m.byNumber[f.number], m.byName[f.name] = f, f
		m.weight += len(f.lead) + f.weight + len(f.unset.Bytes())
		if f.number < lowNumbers {
			m.byLowNumber = append(m.byLowNumber, make([]*field, max(int(f.number)+1-len(m.byLowNumber), 0))...)
			m.byLowNumber[f.number] = f
		}
	}
	return m
}

func (m *message) field(number protowire.Number) *field {
	if int(number) < len(m.byLowNumber) {
		return m.byLowNumber[number]
	}
	return m.byNumber[number]
}

func newField(d protoreflect.FieldDescriptor, made map[protoreflect.FullName]*message) field {
	f := field{
		kind: d.Kind(), wire: wireOf(d.Kind()), number: d.Number(), index: d.Index(),
		isList: d.IsList() || d.IsMap(), isMap: d.IsMap(), isPacked: d.IsPacked(), hasPresence: d.HasPresence(), isRequired: d.Cardinality() == protoreflect.Required,
		name: string(d.Name()), lead: record.NameOf(string(d.Name())), weight: typed.ValueWeight,
	}
	if oneof := d.ContainingOneof(); oneof != nil {
		for i := range oneof.Fields().Len() {
			if rival := oneof.Fields().Get(i).Index(); rival != f.index {
				f.rivals = append(f.rivals, rival)
			}
		}
	}
	if d.Message() != nil {
		f.message = newMessage(d.Message(), made)
	}
	if d.Enum() != nil {
		f.enum, f.isNull = d.Enum().Values(), d.Enum().FullName() == "google.protobuf.NullValue"
		for i := range f.enum.Len() {
			f.weight = max(f.weight, len(f.enum.Get(i).Name()))
		}
	}
	f.unset = f.unsetValue(d)
	return f
}

func wireOf(kind protoreflect.Kind) protowire.Type {
	switch kind {
	case protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind, protoreflect.FloatKind:
		return protowire.Fixed32Type
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind, protoreflect.DoubleKind:
		return protowire.Fixed64Type
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind:
		return protowire.BytesType
	case protoreflect.GroupKind:
		return protowire.StartGroupType
	}
	return protowire.VarintType
}

// mayBePacked reports whether a length may stand for several values, whatever the schema prefers.
func (f *field) mayBePacked() bool {
	return f.isList && f.wire != protowire.BytesType && f.wire != protowire.StartGroupType
}

func (f *field) unsetValue(d protoreflect.FieldDescriptor) record.Value {
	switch {
	case f.isMap:
		return record.JSON([]byte("{}"))
	case f.isList:
		return record.JSON([]byte("[]"))
	case f.message != nil, f.hasPresence && !d.ContainingMessage().IsMapEntry() && (!d.HasDefault() || d.ContainingOneof() != nil):
		return record.Null()
	}
	switch v := d.Default().Interface().(type) {
	case bool:
		return record.Bool(v)
	case int32, int64:
		return typed.Int(d.Default().Int())
	case uint32, uint64:
		return typed.Uint(d.Default().Uint())
	case float32:
		return f.scalar(uint64(math.Float32bits(v)), nil)
	case float64:
		return typed.Double(v)
	case string:
		return record.Text(strings.ToValidUTF8(v, "\ufffd"))
	case []byte:
		return typed.Bytes(v)
	}
	return f.scalar(uint64(d.Default().Enum()), nil)
}
