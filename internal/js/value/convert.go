package value

import (
	"math"
	"strconv"

	"github.com/dop251/goja"

	"github.com/weir-stream/weir/internal/record"
)

// primitives makes goja's numbers and strings, which belong to no runtime.
// Their conversions are used for all but the usual cases, and so cannot differ.
var primitives goja.Runtime

// Primitive returns a Go bool, number, string or *big.Int as a value that any of goja's runtimes can use.
func Primitive(v any) goja.Value { return primitives.ToValue(v) }

// ToText converts a value as String does.
func (h *Heap) ToText(v Value) Value {
	switch {
	case v.IsText():
		return v
	case h.mode == Interpreted && !v.IsPrimitive():
		return Text(h.Interpreter().Native(v).String())
	case v.Kind() == KindDate:
		return h.Borrow("((millis) => String(new Date(millis)))", Undefined(), Number(h.Millis(v)))
	}
	return h.NewText(h.AppendString(h.Buffer(), v))
}

// String is ToText as a Go string, which may be borrowed.
func (h *Heap) String(v Value) string {
	if !v.IsText() {
		v = h.ToText(v)
	}
	return v.Text()
}

// AppendString appends a primitive, a Decimal or an array of them as text. Anything else bails out.
func (h *Heap) AppendString(dst []byte, v Value) []byte {
	switch kind := v.Filled().Kind(); {
	case kind == KindText:
		return append(dst, v.Text()...)
	case kind == KindDecimal:
		return v.Decimal().Append(dst)
	case kind == KindArray:
		return h.AppendJoined(dst, v.Object(), ",")
	case !v.IsPrimitive():
		h.Bail()
	}
	return appendPrimitive(dst, v)
}

// appendPrimitive spells any primitive but text.
func appendPrimitive(dst []byte, v Value) []byte {
	switch v.Kind() {
	case KindNumber:
		return AppendFloat(dst, v.Float())
	case KindNull:
		return append(dst, "null"...)
	case KindBool:
		return strconv.AppendBool(dst, v.Truthy())
	case KindBigInt:
		return v.BigInt().Append(dst, 10)
	}
	return append(dst, "undefined"...)
}

// AppendJoined is an array's join.
func (h *Heap) AppendJoined(dst []byte, array *Object, separator string) []byte {
	h.Spend(len(array.slots))
	for i, item := range array.slots {
		if i > 0 {
			dst = append(dst, separator...)
		}
		if item.Filled().Kind() == KindArray {
			h.checkFlat(item.Object())
		}
		if !item.IsNullish() {
			dst = h.AppendString(dst, item)
		}
		h.CheckText(len(dst))
	}
	return dst
}

// checkFlat leaves to goja the arrays that might be in a cycle.
func (h *Heap) checkFlat(array *Object) {
	for _, item := range array.slots {
		if item.Filled().Kind() == KindArray {
			h.Bail()
		}
	}
}

// AppendFloat appends a number as JavaScript spells it.
func AppendFloat(dst []byte, f float64) []byte {
	if n, ok := shortDecimal(f); ok {
		return n.Append(dst)
	}
	if size := math.Abs(f); 1e-6 <= size && size < 1e21 {
		return strconv.AppendFloat(dst, f, 'f', -1, 64)
	}
	return append(dst, Primitive(f).String()...)
}

// Float converts a value as the unary + does.
func (h *Heap) Float(v Value) float64 {
	if v.IsNumber() {
		return v.Float()
	}
	return h.convertToFloat(v)
}

func (h *Heap) convertToFloat(v Value) float64 {
	switch v.Kind() {
	case KindUndefined:
		return math.NaN()
	case KindNull, KindBool:
		return float64(v.bits)
	case KindText:
		if f, ok := PlainFloat(v.Text()); ok {
			return f
		}
		return Primitive(v.Text()).ToFloat()
	case KindDate, KindMoment:
		return h.Millis(v)
	case KindDuration:
		return v.Object().slots[0].Float()
	}
	if h.mode != Interpreted {
		h.Bail()
	}
	return h.Interpreter().Native(v).ToFloat()
}

// PlainFloat reads text that is spelled as a JSON number, other than -0.
func PlainFloat(text string) (float64, bool) {
	spelled := asBytes(text)
	if !record.IsNumber(spelled) {
		return 0, false
	}
	n, err := record.ParseNumber(spelled)
	return n.Float64(), err == nil && (n.Sign() != 0 || text[0] != '-')
}

// Integer converts a value to a whole number, as an index or a count is. NaN is 0.
func (h *Heap) Integer(v Value) int {
	switch f := h.Float(v); {
	case math.Abs(f) < math.MaxInt32:
		return int(f)
	case math.IsNaN(f):
		return 0
	default:
		return int(math.Copysign(math.MaxInt32, f))
	}
}
