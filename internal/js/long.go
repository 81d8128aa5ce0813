package js

import (
	"unsafe"

	"github.com/dop251/goja"
)

// A long number is one with more digits than a float holds. To a script it is the
// nearest float, but for as long as it is only moved about, Weir knows its digits.
//
// goja has no room for them. It does keep each number in a box, which it shares
// when it moves the number and never when it computes one, so the box's address
// tells a long number from any other of the same value.

// A LongNumber is such a number as it was spelled.
type LongNumber string

// A boxed is the layout of a goja.Value that holds a number.
type boxed struct {
	methods unsafe.Pointer
	box     *uint64
}

func boxOf(v *goja.Value) **uint64 { return &(*boxed)(unsafe.Pointer(v)).box }

// NewLong returns a long number, whose digits are known until the call ends.
func (rt *Runtime) NewLong(digits LongNumber) goja.Value {
	v := Primitive(parseFloat(string(digits)))
	box := boxOf(&v)
	*box = new(**box)
	if rt.longs == nil {
		rt.longs = map[*uint64]LongNumber{}
	}
	rt.longs[*box] = digits
	return v
}

// Long returns a long number's digits, and "" for any other value.
func (rt *Runtime) Long(v goja.Value) LongNumber {
	if rt == nil || len(rt.longs) == 0 || !goja.IsNumber(v) {
		return ""
	}
	return rt.longs[*boxOf(&v)]
}
