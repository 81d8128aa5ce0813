package record

import "encoding/binary"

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
		head, n = head-oneByte|uint64(p[at+1])<<7, 2
		if p[at+1] >= oneByte {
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

// appendScalar appends a value's bytes to text, and returns its span there.
func appendScalar(text []byte, v Value) ([]byte, Span) {
	start, form := len(text), v.form
	switch form {
	case formDecimal, formBig:
		text, form = v.AppendBytes(text), FormNumber
	case formTime:
		text, form = v.AppendBytes(text), FormPlain
	default:
		text = append(text, v.bytes()...)
	}
	return text, NewSpan(0, len(text)-start, form)
}
