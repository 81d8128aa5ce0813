package avro

import (
	"encoding/binary"

	"github.com/weir-stream/weir/internal/codec/typed"
	"github.com/weir-stream/weir/internal/record"
)

// A fitness says how well a union's branch suits a value. Branches are tried from the best.
type fitness int

const (
	exact fitness = iota
	likely
	converted
	unfit
)

func (n *node) fitnessFor(v record.Value) fitness {
	isNumeric := n.meaning == decimal || n.meaning == plain && n.kind >= intKind && n.kind <= doubleKind
	switch kind := v.Kind(); {
	case v.IsNil():
		return exactIf(n.kind == nullKind)
	case kind == record.KindArray:
		return exactIf(n.kind == arrayKind)
	case kind == record.KindObject:
		return n.fitnessForObject(v)
	case n.kind == nullKind || n.kind >= arrayKind:
		return unfit
	case kind == record.KindBool && n.kind == booleanKind:
		return exact
	case kind == record.KindNumber && isNumeric && n.kind != floatKind && n.kind != doubleKind:
		return exact
	case kind == record.KindText && (n.kind == stringKind || n.kind == enumKind):
		return exact
	case kind == record.KindNumber && n.kind == doubleKind, kind == record.KindText && !isNumeric:
		return likely
	}
	return converted
}

func exactIf(fits bool) fitness {
	if fits {
		return exact
	}
	return unfit
}

// fitnessForObject goes by names alone. A record suits an object if it has a field for each member, and a member for each field that needs one.
func (n *node) fitnessForObject(v record.Value) fitness {
	switch {
	case n.kind == mapKind || n.meaning == duration:
		return likely
	case n.kind != recordKind:
		return unfit
	}
	isNeeded := func(f *field) bool { return !f.source.HasDefault && !f.takesNull() }
	lacking := 0
	for i := range n.fields {
		if isNeeded(&n.fields[i]) {
			lacking++
		}
	}
	fits := exact
	for name := range v.Members() {
		if i, isField := n.places[string(name.Bytes())]; !isField {
			fits = converted
		} else if isNeeded(&n.fields[i]) {
			lacking--
		}
	}
	if lacking > 0 {
		return unfit
	}
	return fits
}

func (e *encoder) appendBranch(dst []byte, n *node, v record.Value) ([]byte, *record.Fault) {
	var first *record.Fault
	for wanted := exact; wanted < unfit; wanted++ {
		for i, branch := range n.branches {
			if branch.fitnessFor(v) != wanted {
				continue
			}
			longer, fault := e.appendValue(binary.AppendVarint(dst, int64(i)), branch, v)
			// Trying every branch at every level of a nested value could take for ever.
			if fault == nil || v.Kind() >= record.KindArray {
				return longer, fault
			}
			if first == nil {
				first = fault
			}
		}
	}
	if first != nil {
		return nil, first
	}
	return nil, typed.Misfit(v, "of any type in its union")
}
