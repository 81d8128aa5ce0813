package avro

import (
	"strconv"
	"strings"

	"github.com/weir-stream/weir/internal/record"
)

// A describer makes the schema for a shape, as values to be spelled in JSON.
type describer struct {
	// several says that the output has more than one file, so that types should leave room for later values.
	several bool
	warn    func(format string, args ...any)
	// originals has the names of each record's members, in the order in which the records are defined.
	originals [][]string
}

type object = map[string]any

const (
	// usualPrecision is the most that warehouses take, and sharedScale is that of files that are read together.
	usualPrecision = 38
	sharedScale    = 12
)

// typeOf returns a union unless there is one type, and whether null is among them.
func (d *describer) typeOf(s *shape, isMember bool) (_ any, takesNull bool) {
	var types []any
	takesNull = s.has(record.KindNull) || s.Kinds == 0 || isMember && d.several
	if takesNull {
		types = append(types, "null")
	}
	if s.has(record.KindBool) {
		types = append(types, "boolean")
	}
	hasNumbers := s.has(record.KindNumber)
	if hasNumbers && !s.Spelled {
		types = append(types, d.number(s))
	}
	switch onlyNulls := s.Kinds&^(1<<record.KindNull) == 0; {
	case s.has(record.KindText) && !s.NotTime && !hasNumbers:
		types = append(types, object{"type": "long", "logicalType": "timestamp-micros"})
	case s.has(record.KindText), hasNumbers && s.Spelled, onlyNulls:
		types = append(types, "string")
	}
	if s.has(record.KindArray) {
		items, _ := d.typeOf(s.Items, false)
		types = append(types, object{"type": "array", "items": items})
	}
	if s.has(record.KindObject) {
		types = append(types, d.object(s))
	}
	if len(types) == 1 {
		return types[0], takesNull
	}
	return types, takesNull
}

func (d *describer) number(s *shape) any {
	if !s.Wide {
		return "long"
	}
	scale := s.Scale
	if d.several && scale > 0 {
		scale = max(scale, sharedScale)
	}
	if s.WrittenScale != 0 && s.WrittenScale != scale {
		d.warn("%s now needs %d decimals, so later Avro files have another type for it than earlier ones; give the output a `schema` to keep one", s.Name, scale)
	}
	s.WrittenScale = scale
	return object{"type": "bytes", "logicalType": "decimal", "precision": max(s.Whole+scale, usualPrecision), "scale": scale}
}

func (d *describer) object(s *shape) any {
	if s.Values != nil {
		values, _ := d.typeOf(s.Values, false)
		return object{"type": "map", "values": values}
	}
	name := "Record"
	if number := len(d.originals); number > 0 {
		name += strconv.Itoa(number + 1)
	}
	var originals []string
	taken := map[string]bool{}
	for _, m := range s.Members {
		originals, taken[m.Name] = append(originals, m.Name), true
	}
	d.originals = append(d.originals, originals)
	fields := []object{}
	for _, m := range s.Members {
		described, takesNull := d.typeOf(m, true)
		f := object{"name": d.fieldName(m.Name, taken), "type": described}
		if takesNull {
			f["default"] = nil
		}
		fields = append(fields, f)
	}
	return object{"type": "record", "name": name, "fields": fields}
}

// fieldName returns a name that Avro allows.
func (d *describer) fieldName(name string, taken map[string]bool) string {
	allowed := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' {
			return r
		}
		return '_'
	}, name)
	if allowed == "" || allowed[0] <= '9' {
		allowed = "_" + allowed
	}
	if allowed == name {
		return name
	}
	for stem, number := allowed, 2; taken[allowed]; number++ {
		allowed = stem + "_" + strconv.Itoa(number)
	}
	taken[allowed] = true
	d.warn("Avro does not allow the name %q, so that field was written as %s", name, allowed)
	return allowed
}

// restoreNames has the records of the described schema find their fields by the members' own names.
func (d *describer) restoreNames(n *node) {
	if n.kind == recordKind {
		clear(n.places)
		for i, name := range d.originals[0] {
			n.places[name] = i
		}
		d.originals = d.originals[1:]
	}
	for _, f := range n.fields {
		d.restoreNames(f.node)
	}
	for _, branch := range n.branches {
		d.restoreNames(branch)
	}
	if n.item != nil {
		d.restoreNames(n.item)
	}
}
