package library

import (
	"math"

	"github.com/weir-stream/weir/internal/js/value"
)

func newMath() value.Value {
	functions := value.Methods{
		"max": greatest, "min": least,
		"pow": func(h *value.Heap, _ value.Value, args value.Args) value.Value {
			return Power(h, args.At(0), args.At(1))
		},
		"atan2": func(h *value.Heap, _ value.Value, args value.Args) value.Value {
			return value.Number(math.Atan2(h.Float(args.At(0)), h.Float(args.At(1))))
		},
		"imul": func(h *value.Heap, _ value.Value, args value.Args) value.Value {
			return value.Number(float64(Int32(h.Float(args.At(0))) * Int32(h.Float(args.At(1)))))
		},
		"random": func(h *value.Heap, _ value.Value, _ value.Args) value.Value { return value.Number(h.Random()) },
	}
	addBorrowed(functions, "Math", "hypot clz32 fround")
	for name, f := range map[string]func(float64) float64{
		"abs": math.Abs, "ceil": math.Ceil, "floor": math.Floor, "trunc": math.Trunc, "round": round, "sign": sign,
		"sqrt": math.Sqrt, "cbrt": math.Cbrt, "exp": math.Exp, "expm1": math.Expm1, "log": math.Log, "log1p": math.Log1p, "log2": math.Log2, "log10": math.Log10,
		"sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "asin": math.Asin, "acos": math.Acos, "atan": math.Atan,
		"sinh": math.Sinh, "cosh": math.Cosh, "tanh": math.Tanh,
	} {
		functions[name] = func(h *value.Heap, _ value.Value, args value.Args) value.Value {
			return value.Number(f(h.Float(args.At(0))))
		}
	}
	members := functions.Members()
	for name, f := range map[string]float64{
		"PI": math.Pi, "E": math.E, "LN2": math.Ln2, "LN10": math.Ln10, "LOG2E": math.Log2E, "LOG10E": math.Log10E, "SQRT2": math.Sqrt2, "SQRT1_2": math.Sqrt2 / 2,
	} {
		members[name] = value.Number(f)
	}
	return (&value.Builtin{Members: members}).Value()
}

func greatest(h *value.Heap, _ value.Value, args value.Args) value.Value {
	result := math.Inf(-1)
	for i := range args {
		result = max(result, h.Float(args[i]))
	}
	return value.Number(result)
}

func least(h *value.Heap, _ value.Value, args value.Args) value.Value {
	result := math.Inf(1)
	for i := range args {
		result = min(result, h.Float(args[i]))
	}
	return value.Number(result)
}

// round sends a tie upwards.
func round(f float64) float64 {
	whole := math.Floor(f)
	if f-whole >= 0.5 {
		whole++
	}
	return math.Copysign(whole, f)
}

func sign(f float64) float64 {
	if f == 0 || math.IsNaN(f) {
		return f
	}
	return math.Copysign(1, f)
}

// Int32 converts a number as the bitwise operators do.
func Int32(f float64) int32 {
	if -1<<63 < f && f < 1<<63 {
		return int32(int64(f))
	}
	return wrapped(f)
}

func wrapped(f float64) int32 {
	if !isFinite(f) {
		return 0
	}
	return int32(int64(math.Mod(f, 1<<32)))
}

// Power is Math.pow for numbers. goja has its own ways with 0, 1 and integers too large for a float.
func Power(h *value.Heap, base, exponent value.Value) value.Value {
	if base.IsNumber() && exponent.IsNumber() {
		x, y := base.Float(), exponent.Float()
		if square := x * x; y == 2 && 1e-100 < square && square <= value.MaxExact {
			return value.Number(square)
		}
		if power := math.Pow(x, y); math.Abs(power) <= value.MaxExact && isFinite(y) && (x != 0 || !math.Signbit(x)) {
			return value.Number(power)
		}
	}
	return h.Borrow("Math.pow", value.Undefined(), base, exponent)
}
