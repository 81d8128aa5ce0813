package script

import (
	"bytes"
	"slices"

	"github.com/dop251/goja"

	"github.com/weir-stream/weir/internal/js"
	"github.com/weir-stream/weir/internal/record"
)

// A recordView is `payload` or `meta`, a goja.DynamicObject over a record's bytes.
// Reading a field that the script names costs only that field. Anything else,
// such as a change or Object.keys, first lists the members.
type recordView struct {
	rt     *js.Runtime
	object *goja.Object
	fields []*payloadField
	others *otherColumns
	isMeta bool

	record *record.Record
	// members holds, until listed, only the objects and arrays that have been read.
	members        []member
	listed, edited bool
	index          map[string]int
	text           []byte
}

type member struct {
	name, original record.Value
	// value is set once the script has set the member, or holds the object in it.
	value   goja.Value
	deleted bool
}

func newRecordView(rt *js.Runtime, s *step, isMeta bool) *recordView {
	v := &recordView{rt: rt, isMeta: isMeta}
	if !isMeta {
		v.fields, v.others = s.fields, &s.others
	}
	v.object = rt.VM.NewDynamicObject(v)
	return v
}

func (v *recordView) open(r *record.Record) {
	if v.record = r; v.listed || len(v.members) > 0 {
		v.members, v.listed, v.edited, v.index = v.members[:0], false, false, nil
	}
}

func (v *recordView) mayHaveChanged() bool {
	return v.edited || slices.ContainsFunc(v.members, func(m member) bool { return m.value != nil })
}

func (v *recordView) json() []byte {
	switch {
	case v.record == nil:
		v.rt.Throw("there is no record yet; an imported file can use it only inside its functions")
	case v.isMeta:
		v.text = v.record.AppendMeta(v.text[:0])
		return v.text
	}
	return v.record.Payload(&v.text)
}

func (v *recordView) list() {
	if v.listed {
		return
	}
	read := slices.Clone(v.members)
	v.members, v.listed = v.members[:0], true
	for name, value := range record.JSON(v.json()).Members() {
		v.place(name).original = value
	}
	for _, m := range read {
		v.place(m.name).value = m.value
	}
}

func (v *recordView) find(name []byte) *member {
	if v.index != nil {
		if i, ok := v.index[string(name)]; ok && !v.members[i].deleted {
			return &v.members[i]
		}
		return nil
	}
	for i := range v.members {
		if m := &v.members[i]; !m.deleted && bytes.Equal(m.name.Bytes(), name) {
			return m
		}
	}
	return nil
}

// place finds a member, or adds it.
func (v *recordView) place(name record.Value) *member {
	const indexFrom = 64
	if m := v.find(name.Bytes()); m != nil {
		return m
	}
	v.members = append(v.members, member{name: name})
	from := len(v.members) - 1
	if v.index == nil && len(v.members) > indexFrom {
		v.index, from = map[string]int{}, 0
	}
	for i := from; v.index != nil && i < len(v.members); i++ {
		v.index[v.members[i].name.String()] = i
	}
	return &v.members[len(v.members)-1]
}

func (v *recordView) field(name string) *payloadField {
	for _, f := range v.fields {
		if f.name == name {
			return f
		}
	}
	return nil
}

func (v *recordView) Get(name string) goja.Value {
	f := v.field(name)
	if f != nil && !v.listed && v.record != nil {
		switch original := f.read(v.record); original.Kind() {
		case record.KindMissing:
			return nil
		case record.KindArray, record.KindObject:
			m := v.place(record.Text(name))
			m.original = original
			return v.valueOf(m)
		default:
			return v.rt.Value(original)
		}
	}
	v.list()
	m := v.find(record.Text(name).Bytes())
	if m == nil {
		return nil
	}
	if f != nil && m.original.Exists() {
		f.read(v.record)
	} else if !v.isMeta && m.original.Exists() && isRow(v.record) {
		v.others.note(name, m.original)
	}
	return v.valueOf(m)
}

func (v *recordView) valueOf(m *member) goja.Value {
	if m.value != nil {
		return m.value
	}
	value := v.rt.Value(m.original)
	if _, isObject := value.(*goja.Object); isObject {
		m.value = value
	}
	return value
}

func (v *recordView) Has(name string) bool {
	v.list()
	return v.find(record.Text(name).Bytes()) != nil
}

func (v *recordView) Set(name string, value goja.Value) bool {
	v.list()
	m := v.place(record.Text(name))
	m.value, m.original, v.edited = js.OrUndefined(value), record.Value{}, true
	return true
}

func (v *recordView) Delete(name string) bool {
	v.list()
	if m := v.find(record.Text(name).Bytes()); m != nil {
		m.deleted, v.edited = true, true
	}
	return true
}

func (v *recordView) Keys() []string {
	v.list()
	names := make([]string, 0, len(v.members))
	for _, m := range v.members {
		if !m.deleted {
			names = append(names, m.name.String())
		}
	}
	js.OrderKeys(names, func(name string) string { return name })
	return names
}

// WriteJSON implements js.Writable. Members that were left alone keep their spelling.
func (v *recordView) WriteJSON(w *js.Writer) {
	if !v.mayHaveChanged() {
		w.Buffer = append(w.Buffer, v.json()...)
		return
	}
	if v.list(); !w.Open(v, false) {
		return
	}
	for _, m := range v.members {
		if m.deleted || goja.IsUndefined(m.value) || !w.Member(m.name.String()) {
			continue
		}
		start := len(w.Buffer)
		if m.value != nil {
			w.Value(m.value)
		}
		if m.value == nil || m.original.Exists() && string(w.Buffer[start:]) == v.rt.Show(v.rt.Value(m.original)) {
			w.Buffer = m.original.AppendJSON(w.Buffer[:start])
		}
	}
	w.Close(false)
}
