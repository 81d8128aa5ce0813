package script

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/weir-stream/weir/internal/record"
)

// A payloadField is a field that the script names, which the scanner therefore finds.
type payloadField struct {
	name  string
	field *record.Field
	// In a table `7` is a number and `007` is text, which a script treats very differently.
	wasNumber, wasDigits atomic.Bool
}

var objectMethods = []string{"hasOwnProperty", "toString", "toJSON", "valueOf", "constructor"}

func payloadFields(names []string, schema *record.Schema) (fields []*payloadField) {
	for _, name := range names {
		if !slices.Contains(objectMethods, name) {
			fields = append(fields, &payloadField{name: name, field: schema.Literal(name)})
		}
	}
	return fields
}

func (f *payloadField) read(r *record.Record) record.Value {
	v := f.field.Get(r)
	if isRow(r) {
		f.note(v)
	}
	return v
}

func isRow(r *record.Record) bool { return r.Origin != nil && r.Origin.Rows != nil }

func (f *payloadField) note(v record.Value) {
	if kind := v.Kind(); kind == record.KindNumber && !f.wasNumber.Load() {
		f.wasNumber.Store(true)
	} else if kind == record.KindText && !f.wasDigits.Load() && looksNumeric(v.Bytes()) {
		f.wasDigits.Store(true)
	}
}

// otherColumns holds, by name, a *payloadField for each column that a script has
// read without naming it, as in payload[name] or {...payload}.
type otherColumns struct{ byName sync.Map }

func (c *otherColumns) note(name string, v record.Value) {
	f, ok := c.byName.Load(name)
	if !ok {
		f, _ = c.byName.LoadOrStore(name, &payloadField{name: name})
	}
	f.(*payloadField).note(v)
}

func (c *otherColumns) list() (fields []*payloadField) {
	for _, f := range c.byName.Range {
		fields = append(fields, f.(*payloadField))
	}
	slices.SortFunc(fields, func(a, b *payloadField) int { return strings.Compare(a.name, b.name) })
	return fields
}

func looksNumeric(text []byte) bool {
	if len(text) == 0 || text[len(text)-1]-'0' > 9 || text[0] > '9' {
		return false
	}
	_, err := record.ParseNumber(text)
	return err == nil
}

func mixedColumns(step string, fields []*payloadField) (warnings []string) {
	for _, f := range fields {
		if f.wasNumber.Load() && f.wasDigits.Load() {
			warnings = append(warnings, fmt.Sprintf("the column %s reached %s as a number in some rows and as digits in text in others; "+
				"add `types: {%[1]s: text}` or `types: {%[1]s: number}` to the input", f.name, step))
		}
	}
	return warnings
}
