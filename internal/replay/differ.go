package replay

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A Total is one field's sum on each side.
type Total struct {
	Field string      `json:"field"`
	Old   json.Number `json:"old"`
	New   json.Number `json:"new"`
	Delta json.Number `json:"delta"`
}

// A differ compares rows that have been paired.
type differ struct {
	Compared
	visit func(row []byte) error
	// fields are the numbers that differ in some row, in the order in which they were met.
	fields            []string
	row, delta        []byte
	key, older, newer members
}

type member struct{ name, value record.Value }

type members []member

func membersOf(reused members, object record.Value) members {
	reused = reused[:0]
	for name, v := range object.Members() {
		reused = append(reused, member{name, v})
	}
	return reused
}

// find looks first at the place where the member most likely is.
func (m members) find(name record.Value, likely int) record.Value {
	for i := range m {
		if each := &m[(likely+i)%len(m)]; each.name.Borrowed() == name.Borrowed() {
			return each.value
		}
	}
	return record.Value{}
}

// compare takes two rows, of which one may be nil.
func (d *differ) compare(key, older, newer []byte) error {
	was, is := record.JSON(older), record.JSON(newer)
	d.delta = append(d.delta[:0], '{')
	d.key, d.older, d.newer = membersOf(d.key, record.JSON(key)), membersOf(d.older, was), membersOf(d.newer, is)
	differs := false
	for i, m := range d.older {
		differs = d.compareField(m.name, m.value, d.newer.find(m.name, i)) || differs
	}
	for i, m := range d.newer {
		if !d.older.find(m.name, i).Exists() {
			differs = d.compareField(m.name, record.Value{}, m.value) || differs
		}
	}
	var change string
	switch {
	case older == nil:
		change, d.Added = "added", d.Added+1
	case newer == nil:
		change, d.Removed = "removed", d.Removed+1
	case differs:
		change, d.Changed = "changed", d.Changed+1
	default:
		d.Same++
		return nil
	}
	row := append(append(append(d.row[:0], `{"change":"`...), change...), `","key":`...)
	row = was.AppendJSON(append(append(row, key...), `,"old":`...))
	row = is.AppendJSON(append(row, `,"new":`...))
	d.row = append(append(append(row, `,"delta":`...), d.delta...), "}}"...)
	return d.visit(d.row)
}

// compareField adds a field to the delta, and reports whether it differs.
func (d *differ) compareField(name, before, after record.Value) bool {
	x, wasNumber := numberIn(before)
	y, isNumber := numberIn(after)
	isQuantity := (wasNumber || isNumber) && (wasNumber || before.IsNil()) && (isNumber || after.IsNil())
	if isQuantity && x.Cmp(y) != 0 && !d.key.find(name, 0).Exists() {
		d.addDelta(name, y.Sub(x))
	}
	if wasNumber && isNumber {
		return x.Cmp(y) != 0
	}
	if before.Kind() == after.Kind() && bytes.Equal(before.Bytes(), after.Bytes()) {
		return false
	}
	return before.Exists() != after.Exists() || !bytes.Equal(before.AppendCanonical(nil), after.AppendCanonical(nil))
}

func numberIn(v record.Value) (record.Number, bool) {
	if v.Kind() != record.KindNumber {
		return record.Number{}, false
	}
	n, _, err := v.Number()
	return n, err == nil
}

func (d *differ) addDelta(name record.Value, delta record.Number) {
	d.delta = record.AppendMember(d.delta, name, delta.Value())
	if !slices.Contains(d.fields, name.Borrowed()) {
		d.fields = append(d.fields, name.String())
	}
}

// totalsOf leaves out what adds up in neither pipeline.
func (d *differ) totalsOf(older, newer *totals) []Total {
	list := []Total{}
	for _, field := range d.fields {
		old, own := older.fields[field], newer.fields[field]
		if (old == nil || old.Figure != component.Amount) && (own == nil || own.Figure != component.Amount) {
			continue
		}
		was, is := older.of(field).sum.Number(), newer.of(field).sum.Number()
		list = append(list, Total{field, json.Number(was.String()), json.Number(is.String()), json.Number(is.Sub(was).String())})
	}
	return list
}
