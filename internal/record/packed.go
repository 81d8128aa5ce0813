package record

import (
	"encoding/binary"
	"slices"
)

// Packed is a list of values in few bytes, in memory only: for each, its size and form, then its bytes.
type Packed []byte

// Append adds a value. A missing one becomes null.
func (p Packed) Append(v Value) Packed {
	if !v.Exists() {
		v = Null()
	}
	text, span := appendScalar(make([]byte, 0, 64), v)
	return append(binary.AppendUvarint(p, uint64(span)), text...)
}

// spanAt returns the span of the value that begins at an offset. The next begins at its end.
func (p Packed) spanAt(at int) (_ Span, end int) {
	const oneByte = 0x80
	head, n := uint64(p[at]), 1
	if head >= oneByte {
		if head, n = head-oneByte|uint64(p[at+1])<<7, 2; p[at+1] >= oneByte {
			head, n = binary.Uvarint(p[at:])
		}
	}
	// An empty value lies at its head, since a pointer must not go past the end of the list.
	size := Span(head).size()
	return Span(at+n*min(size, 1))<<32 | Span(head), at + n + size
}

// Next splits off the first value.
func (p Packed) Next() (v Value, rest Packed) {
	span, end := p.spanAt(0)
	return span.untyped(p), p[end:]
}

// WithPacked returns r with each of some fields set to its value.
func (e *Editor) WithPacked(a *Arena, r *Record, fields []*Field, values Packed) (*Record, error) {
	if extended := extendRow(a, r, fields, values); extended != nil {
		return extended, nil
	}
	e.Start(r)
	for _, f := range fields {
		var v Value
		v, values = values.Next()
		e.Set(f, v)
	}
	return e.Build(a)
}

// extendRow adds the values in one piece. It returns nil unless r is a row, and they are all new to it.
func extendRow(a *Arena, r *Record, fields []*Field, values Packed) *Record {
	if !r.isRow || r.Edits()+len(fields) > mostRowEdits || len(r.body)+len(values) > longestEditedRow {
		return nil
	}
	old, edited := r.splitSpans()
	kept, at := len(old)+len(edited), 0
	spans := a.takeSpans(kept + len(fields) + 1)
	copy(spans, r.spans[:kept])
	for i, f := range fields {
		var span Span
		span, at = values.spanAt(at)
		if f.path != nil || spans[f.slot] != 0 || kinds[span.form()] >= KindArray || slices.Contains(edited, Span(f.slot)) {
			return nil
		}
		spans[f.slot], spans[kept+i] = span+Span(len(r.body))<<32, Span(f.slot)
	}
	return a.editedRow(r, append(append(a.Buffer(), r.body...), values...), spans[:len(spans)-1], len(old))
}
