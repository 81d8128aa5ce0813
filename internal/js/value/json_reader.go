package value

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strings"

	"github.com/weir-stream/weir/internal/record"
)

// A jsonReader builds objects and arrays in one pass over JSON that is known to be valid.
// Each method takes where its value starts, and also returns where that ends.
type jsonReader struct {
	h    *Heap
	text string
	// number reads the numbers that are not short.
	number func(record.Value) Value
}

// usualRoom spares most containers from growing.
const usualRoom = 8

func (r *jsonReader) value(i int) (Value, int) {
	switch r.text[i] {
	case '"':
		return r.quoted(i)
	case '{':
		return r.object(i)
	case '[':
		return r.array(i)
	case 'n':
		return Null(), i + len("null")
	case 't':
		return Bool(true), i + len("true")
	case 'f':
		return Bool(false), i + len("false")
	}
	if f, end := shortFloat(r.text, i); end > 0 {
		return Number(f), end
	}
	return r.unusualNumber(i)
}

func (r *jsonReader) unusualNumber(i int) (Value, int) {
	end := i + strings.IndexAny(r.text[i:], ",]} \t\r\n")
	return r.number(record.Spelled(asBytes(r.text[i:end]), record.FormNumber)), end
}

func skipGaps(text string, i int) int {
	for c := text[i]; c == ',' || c == ':' || c <= ' '; c = text[i] {
		i++
	}
	return i
}

func (r *jsonReader) array(i int) (Value, int) {
	o := r.h.New(KindArray, usualRoom)
	for i = skipGaps(r.text, i+1); r.text[i] != ']'; i = skipGaps(r.text, i) {
		var item Value
		item, i = r.value(i)
		r.h.Append(o, item)
	}
	return o.Value(), i + 1
}

// object expects the names that earlier objects had, so it seldom has to look for a name's end.
func (r *jsonReader) object(i int) (Value, int) {
	o := r.h.NewPlain(usualRoom)
	for i = skipGaps(r.text, i+1); r.text[i] != '}'; i = skipGaps(r.text, i) {
		var name, member Value
		if next := o.shape.childQuotedIn(r.text[i+1:]); next != nil {
			member, i = r.value(skipGaps(r.text, i+len(next.last)+len(`""`)))
			r.h.AddShaped(o, next, member)
			continue
		}
		name, i = r.quoted(i)
		member, i = r.value(skipGaps(r.text, i))
		r.h.Define(o, name.Text(), member, FromData)
	}
	return o.Value(), i + 1
}

// belowOne sets the high bit of the first zero byte of a word of ASCII, and of none before it.
func belowOne(word uint64) uint64 { return word - eachByte }

func (r *jsonReader) quoted(start int) (Value, int) {
	all, i := asBytes(r.text), start+1
	for ; i+8 <= len(all); i += 8 {
		word := binary.LittleEndian.Uint64(all[i:])
		if found := (belowOne(word^'"'*eachByte) | belowOne(word^'\\'*eachByte) | word) & highBits; found != 0 {
			i += bits.TrailingZeros64(found) / 8
			break
		}
	}
	usual := true
	for ; all[i] != '"'; i++ {
		usual = usual && all[i] != '\\' && all[i] < 0x80
		if all[i] == '\\' {
			i++
		}
	}
	if !usual {
		return Borrowed(asString(record.JSON(all[start : i+1]).Bytes())), i + 1
	}
	return text(r.text[start+1:i], true, borrowedFlag), i + 1
}

// shortFloat reads the number at start if it has few digits and no exponent, and is not -0. Otherwise end is 0.
func shortFloat(text string, start int) (f float64, end int) {
	first := start
	if text[start] == '-' {
		first++
	}
	digits, end := moreDigits(0, text, first)
	f = float64(digits)
	if point := end; point < len(text) && text[point] == '.' {
		digits, end = moreDigits(digits, text, point+1)
		// Both operands are exact, so the one operation rounds correctly.
		f = float64(digits) / math.Pow10(end-point-1)
	}
	switch {
	case end-start > alwaysKept || end < len(text) && text[end]|0x20 == 'e':
		return 0, 0
	case first == start:
		return f, end
	case digits == 0:
		return 0, 0
	}
	return -f, end
}

// moreDigits puts the digits from i on behind those of n.
func moreDigits(n int64, text string, i int) (_ int64, end int) {
	for ; uint(i) < uint(len(text)) && text[i]-'0' < 10; i++ {
		n = 10*n + int64(text[i]-'0')
	}
	return n, i
}
