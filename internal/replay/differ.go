package replay

import (
	"bytes"
	"slices"
	"sync"

	"github.com/weir-stream/weir/internal/record"
)

// A differ compares a block of rows that have been paired.
type differ struct {
	// pairs has each one's key and rows, until it is run. rows then has the differences.
	pairs, rows []byte
	running     sync.WaitGroup
	Compared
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

func (d *differ) run() {
	d.Compared, d.rows = Compared{}, d.rows[:0]
	for pairs := record.NewReader(d.pairs); pairs.More(); {
		d.compare(pairs.Bytes(), pairs.Bytes(), pairs.Bytes())
	}
	d.pairs = d.pairs[:0]
}

// compare takes two rows, of which one may be empty.
func (d *differ) compare(key, older, newer []byte) {
	if bytes.Equal(older, newer) {
		d.Same++
		return
	}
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
	case len(older) == 0:
		change, d.Added = "added", d.Added+1
	case len(newer) == 0:
		change, d.Removed = "removed", d.Removed+1
	case differs:
		change, d.Changed = "changed", d.Changed+1
	default:
		d.Same++
		return
	}
	row := append(append(append(d.row[:0], `{"change":"`...), change...), `","key":`...)
	row = was.AppendJSON(append(append(row, key...), `,"old":`...))
	row = is.AppendJSON(append(row, `,"new":`...))
	d.row = append(append(append(row, `,"delta":`...), d.delta...), "}}"...)
	d.rows = record.AppendBytes(d.rows, d.row)
}

// compareField adds a field to the delta, and reports whether it differs.
func (d *differ) compareField(name, before, after record.Value) bool {
	if before.Kind() == after.Kind() && bytes.Equal(before.Bytes(), after.Bytes()) {
		return false
	}
	x, wasNumber := numberIn(before)
	y, isNumber := numberIn(after)
	isQuantity := (wasNumber || isNumber) && (wasNumber || before.IsNil()) && (isNumber || after.IsNil())
	differs := isQuantity && x.Cmp(y) != 0
	if differs && !d.key.find(name, 0).Exists() {
		d.addDelta(name, y.Sub(x))
	}
	if wasNumber && isNumber {
		return differs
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
