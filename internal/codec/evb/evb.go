// Package evb reads messages that hold measurements, each with a table of values.
package evb

import (
	"slices"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/codec/json"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// An EVB message is {"measurements": [{"name", "type", "tags", "fields", "values"}]}.
// Each entry of values becomes a row: its fields, then the tags, name and type.
// Every measurement names its own fields, so their order and number may change freely.

// Spec declares the format.
var Spec = format.Spec{Name: "evb", ReadMessages: func() format.MessageReader { return new(reader) }}

type reader struct{ json.MessageReader }

// Unpack implements format.Unpacker.
func (*reader) Unpack(into *component.Decoded) {
	messages := slices.Clone(into.Records)
	into.Records = into.Records[:0]
	var m measurement
	for _, message := range messages {
		if message.Fault != nil {
			into.Add(message)
			continue
		}
		text, before := message.Payload(nil), len(into.Records)
		list := record.JSON(text).Member("measurements")
		if list.Kind() != record.KindArray {
			refuse(into, message, text, record.Faultf(record.Malformed, "an EVB message needs a list named \"measurements\""))
			continue
		}
		size := 0
		for v := range list.Elements() {
			fault := m.read(v)
			size += m.expandedSize()
			if size > format.MaxExpansion {
				into.Records = into.Records[:before]
				refuse(into, message, text, record.Faultf(record.TooLarge, "the rows of this EVB message come to over %d MiB; send fewer in each", format.MaxExpansion>>20))
				break
			}
			if fault != nil {
				refuse(into, message, v.AppendJSON(nil), fault)
				continue
			}
			for entry := range m.values.Elements() {
				m.addRow(into, message, entry)
			}
		}
	}
}

func refuse(into *component.Decoded, message *record.Record, text []byte, fault *record.Fault) {
	into.Add(into.Arena.Unparsed(text, fault, message.Origin, message.Line))
}

type measurement struct {
	names, values record.Value
	fields        []record.Value
	// shared is a JSON object of the members that every row has.
	shared []byte
	taken  map[string]bool
}

func (m *measurement) read(v record.Value) *record.Fault {
	names, values, tags := v.Member("fields"), v.Member("values"), v.Member("tags")
	m.values = record.Value{}
	if names.Kind() != record.KindArray || values.Kind() != record.KindArray || !tags.IsNil() && tags.Kind() != record.KindObject {
		return record.Faultf(record.Malformed, "an EVB measurement needs the lists \"fields\" and \"values\", and its \"tags\" must be an object")
	}
	if m.taken == nil {
		m.taken = map[string]bool{}
	}
	clear(m.taken)
	m.fields, m.shared = m.fields[:0], append(m.shared[:0], '{')
	for name := range names.Elements() {
		if name.Kind() != record.KindText || m.taken[name.String()] {
			return record.Faultf(record.Malformed, "the \"fields\" of an EVB measurement must be distinct names, which %s is not", name.Excerpt())
		}
		m.fields, m.taken[name.String()] = append(m.fields, name), true
	}
	for _, name := range [...]string{"name", "type"} {
		m.taken[name] = m.taken[name] || v.Member(name).Exists()
	}
	for name, tag := range tags.Members() {
		m.share("tag_", name.String(), tag)
	}
	for _, name := range [...]string{"name", "type"} {
		if value := v.Member(name); value.Exists() {
			m.taken[name] = slices.ContainsFunc(m.fields, func(f record.Value) bool { return string(f.Bytes()) == name })
			m.share("measurement_", name, value)
		}
	}
	m.names, m.values = names, values
	return nil
}

// share adds a member to every row, with a prefix if its name is taken.
func (m *measurement) share(prefix, name string, v record.Value) {
	for m.taken[name] {
		name = prefix + name
	}
	m.taken[name] = true
	m.shared = v.AppendJSON(record.AppendName(m.shared, name))
}

func (m *measurement) expandedSize() int {
	if !m.values.Exists() {
		return 0
	}
	return len(m.values.Bytes()) + m.values.Len()*(len(m.names.Bytes())+len(m.shared)+format.RowOverhead)
}

func (m *measurement) addRow(into *component.Decoded, message *record.Record, entry record.Value) {
	row, n := append(into.Arena.Buffer(), '{'), 0
	if entry.Kind() == record.KindArray {
		for v := range entry.Elements() {
			n++
			if n <= len(m.fields) {
				row = record.AppendMember(row, m.fields[n-1], v)
			}
		}
	}
	if n != len(m.fields) || n == 0 {
		// What is rejected says whose values these were.
		text := m.names.AppendJSON(record.AppendName(slices.Clone(m.shared), "fields"))
		text = append(entry.AppendJSON(record.AppendName(text, "values")), '}')
		refuse(into, message, text, record.Faultf(record.Malformed, "an EVB entry has %d values for %d fields", n, len(m.fields)))
		return
	}
	if len(m.shared) > 1 {
		row = append(append(row, ','), m.shared[1:]...)
	}
	row = append(row, '}')
	if r, err := into.Arena.Build(row, message); err == nil {
		into.Add(r)
	} else {
		refuse(into, message, slices.Clone(row), record.Faultf(record.TooLarge, "%v", err))
	}
}
