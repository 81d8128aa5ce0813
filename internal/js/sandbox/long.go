package sandbox

import (
	"strings"
	"unsafe"

	"github.com/dop251/goja"

	"github.com/weir-stream/weir/internal/js/value"
)

// goja has no room for the digits of a long number. It does keep each number in a
// box, which it shares when it moves the number and never when it computes one, so
// the box's address tells a long number from any other of the same value.

// A boxed is the layout of a goja.Value that holds a number.
type boxed struct {
	methods unsafe.Pointer
	box     *uint64
}

func boxOf(v *goja.Value) **uint64 { return &(*boxed)(unsafe.Pointer(v)).box }

// nativeLong returns a number whose digits are known until the call ends.
func (s *Sandbox) nativeLong(long value.Value) goja.Value {
	v := value.Primitive(long.Float())
	box := boxOf(&v)
	*box = new(**box)
	if s.longs == nil {
		s.longs = map[*uint64]string{}
	}
	s.longs[*box] = strings.Clone(long.Digits())
	return v
}

func (s *Sandbox) fromNumber(v goja.Value) value.Value {
	if len(s.longs) > 0 {
		if digits, ok := s.longs[*boxOf(&v)]; ok {
			return value.Long(v.ToFloat(), digits)
		}
	}
	return value.Number(v.ToFloat())
}
