package expr

import (
	"math"

	"github.com/expr-lang/expr/ast"

	"github.com/weir-stream/weir/internal/record"
)

var mathFunctions = []Function{
	{Usage: "sign(x)", Doc: "-1, 0 or 1.", prepare: numeric(func(n record.Number) record.Number { return record.Int(int64(n.Sign())) })},
	{Usage: "pow(x, y)", Doc: "`x` to any power, to 15 digits. `**` is exact, and takes whole powers.", prepare: inexact(math.Pow)},
	{Usage: "exp(x)", Doc: "e to the power `x`, to 15 digits, as are the logarithms and trigonometry.", prepare: inexactOfOne(math.Exp)},
	{Usage: "ln(x)", Doc: "The natural logarithm.", prepare: inexactOfOne(math.Log)},
	{Usage: "log10(x)", Doc: "The logarithm to base 10.", prepare: inexactOfOne(math.Log10)},
	{Usage: "sin(x)", Doc: "The sine of an angle in radians.", prepare: inexactOfOne(math.Sin)},
	{Usage: "cos(x)", Doc: "The cosine.", prepare: inexactOfOne(math.Cos)},
	{Usage: "tan(x)", Doc: "The tangent.", prepare: inexactOfOne(math.Tan)},
	{Usage: "asin(x)", Doc: "The inverse sine.", prepare: inexactOfOne(math.Asin)},
	{Usage: "acos(x)", Doc: "The inverse cosine.", prepare: inexactOfOne(math.Acos)},
	{Usage: "atan(x)", Doc: "The inverse tangent.", prepare: inexactOfOne(math.Atan)},
	{Usage: "atan2(y, x)", Doc: "The angle of the point (`x`, `y`).", prepare: inexact(math.Atan2)},
	{Usage: "sinh(x)", Doc: "The hyperbolic sine.", prepare: inexactOfOne(math.Sinh)},
	{Usage: "cosh(x)", Doc: "The hyperbolic cosine.", prepare: inexactOfOne(math.Cosh)},
	{Usage: "tanh(x)", Doc: "The hyperbolic tangent.", prepare: inexactOfOne(math.Tanh)},
}

// inexact computes f of the first and last arguments in floating point, and keeps the digits that are sure.
func inexact(f func(x, y float64) float64) func(*compiler, []ast.Node) (implementation, error) {
	const digits = 15
	apply := arithmetic(func(x, y record.Number) (record.Number, error) {
		result, finite := record.FloatDigits(f(x.Float64(), y.Float64()), digits)
		if !finite {
			return x, badValue("there is no finite result for %s", x)
		}
		return result, nil
	})
	return func(_ *compiler, nodes []ast.Node) (implementation, error) {
		last := len(nodes) - 1
		return func(args arguments) (record.Value, error) { return apply(args[0], args[last]) }, nil
	}
}

func inexactOfOne(f func(float64) float64) func(*compiler, []ast.Node) (implementation, error) {
	return inexact(func(x, _ float64) float64 { return f(x) })
}
