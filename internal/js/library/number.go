package library

import (
	"math"
	"strconv"

	"github.com/weir-stream/weir/internal/js/value"
)

func newNumber() value.Value {
	members := value.Methods{
		"isFinite": numberTest(isFinite), "isNaN": numberTest(math.IsNaN),
		"isInteger":     numberTest(func(f float64) bool { return isFinite(f) && f == math.Trunc(f) }),
		"isSafeInteger": numberTest(func(f float64) bool { return math.Abs(f) <= value.MaxExact && f == math.Trunc(f) }),
		"parseInt":      parseInt, "parseFloat": parseFloat,
	}.Members()
	for name, f := range map[string]float64{
		"EPSILON": 0x1p-52, "MAX_SAFE_INTEGER": value.MaxExact, "MIN_SAFE_INTEGER": -value.MaxExact, "MAX_VALUE": math.MaxFloat64,
		"MIN_VALUE": math.SmallestNonzeroFloat64, "POSITIVE_INFINITY": math.Inf(1), "NEGATIVE_INFINITY": math.Inf(-1), "NaN": math.NaN(),
	} {
		members[name] = value.Number(f)
	}
	return (&value.Builtin{Members: members, Call: orBorrowed("Number", func(h *value.Heap, _ value.Value, args value.Args) value.Value {
		if len(args) == 0 || args[0].Kind() == value.KindBigInt {
			return value.Value{}
		}
		return value.Number(h.Float(args[0]))
	})}).Value()
}

func isFinite(f float64) bool { return math.Abs(f) <= math.MaxFloat64 }

func numberTest(test func(float64) bool) value.Native {
	return func(_ *value.Heap, _ value.Value, args value.Args) value.Value {
		return value.Bool(args.At(0).IsNumber() && test(args[0].Float()))
	}
}

func convertingTest(test func(float64) bool) value.Native {
	return func(h *value.Heap, _ value.Value, args value.Args) value.Value {
		return value.Bool(test(h.Float(args.At(0))))
	}
}

func parseInt(h *value.Heap, _ value.Value, args value.Args) value.Value {
	const mostDigits = 15
	text, radix := h.ToText(args.At(0)), args.At(1)
	n, digits := 0, 0
	for s := text.Text(); digits < len(s) && s[digits]-'0' < 10 && digits <= mostDigits; digits++ {
		n = 10*n + int(s[digits]-'0')
	}
	// A lone 0 may start a hexadecimal number.
	isDecimal := radix.Kind() == value.KindUndefined && (n > 0 || digits == len(text.Text())) || radix.Equals(value.Int(10))
	if !isDecimal || digits == 0 || digits > mostDigits {
		return h.Borrow("parseInt", value.Undefined(), text, radix)
	}
	return value.Int(n)
}

func parseFloat(h *value.Heap, _ value.Value, args value.Args) value.Value {
	if v := args.At(0); v.IsNumber() && v.Float() != 0 {
		return value.Number(v.Float())
	}
	text := h.ToText(args.At(0))
	if f, ok := value.PlainFloat(text.Text()); ok {
		return value.Number(f)
	}
	return h.Borrow("parseFloat", value.Undefined(), text)
}

func numberMethods() value.Methods {
	methods := value.Methods{
		"toFixed": orBorrowed("Number.prototype.toFixed", toFixed),
		"toString": orBorrowed("Number.prototype.toString", func(h *value.Heap, this value.Value, args value.Args) value.Value {
			if len(args) == 0 {
				return h.ToText(this)
			}
			n, isWhole := index(this)
			if radix, ok := index(args[0]); ok && isWhole && n <= value.MaxExact && 2 <= radix && radix <= 36 {
				return h.NewText(strconv.AppendInt(h.Buffer(), int64(n), radix))
			}
			return value.Value{}
		}),
	}
	addBorrowed(methods, "Number.prototype", "toPrecision toExponential toLocaleString")
	return methods
}

// toFixed rounds the float's exact value, with a tie going away from zero.
func toFixed(h *value.Heap, this value.Value, args value.Args) value.Value {
	const mostPlaces = 15
	places, size := h.Integer(args.At(0)), math.Abs(this.Float())
	scale := math.Pow10(places)
	scaled := float64(size * scale)
	if places < 0 || places > mostPlaces || !(scaled < 1<<52) {
		return value.Value{}
	}
	whole := uint64(scaled)
	// Only the product's rounding error can decide what looks like a tie.
	if fraction := scaled - float64(whole); fraction > 0.5 || fraction == 0.5 && math.FMA(size, scale, -scaled) >= 0 {
		whole++
	}
	text := h.Buffer()
	if this.Float() < 0 {
		text = append(text, '-')
	}
	unit := uint64(scale)
	text = strconv.AppendUint(text, whole/unit, 10)
	if point := len(text); places > 0 {
		// Adding the unit keeps the fraction's leading zeros, behind a 1 that becomes the point.
		text = strconv.AppendUint(text, unit+whole%unit, 10)
		text[point] = '.'
	}
	return h.NewText(text)
}
