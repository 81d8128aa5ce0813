package value

import (
	"math"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/weir-stream/weir/internal/record"
)

// A Decimal is an object to JavaScript, but lies in its Value: bits is the
// coefficient, and meta has the exponent and then a serial number, which is its
// identity. One too large for that has a *record.Number in ptr.
const (
	exponentShift = 8
	serialShift   = 24
)

// serialsRead numbers the Decimals read from storage downwards, as a Heap numbers its own upwards.
var serialsRead atomic.Uint64

func decimal(n record.Number, serial uint64) Value {
	if coefficient, exponent, short := n.Parts(); short {
		return shortDecimalValue(coefficient, exponent, serial)
	}
	return Value{ptr: unsafe.Pointer(new(n)), meta: uint64(KindDecimal) | serial<<serialShift}
}

func shortDecimalValue(coefficient int64, exponent int32, serial uint64) Value {
	return Value{bits: uint64(coefficient), meta: uint64(KindDecimal) | uint64(uint16(exponent))<<exponentShift | serial<<serialShift}
}

// NewDecimal returns a Decimal.
func (h *Heap) NewDecimal(n record.Number) Value {
	h.serial++
	if coefficient, exponent, short := n.Parts(); short {
		return shortDecimalValue(coefficient, exponent, h.serial)
	}
	return h.newLongDecimal(n)
}

func (h *Heap) newLongDecimal(n record.Number) Value {
	n, err := n.Limited()
	if err != nil {
		h.Throw("a Decimal cannot have over %d digits; round it", record.MaxDigits)
	}
	return decimal(n, h.serial)
}

// renumber makes a Decimal another object.
func (h *Heap) renumber(v *Value) {
	h.serial++
	v.meta = v.meta&(1<<serialShift-1) | h.serial<<serialShift
}

// Decimal returns a Decimal's value.
func (v Value) Decimal() record.Number {
	if v.ptr != nil {
		return *(*record.Number)(v.ptr)
	}
	return record.FromParts(int64(v.bits), int32(int16(v.meta>>exponentShift)))
}

// Exact reads a Decimal, a number, a BigInt or numeric text.
func (h *Heap) Exact(v Value) record.Number {
	switch whole := int64(v.Float()); {
	case v.Kind() == KindDecimal:
		return v.Decimal()
	case v.meta == uint64(KindNumber) && float64(whole) == v.Float() && -MaxExact <= whole && whole <= MaxExact:
		return record.FromParts(whole, 0)
	case v.meta&(0xff|numericFlag) == uint64(KindText)|numericFlag:
		return record.FromParts(int64(v.meta)>>coefficientShift, -int32(uint16(v.meta)>>placesShift))
	}
	return h.convertToExact(v)
}

// Constant is Text for what a script spells out. If that is a price, Exact will not have to read it each time.
func Constant(s string) Value {
	const mostPlaces = 1<<(coefficientShift-placesShift) - 1
	v := Text(s)
	n, err := record.ParseNumber(asBytes(s))
	coefficient, exponent, short := n.Parts()
	if err == nil && short && -mostPlaces <= exponent && exponent <= 0 && coefficient<<coefficientShift>>coefficientShift == coefficient {
		v.meta |= numericFlag | uint64(-exponent)<<placesShift | uint64(coefficient)<<coefficientShift
	}
	return v
}

func (h *Heap) convertToExact(v Value) record.Number {
	var text string
	switch kind := v.Kind(); {
	case kind == KindText:
		text = v.Text()
	case kind == KindNumber && v.ptr != nil:
		text = v.Digits()
	case kind == KindNumber:
		if n, ok := shortDecimal(v.Float()); ok {
			return n
		}
		text = h.String(v)
	case v.IsPrimitive():
		text = h.String(v)
	default:
		h.Throw("%s is not a number", h.Noun(v))
	}
	n, err := record.ParseNumber(asBytes(text))
	if err != nil {
		n, err = record.ParseNumber(asBytes(strings.TrimSpace(text)))
	}
	if err != nil {
		h.Throw("%.60q %v", text, err)
	}
	return n
}

// shortDecimal finds the spelling of a number with few digits. Up to 15 of them, no two decimals are one float.
func shortDecimal(f float64) (record.Number, bool) {
	const mostPlaces = 6
	scale := 1.0
	for places := int32(0); places <= mostPlaces && math.Abs(f*scale) < 1e15; places++ {
		if whole := math.RoundToEven(f * scale); whole/scale == f {
			return record.FromParts(int64(whole), -places), true
		}
		scale *= 10
	}
	return record.Number{}, false
}
