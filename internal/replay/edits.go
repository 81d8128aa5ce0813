package replay

import (
	"bytes"
	"slices"

	"github.com/weir-stream/weir/internal/record"
)

// An edit is a change that the user made to one field of a rejected record. Either value may be missing.
type edit struct{ name, from, to record.Value }

// isSame takes a missing field for null.
func isSame(a, b record.Value) bool {
	if a.IsNil() || b.IsNil() {
		return a.IsNil() && b.IsNil()
	}
	return bytes.Equal(a.AppendCanonical(nil), b.AppendCanonical(nil))
}

func editsBetween(rejected, mended []byte) (edits []edit) {
	was, is := record.JSON(rejected), record.JSON(mended)
	for name, to := range is.Members() {
		if from := was.Member(name.String()); !isSame(from, to) {
			edits = append(edits, edit{name, from, to})
		}
	}
	for name, from := range was.Members() {
		if !from.IsNil() && !is.Member(name.String()).Exists() {
			edits = append(edits, edit{name: name, from: from})
		}
	}
	return edits
}

// fits reports whether an object has the value that the user changed.
func (e edit) fits(object []byte) bool {
	return isSame(record.JSON(object).Member(e.name.String()), e.from)
}

// isIn reports whether an object has the value that the user gave.
func (e edit) isIn(object []byte) bool {
	return isSame(record.JSON(object).Member(e.name.String()), e.to)
}

// apply returns a new object.
func (e edit) apply(object []byte) []byte {
	edited, isPlaced := []byte{'{'}, false
	for name, v := range record.JSON(object).Members() {
		if name.Borrowed() == e.name.Borrowed() {
			v, isPlaced = e.to, true
		}
		if v.Exists() {
			edited = record.AppendMember(edited, name, v)
		}
	}
	if !isPlaced && e.to.Exists() {
		edited = record.AppendMember(edited, e.name, e.to)
	}
	return append(edited, '}')
}

// closestTo returns the index of the refusal that is of the same record as another, or -1. They all come from
// one input record, or are rows of one time. A revised pipeline may have changed their numbers.
func closestTo(past *refusal, refusals []refusal) int {
	if i := slices.IndexFunc(refusals, func(r refusal) bool { return bytes.Equal(r.payload, past.payload) }); i >= 0 {
		return i
	}
	best, bestScore := -1, -1
	for i, r := range refusals {
		if score := countShared(past.payload, r.payload); score > bestScore && r.at == past.at && agreeInWords(past.payload, r.payload) {
			best, bestScore = i, score
		}
	}
	return best
}

// agreeInWords is false if some field is text in both objects, and differs.
func agreeInWords(one, other []byte) bool {
	for name, v := range record.JSON(one).Members() {
		w := record.JSON(other).Member(name.String())
		if v.Kind() == record.KindText && w.Kind() == record.KindText && !isSame(v, w) {
			return false
		}
	}
	return true
}
