// Package value is what scripts compute with, and what a session holds between
// calls. Compiled code uses these values as they are; goja sees them through views.
//
// A Heap serves one goroutine, one call at a time. What a call makes is fresh, and
// lasts until the next call begins. What is to last longer is put in a tree, whose
// Editor journals each change and, when the call ends, copies in whatever is fresh.
//
// Anything that compiled code does not handle exactly as goja would makes it bail
// out: the call is undone, and repeated on goja.
package value

import (
	"encoding/binary"
	"math"
	"math/big"
	"unicode/utf8"
	"unsafe"
)

// A Kind is a value's type or, for an object, its class.
type Kind uint8

// The kinds. Those from KindPlain to KindHoles have an Object.
const (
	// KindNothing is no value: a deleted member, or a variable before its declaration.
	KindNothing Kind = iota
	KindUndefined
	KindNull
	KindBool
	KindNumber
	KindText
	KindBigInt
	KindDecimal

	KindPlain
	KindArray
	KindMap
	KindSet
	KindDate
	KindMoment
	KindDuration
	KindIterator
	// KindHoles is what Array(n) makes, until it is filled.
	KindHoles

	KindPattern
	KindFunction
	KindBuiltin
	// KindForeign is one of goja's own values. Compiled code never meets one.
	KindForeign

	Kinds
)

// A Value is any JavaScript value, in three words. The zero Value is nothing.
type Value struct {
	ptr  unsafe.Pointer
	bits uint64
	// meta has the Kind in its lowest byte.
	meta uint64
}

const (
	asciiFlag = 1 << (8 + iota)
	// borrowedFlag marks text whose bytes last only as long as the call.
	borrowedFlag
	// numericFlag marks text that has, from placesShift and coefficientShift, the decimal that it spells.
	numericFlag
	placesShift, coefficientShift = 11, 16
	// sizeShift is where a long number has the length of its digits.
	sizeShift = 16
)

// Kind returns the value's kind.
func (v Value) Kind() Kind { return Kind(v.meta) }

// Undefined returns undefined.
func Undefined() Value { return Value{meta: uint64(KindUndefined)} }

// Null returns null.
func Null() Value { return Value{meta: uint64(KindNull)} }

// IsNothing reports whether v is the zero Value.
func (v Value) IsNothing() bool { return v.meta == 0 }

// IsNullish reports whether v is null, undefined or nothing.
func (v Value) IsNullish() bool { return v.Kind() <= KindNull }

// IsPrimitive reports whether v is not an object to JavaScript.
func (v Value) IsPrimitive() bool { return v.Kind() < KindDecimal }

// OrUndefined turns nothing into undefined.
func (v Value) OrUndefined() Value {
	if v.meta == 0 {
		return Undefined()
	}
	return v
}

// Bool returns true or false.
func Bool(b bool) Value {
	v := Value{meta: uint64(KindBool)}
	if b {
		v.bits = 1
	}
	return v
}

// Number returns a number.
func Number(f float64) Value { return Value{bits: math.Float64bits(f), meta: uint64(KindNumber)} }

// Int returns a whole number.
func Int[T int | int64](n T) Value { return Number(float64(n)) }

// NaN returns NaN.
func NaN() Value { return Number(math.NaN()) }

// MaxExact is the greatest integer that a number tells apart from its neighbours.
const MaxExact = 1<<53 - 1

// IsNumber reports whether v is a number.
func (v Value) IsNumber() bool { return v.Kind() == KindNumber }

// Float returns a number's value.
func (v Value) Float() float64 { return math.Float64frombits(v.bits) }

// Long returns a number with more digits than a float holds, whose spelling it
// borrows. It is f to a script, but keeps the digits for as long as it is only moved.
func Long(f float64, digits string) Value {
	return Value{unsafe.Pointer(unsafe.StringData(digits)), math.Float64bits(f), uint64(KindNumber) | uint64(len(digits))<<sizeShift}
}

// Digits returns a long number's spelling, and "" for any other number.
func (v Value) Digits() string { return unsafe.String((*byte)(v.ptr), v.meta>>sizeShift) }

// Text returns text that never changes. It must be valid UTF-8.
func Text(s string) Value { return text(s, isASCII(s), 0) }

