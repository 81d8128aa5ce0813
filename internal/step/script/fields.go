package script

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/weir-stream/weir/internal/js/library"
	"github.com/weir-stream/weir/internal/record"
)

// This file is how a script reads records. The rest of the package sees only their values and their JSON.

// payloadFields are the fields that a script reads.
type payloadFields struct {
	// named are those that the script names, which the scanner therefore finds.
	named []*payloadField
	// others holds, by name, a *payloadField for each column that it has read
	// without naming it, as in payload[name] or {...payload}.
	others sync.Map
}

// A payloadField is a top-level field.
type payloadField struct {
	name  string
	field *record.Field
	// inner has the paths within it that the script names, of which the first is empty.
	inner []innerPath
	// In a table `7` is a number and `007` is text, which a script treats very differently.
	wasNumber, wasDigits atomic.Bool
}

type innerPath struct {
	names []string
	slot  int32
}

// pathOf returns a path within the field, with its slot if it has one.
func (f *payloadField) pathOf(names []string) innerPath {
	for _, known := range f.inner {
		if slices.Equal(known.names, names) {
			return known
		}
	}
	return innerPath{names, record.NoSlot}
}

// declare takes the paths that the script reads by name. It may read any other, so it needs whole records as well.
func (p *payloadFields) declare(paths [][]string, schema *record.Schema) {
	for _, path := range paths {
		if name := path[0]; p.find(name) == nil && !library.IsInherited(name) && name != "toJSON" {
			p.named = append(p.named, &payloadField{name: name, field: schema.Literal(name), inner: []innerPath{{slot: schema.AddInner(path[:1])}}})
		}
		if f := p.find(path[0]); f != nil && len(path) > 1 {
			f.inner = append(f.inner, innerPath{path[1:], schema.AddInner(path)})
		}
	}
}

func (p *payloadFields) find(name string) *payloadField {
	for _, f := range p.named {
		if f.name == name {
			return f
		}
	}
	return nil
}

func (f *payloadField) read(r *record.Record) record.Value {
	v := f.field.Get(r)
	if isRow(r) {
		f.note(v)
	}
	return v
}

// readInside reads a path within the field. It reports false unless all but the path's end are objects.
func (f *payloadField) readInside(r *record.Record, path innerPath) (v record.Value, ok bool) {
	v = f.read(r)
	if found := r.Slot(path.slot); found.Exists() {
		return found, true
	}
	for _, name := range path.names {
		if v.Kind() != record.KindObject {
			return v, false
		}
		v = v.Member(name)
	}
	return v, true
}

// wholeJSON returns a record's payload or its metadata. It may use *scratch.
func wholeJSON(r *record.Record, isMeta bool, scratch *[]byte) []byte {
	if !isMeta {
		return r.Payload(scratch)
	}
	*scratch = r.AppendMeta((*scratch)[:0])
	return *scratch
}

func isRow(r *record.Record) bool { return r.Origin != nil && r.Origin.Rows != nil }

func (f *payloadField) note(v record.Value) {
	if kind := v.Kind(); kind == record.KindNumber && !f.wasNumber.Load() {
		f.wasNumber.Store(true)
	} else if kind == record.KindText && !f.wasDigits.Load() && looksNumeric(v.Bytes()) {
		f.wasDigits.Store(true)
	}
}

// column returns a field whether or not the script names it.
func (p *payloadFields) column(name string) *payloadField {
	if f := p.find(name); f != nil {
		return f
	}
	name = strings.Clone(name)
	f, _ := p.others.LoadOrStore(name, &payloadField{name: name})
	return f.(*payloadField)
}

func looksNumeric(text []byte) bool {
	if len(text) == 0 || text[len(text)-1]-'0' > 9 || text[0] > '9' {
		return false
	}
	_, err := record.ParseNumber(text)
	return err == nil
}

func (p *payloadFields) mixedColumns(step string) (warnings []string) {
	var others []*payloadField
	for _, f := range p.others.Range {
		others = append(others, f.(*payloadField))
	}
	slices.SortFunc(others, func(a, b *payloadField) int { return strings.Compare(a.name, b.name) })
	for _, f := range slices.Concat(p.named, others) {
		if f.wasNumber.Load() && f.wasDigits.Load() {
			warnings = append(warnings, fmt.Sprintf("the column %s reached %s as a number in some rows and as digits in text in others; "+
				"add `types: {%[1]s: text}` or `types: {%[1]s: number}` to the input", f.name, step))
		}
	}
	return warnings
}
