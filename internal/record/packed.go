package record

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"
)

// Packed is a list of values in few bytes: for each, its size and form, then its bytes.
// Lists of what a Scanner found are stored, so those forms keep their numbers.
type Packed []byte

// Append adds a value. A missing one becomes null.
func (p Packed) Append(v Value) Packed {
	if !v.Exists() {
		v = Null()
	}
	text, span := appendScalar(make([]byte, 0, 64), v)
	return append(binary.AppendUvarint(p, uint64(span)), text...)
}

// AppendColumn adds a value for each of some lines, from every so many of the spans that a Scanner found in them. Each line
// is a span of text, which has Padding. It also returns a bit for each Kind that they have, and the length of the longest.
func (p Packed) AppendColumn(text []byte, lines, spans []Span, stride int) (_ Packed, found uint8, longest int) {
	longer, forms, heads := p.appendSmallValues(text, lines, spans, stride)
	for ; forms != 0; forms &= forms - 1 {
		found |= 1 << kinds[bits.TrailingZeros32(forms)&15]
	}
	longest = Span(heads).size()
	if longest <= smallValue {
		return longer, found, longest
	}
	p = longer[:len(p)]
	for i, line := range lines {
		span := spans[i*stride]
		p = append(binary.AppendUvarint(p, uint64(uint32(span))), span.untyped(text[line.start():]).bytes()...)
	}
	return p, found, longest
}

const smallValue = 2 * shortText

// appendSmallValues gives every value a head of two bytes and copies a block of fixed size, so that it needs no branch. It
// also returns a bit for each of their forms, and their greatest head. If that is of no small value, the list is of no use.
func (p Packed) appendSmallValues(text []byte, lines, spans []Span, stride int) (_ Packed, forms, heads uint32) {
	type room struct {
		head [2]byte
		text [2][shortText]byte
	}
	p = slices.Grow(p, len(lines)*int(unsafe.Sizeof(room{})))
	source, packed, end := unsafe.Pointer(&text[0]), unsafe.Pointer(unsafe.SliceData(p)), len(p)
	for i, line := range lines {
		span := spans[i*stride]
		forms |= 1 << (span & 15)
		heads = max(heads, uint32(span))
		from, to := (*[2][shortText]byte)(unsafe.Add(source, line>>32+span>>32)), (*room)(unsafe.Add(packed, end))
		to.head[0], to.head[1] = byte(span)|0x80, byte(span>>7)
		to.text[0], to.text[1] = from[0], from[1]
		end += len(to.head) + min(span.size(), smallValue)
	}
	return p[:end], forms, heads
}

// Take splits off enough values to fill a list.
func (p Packed) Take(values []Value) (rest Packed) {
	at := 0
	for i := 0; i < len(values); i++ {
		var taken int
		taken, at = p.takeSmallValues(values[i:], at)
		if i += taken; i < len(values) {
			var span Span
			span, at = p.spanAt(at)
			values[i] = span.untyped(p)
		}
	}
	return p[at:]
}

// takeSmallValues takes values from an offset on, for as long as they have heads of two bytes.
func (p Packed) takeSmallValues(values []Value, at int) (taken, end int) {
	for i := range values {
		if uint(at)+2 >= uint(len(p)) {
			return i, at
		}
		head := uint(binary.LittleEndian.Uint16(p[at : at+2]))
		if head&0x8080 != 0x80 {
			return i, at
		}
		size := head>>4&7 | head>>8<<3
		values[i] = Value{data: &p[at+2], size: int64(size), form: Form(head & 15)}
		at += 2 + int(size)
	}
	return len(values), at
}

// TakeInline splits off values for as long as each is short and is its own text, and counts them.
func (p Packed) TakeInline(texts []InlineText) (rest Packed, taken int) {
	at, all := 0, p[:cap(p)]
	for ; taken < len(texts) && at+2+longestInline <= len(all); taken++ {
		head := uint(binary.LittleEndian.Uint16(all[at:]))
		size := head>>4&7 | head>>8<<3
		if head&0x80 == 0 || size > longestInline || !Span(head).isOwnText() {
			break
		}
		texts[taken] = inlineOf(all[at+2:], int(size))
		at += 2 + int(size)
	}
	return p[at:], taken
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