// Borrowed returns text whose bytes may change once the call has ended.
func Borrowed(s string) Value { return text(s, isASCII(s), borrowedFlag) }

// BorrowedBytes is Borrowed for bytes.
func BorrowedBytes(b []byte) Value { return Borrowed(asString(b)) }

func text(s string, ascii bool, flags uint64) Value {
	if ascii {
		flags |= asciiFlag
	}
	return Value{unsafe.Pointer(unsafe.StringData(s)), uint64(len(s)), uint64(KindText) | flags}
}

// isASCII reads overlapping words, since a loop over the last few bytes would end unpredictably.
func isASCII(s string) bool {
	var all uint64
	switch b, n := asBytes(s), len(s); {
	case n >= 8:
		for all = binary.LittleEndian.Uint64(b[n-8:]); len(b) > 8; b = b[8:] {
			all |= binary.LittleEndian.Uint64(b)
		}
	case n >= 4:
		all = uint64(binary.LittleEndian.Uint32(b) | binary.LittleEndian.Uint32(b[n-4:]))
	case n > 0:
		all = uint64(b[0] | b[n/2] | b[n-1])
	}
	return all&highBits == 0
}

const eachByte, highBits = 0x0101010101010101, 0x8080808080808080

func asBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

func asString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// IsText reports whether v is text.
func (v Value) IsText() bool { return v.Kind() == KindText }

// Text returns the text in v, which may be borrowed.
func (v Value) Text() string { return unsafe.String((*byte)(v.ptr), v.bits) }

// IsASCII reports whether v is text in which each byte is a character.
func (v Value) IsASCII() bool { return v.meta&(0xff|asciiFlag) == uint64(KindText)|asciiFlag }

// IsBorrowed reports whether text must be cloned to outlast the call.
func (v Value) IsBorrowed() bool { return v.meta&borrowedFlag != 0 }

// Part returns a piece of v's text as a value.
func (v Value) Part(piece string) Value {
	return text(piece, v.IsASCII() || isASCII(piece), borrowedFlag)
}

// Length counts text in UTF-16 units, as JavaScript does.
func (v Value) Length() int {
	if v.IsASCII() {
		return int(v.bits)
	}
	return utf16Length(v.Text())
}

func utf16Length(s string) (length int) {
	for i := range len(s) {
		if c := s[i]; c >= 0xf0 {
			length += 2
		} else if utf8.RuneStart(c) {
			length++
		}
	}
	return length
}

// BigInt returns a BigInt. n must not change.
func BigInt(n *big.Int) Value { return Value{ptr: unsafe.Pointer(n), meta: uint64(KindBigInt)} }

// BigInt returns a BigInt's value, which must not be changed.
func (v Value) BigInt() *big.Int { return (*big.Int)(v.ptr) }

// Truthy converts any value to a boolean.
func (v Value) Truthy() bool {
	if kind := v.Kind(); kind != KindNumber && kind != KindBigInt {
		return v.bits != 0 || kind > KindBigInt
	}
	return v.isNonZero()
}

func (v Value) isNonZero() bool {
	if v.IsNumber() {
		return math.Abs(v.Float()) > 0
	}
	return v.BigInt().Sign() != 0
}

// Equals is ===.
func (v Value) Equals(other Value) bool {
	switch kind := v.Kind(); {
	case kind != other.Kind():
		// What Array(n) made is the same object once it is filled.
		return v.ptr == other.ptr && v.HasObject() && other.HasObject()
	case kind == KindText:
		return v.Text() == other.Text()
	case kind == KindNumber:
		return v.Float() == other.Float()
	case kind == KindBigInt:
		return v.BigInt().Cmp(other.BigInt()) == 0
	}
	return v == other
}

// SameKey is how a Map, a Set and includes compare: as ===, but NaN is itself.
func (v Value) SameKey(other Value) bool {
	return v.Equals(other) || v.IsNumber() && other.IsNumber() && math.IsNaN(v.Float()) && math.IsNaN(other.Float()) ||
		v.standsFor(other)
}

// same reports whether putting other in v's place would change nothing.
func (v Value) same(other Value) bool {
	if v.IsNumber() {
		return v.bits == other.bits && v.meta == other.meta && (v.ptr == nil || v.Digits() == other.Digits())
	}
	return v.Equals(other) || v.standsFor(other)
}
