package replay

import (
	"bytes"
	"encoding/json"

	"github.com/weir-stream/weir/internal/record"
)

// A Total is one field's sum on each side.
type Total struct {
	Field string      `json:"field"`
	Old   json.Number `json:"old"`
	New   json.Number `json:"new"`
	Delta json.Number `json:"delta"`
}

type sums struct {
	older, newer record.Number
	differs      bool
}

// A differ compares rows that have been paired.
type differ struct {
	Compared
	visit func(row []byte) error
	sums  map[string]*sums
	// fields are in the order in which they were met.
	fields     []string
	row, delta []byte
}

// compare takes two rows, of which one may be nil.
func (d *differ) compare(key, older, newer []byte) error {
	was, is, keyed := record.JSON(older), record.JSON(newer), record.JSON(key)
	isSame := bytes.Equal(older, newer)
	d.delta = append(d.delta[:0], '{')
	differs := false
	for name, before := range was.Members() {
		after := before
		if !isSame {
			after = is.Member(name.Borrowed())
		}
		differs = d.compareField(keyed, name, before, after) || differs
	}
	for name, after := range is.Members() {
		if !isSame && !was.Member(name.Borrowed()).Exists() {
			differs = d.compareField(keyed, name, record.Value{}, after) || differs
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

// compareField adds a field to the totals and the delta, and reports whether it differs.
func (d *differ) compareField(key, name, before, after record.Value) bool {
	x, wasNumber := numberIn(before)
	y, isNumber := numberIn(after)
	isQuantity := (wasNumber || isNumber) && (wasNumber || before.IsNil()) && (isNumber || after.IsNil())
	if isQuantity && !key.Member(name.Borrowed()).Exists() {
		d.addUp(name, x, y)
	}
	if wasNumber && isNumber {
		return x.Cmp(y) != 0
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

func (d *differ) addUp(name record.Value, before, after record.Number) {
	total := d.sums[name.Borrowed()]
	if total == nil {
		total = new(sums)
		d.sums[name.String()], d.fields = total, append(d.fields, name.String())
	}
	total.older, total.newer = total.older.Add(before), total.newer.Add(after)
	if before.Cmp(after) != 0 {
		total.differs = true
		d.delta = record.AppendMember(d.delta, name, after.Sub(before).Value())
	}
}

func (d *differ) totals() []Total {
	totals := []Total{}
	for _, field := range d.fields {
		if s := d.sums[field]; s.differs {
			totals = append(totals, Total{field, json.Number(s.older.String()), json.Number(s.newer.String()), json.Number(s.newer.Sub(s.older).String())})
		}
	}
	return totals
}
