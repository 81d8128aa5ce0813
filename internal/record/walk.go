package record

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"
)

// The functions here walk JSON that a Scanner has accepted or that Weir wrote,
// so they check nothing.

// Members yields the names and values of an object, and nothing for any other value.
func (v Value) Members() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		if v.form != formObject {
			return
		}
		text := v.bytes()
		for i := skipGaps(text, 1); text[i] != '}'; i = skipGaps(text, i) {
			var name, value Value
			name, i = nextValue(text, i)
			value, i = nextValue(text, i)
			if !yield(name, value) {
				return
			}
		}
	}
}

// Elements yields the items of an array, and nothing for any other value.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if v.form != formArray {
			return
		}
		text := v.bytes()
		for i := skipGaps(text, 1); text[i] != ']'; i = skipGaps(text, i) {
			var item Value
			if item, i = nextValue(text, i); !yield(item) {
				return
			}
		}
	}
}

// Member returns an object's member. Of two with one name, the last counts.
func (v Value) Member(name string) Value {
	var found Value
	if v.form != formObject {
		return found
	}
	text := v.bytes()
	for i := skipGaps(text, 1); text[i] != '}'; i = skipGaps(text, i) {
		end, form := stringEnd(text, i+1)
		spelled := text[i+1 : end]
		if form == FormEscaped {
			spelled = borrow(spelled, form).Bytes()
		}
		var member Value
		member, i = nextValue(text, end+1)
		if string(spelled) != name {
			continue
		}
		// Searching the rest for a second member of this name is quicker than walking it.
		if !found.Exists() && !bytes.Contains(text[i:], spelled) && bytes.IndexByte(text[i:], '\\') < 0 {
			return member
		}
		found = member
	}
	return found
}

// Index returns an array's item. A negative index counts from the end.
func (v Value) Index(index int) Value {
	if index < 0 {
		index += v.Len()
	}
	for item := range v.Elements() {
		if index == 0 {
			return item
		}
		index--
	}
	return Value{}
}

// Len counts an array's items or an object's members.
func (v Value) Len() int {
	n := 0
	for range v.Elements() {
		n++
	}
	for range v.Members() {
		n++
	}
	return n
}

// AppendCanonical appends a spelling that is the same for values that differ
// only in spacing, escapes and the order of members.
func (v Value) AppendCanonical(dst []byte) []byte {
	switch v.form {
	case FormEscaped:
		return AppendQuoted(dst, v.Bytes())
	case formArray:
		dst = append(dst, '[')
		for item := range v.Elements() {
			dst = item.AppendCanonical(AppendComma(dst))
		}
		return append(dst, ']')
	case formObject:
		dst = append(dst, '{')
		for _, m := range v.AppendSortedMembers(make([][2]Value, 0, 16)) {
			dst = m[1].AppendCanonical(append(m[0].AppendCanonical(AppendComma(dst)), ':'))
		}
		return append(dst, '}')
	default:
		return v.AppendJSON(dst)
	}
}

// AppendSortedMembers appends an object's (name, value) pairs in order of name.
func (v Value) AppendSortedMembers(dst [][2]Value) [][2]Value {
	start := len(dst)
	for name, member := range v.Members() {
		dst = append(dst, [2]Value{name, member})
	}
	slices.SortStableFunc(dst[start:], func(a, b [2]Value) int { return bytes.Compare(a[0].Bytes(), b[0].Bytes()) })
	return dst
}

var (
	isGap     = [256]bool{' ': true, '\t': true, '\r': true, '\n': true, ',': true, ':': true}
	endsToken = [256]bool{' ': true, '\t': true, '\r': true, '\n': true, ',': true, '}': true, ']': true}
)

func skipGaps(text []byte, i int) int {
	for isGap[text[i]] {
		i++
	}
	return i
}

// nextValue returns the value at or after i, and where it ends.
func nextValue(text []byte, i int) (Value, int) {
	i = skipGaps(text, i)
	switch text[i] {
	case '"':
		end, form := stringEnd(text, i+1)
		return borrow(text[i+1:end], form), end + 1
	case '{':
		end := containerEnd(text, i)
		return borrow(text[i:end], formObject), end
	case '[':
		end := containerEnd(text, i)
		return borrow(text[i:end], formArray), end
	case 'n':
		return Null(), i + len("null")
	case 't':
		return Bool(true), i + len("true")
	case 'f':
		return Bool(false), i + len("false")
	}
	end := i + 1
	for end < len(text) && !endsToken[text[end]] {
		end++
	}
	return borrow(text[i:end], FormNumber), end
}

// stringEnd finds the closing quote of the string whose inside starts at i.
func stringEnd(text []byte, i int) (int, Form) {
	for ; i+8 <= len(text); i += 8 {
		if special := specialBytes(binary.LittleEndian.Uint64(text[i:])); special != 0 {
			i += bits.TrailingZeros64(special) >> 3
			break
		}
	}
	form := FormPlain
	for ; text[i] != '"'; i++ {
		if text[i] == '\\' {
			form = FormEscaped
			i++
		}
	}
	return i, form
}

func containerEnd(text []byte, i int) int {
	for depth := 0; ; i++ {
		switch text[i] {
		case '"':
			i, _ = stringEnd(text, i+1)
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
}
