package script

import (
	"bytes"
	"slices"

	"github.com/weir-stream/weir/internal/js/value"
	"github.com/weir-stream/weir/internal/record"
)

// A recordView has the properties of `payload` or `meta`. Reading a field that the script
// names costs only that field. Anything else, such as a change or Object.keys, first lists the members.
type recordView struct {
	h *value.Heap
	// fields is nil for `meta`.
	fields *payloadFields
	self   value.Builtin

	record *record.Record
	// members holds, until listed, only the objects and arrays that have been read.
	members        []member
	listed, edited bool
	index          map[string]int
	// next is the member after the one that was last found, and so the most likely to be wanted.
	next int
	// layout has the names of an earlier record, which are known to differ from each other.
	layout []string
	// columns has the field last seen at each position of a row.
	columns []*payloadField
	text    []byte
	names   []string

	// shortcuts has one for each path that compiled code names, and parts those that have given the call an object or an array.
	shortcuts, parts []*shortcut
	// version changes with the record, and whenever what a shortcut has read may no longer hold.
	version uint64
	// entered says that a shortcut has read inside an object. goja would hold that object, and the payload is written as it would be then.
	entered bool
}

type member struct {
	name     string
	original record.Value
	// value is set once the script has set the member, or holds the object in it.
	value   value.Value
	deleted bool
}

func (v *recordView) builtin() value.Value {
	v.self.Properties = v
	return v.self.Value()
}

func (v *recordView) open(r *record.Record) {
	v.record, v.parts, v.entered = r, v.parts[:0], false
	v.version++
	if v.listed || len(v.members) > 0 {
		v.members, v.listed, v.edited, v.index = v.members[:0], false, false, nil
	}
}

func (v *recordView) mayHaveChanged() bool {
	return v.edited || v.entered || len(v.parts) > 0 || slices.ContainsFunc(v.members, func(m member) bool { return !m.value.IsNothing() })
}

func (v *recordView) json() []byte {
	if v.record == nil {
		v.h.Throw("there is no record yet; an imported file can use it only inside its functions")
	}
	return wholeJSON(v.record, v.fields == nil, &v.text)
}

func (v *recordView) list() {
	if v.listed {
		return
	}
	var few [4]member
	read := append(few[:0], v.members...)
	text := v.json()
	v.members, v.listed = v.members[:0], true
	asBefore := true
	for spelled, original := range record.JSON(text).Members() {
		name, position := value.Name(spelled), len(v.members)
		asBefore = asBefore && position < len(v.layout) && v.layout[position] == name
		if asBefore {
			v.members = append(v.members, member{name: name, original: original})
		} else {
			v.place(name).original = original
		}
	}
	if !asBefore {
		v.layout = v.layout[:0]
		for _, m := range v.members {
			v.layout = append(v.layout, v.h.Own(m.name))
		}
	}
	for _, m := range read {
		v.place(m.name).value = m.value
	}
	for _, part := range v.parts {
		v.valueOf(v.place(part.field.name))
	}
	v.version++
}

// find returns the position of a member, or -1.
func (v *recordView) find(name string) int {
	if v.index != nil {
		if i, ok := v.index[name]; ok && !v.members[i].deleted {
			return i
		}
		return -1
	}
	if v.next < len(v.members) && v.members[v.next].name == name && !v.members[v.next].deleted {
		v.next++
		return v.next - 1
	}
	for i := range v.members {
		if m := &v.members[i]; m.name == name && !m.deleted {
			v.next = i + 1
			return i
		}
	}
	return -1
}

// place finds a member, or adds it.
func (v *recordView) place(name string) *member {
	const indexFrom = 32
	if i := v.find(name); i >= 0 {
		return &v.members[i]
	}
	v.members = append(v.members, member{name: name})
	from := len(v.members) - 1
	if v.index == nil && len(v.members) > indexFrom {
		v.index, from = map[string]int{}, 0
	}
	for i := from; v.index != nil && i < len(v.members); i++ {
		v.index[v.members[i].name] = i
	}
	return &v.members[len(v.members)-1]
}

func (v *recordView) Get(name string) value.Value {
	var f *payloadField
	if v.fields != nil && v.record != nil {
		f = v.fields.find(name)
	}
	if f != nil && !v.listed {
		original := f.read(v.record)
		if original.Kind() < record.KindArray {
			return v.h.FromJSON(original)
		}
		m := v.place(f.name)
		m.original = original
		return v.valueOf(m)
	}
	v.list()
	i := v.find(name)
	if f != nil && (i < 0 || v.members[i].original.Exists()) {
		f.read(v.record)
	}
	if i < 0 {
		return value.Value{}
	}
	if f == nil && v.fields != nil && isRow(v.record) && v.members[i].original.Exists() {
		v.column(i).note(v.members[i].original)
	}
	return v.valueOf(&v.members[i])
}

func (v *recordView) column(position int) *payloadField {
	for len(v.columns) <= position {
		v.columns = append(v.columns, nil)
	}
	if f, name := v.columns[position], v.members[position].name; f == nil || f.name != name {
		v.columns[position] = v.fields.column(name)
	}
	return v.columns[position]
}

func (v *recordView) valueOf(m *member) value.Value {
	if !m.value.IsNothing() {
		return m.value
	}
	converted := v.h.FromJSON(m.original)
	if converted.HasObject() {
		m.value = v.h.Lend(v.withParts(m.name, converted))
		v.version++
		return m.value
	}
	return converted
}

func (v *recordView) Has(name string) bool {
	v.list()
	return v.find(name) >= 0
}

func (v *recordView) Set(name string, member value.Value) {
	v.list()
	m := v.place(name)
	m.value, m.original, v.edited = member, record.Value{}, true
	v.version++
}

func (v *recordView) Delete(name string) bool {
	v.list()
	if i := v.find(name); i >= 0 {
		v.members[i].deleted, v.edited = true, true
		v.version++
	}
	return true
}

func (v *recordView) Keys() []string {
	v.list()
	v.names, v.next = v.names[:0], 0
	for i := range v.members {
		if m := &v.members[i]; !m.deleted {
			v.names = append(v.names, m.name)
		}
	}
	value.OrderKeys(v.names, func(name string) string { return name })
	return v.names
}

// WriteJSON implements value.Writable. Members that were left alone keep their spelling.
func (v *recordView) WriteJSON(w *value.Writer, self value.Value) {
	if !v.mayHaveChanged() {
		w.Buffer = append(w.Buffer, v.json()...)
		return
	}
	v.list()
	if !w.Open(self, false) {
		return
	}
	for _, m := range v.members {
		if m.deleted || m.value.Kind() == value.KindUndefined || !w.Member(m.name) {
			continue
		}
		start := len(w.Buffer)
		if !m.value.IsNothing() {
			w.Value(m.value)
		}
		if m.value.IsNothing() || m.original.Exists() && v.isRespelling(w.Buffer[start:], m.original) {
			w.Buffer = m.original.AppendJSON(w.Buffer[:start])
		}
	}
	w.Close(false)
}

func (v *recordView) isRespelling(written []byte, original record.Value) bool {
	return bytes.Equal(written, original.Bytes()) || string(written) == v.h.Show(v.h.FromJSON(original))
}
