package record

import (
	"cmp"
	"math"
	"math/bits"

	"github.com/cockroachdb/apd/v3"
)

// QuotientDigits is how many significant digits a division keeps.
const QuotientDigits = 34

// Operands have at most a few times MaxDigits digits, far inside apd's exponent
// range, so its operations cannot fail and their errors are dropped.
var (
	exact    = &apd.BaseContext
	quotient = contextOf(QuotientDigits, apd.RoundHalfEven)
	wide     = contextOf(8*MaxDigits, apd.RoundHalfEven)
)

func contextOf(precision uint32, rounding apd.Rounder) *apd.Context {
	c := apd.BaseContext.WithPrecision(precision)
	c.Rounding = rounding
	return c
}

func magnitude(n int64) uint64 {
	if n < 0 {
		return uint64(-n)
	}
	return uint64(n)
}

func multiply(a, b int64) (int64, bool) {
	hi, lo := bits.Mul64(magnitude(a), magnitude(b))
	return a * b, hi == 0 && lo <= math.MaxInt64
}

func scaleUp(coef int64, places int32) (int64, bool) {
	if places > 18 {
		return 0, coef == 0
	}
	return multiply(coef, int64(powersOfTen[places]))
}

// align brings two small numbers to one exponent, if they fit.
func align(n, m Number) (a, b int64, exp int32, ok bool) {
	switch {
	case n.big != nil || m.big != nil:
		return 0, 0, 0, false
	case n.exp == m.exp:
		return n.coef, m.coef, n.exp, true
	case n.exp > m.exp:
		a, ok = scaleUp(n.coef, n.exp-m.exp)
		return a, m.coef, m.exp, ok
	default:
		b, ok = scaleUp(m.coef, m.exp-n.exp)
		return n.coef, b, n.exp, ok
	}
}

func viaBig(op func(d, x, y *apd.Decimal) (apd.Condition, error), n, m Number) Number {
	var result, x, y apd.Decimal
	_, _ = op(&result, n.decimal(&x), m.decimal(&y))
	return fromBig(&result)
}

// Add returns n + m, exactly.
func (n Number) Add(m Number) Number {
	if a, b, exp, ok := align(n, m); ok {
		if sum := a + b; (sum^a)&(sum^b) >= 0 && sum != math.MinInt64 {
			return Number{coef: sum, exp: exp}
		}
	}
	return viaBig(exact.Add, n, m)
}

// Sub returns n - m, exactly.
func (n Number) Sub(m Number) Number { return n.Add(m.Neg()) }

// Neg returns -n.
func (n Number) Neg() Number {
	if n.big != nil {
		return Number{big: new(apd.Decimal).Neg(n.big)}
	}
	return Number{coef: -n.coef, exp: n.exp}
}

// Abs returns n without its sign.
func (n Number) Abs() Number {
	if n.Sign() < 0 {
		return n.Neg()
	}
	return n
}

// Mul returns n × m, exactly.
func (n Number) Mul(m Number) Number {
	if n.big == nil && m.big == nil {
		if product, ok := multiply(n.coef, m.coef); ok {
			return Scaled(product, n.exp+m.exp)
		}
	}
	return n.mulWide(m)
}

func (n Number) mulWide(m Number) Number {
	if n.big == nil {
		n, m = m, n
	}
	if size, exp, negative, fits := n.wide(); fits && m.big == nil {
		if product, fits := size.times(magnitude(m.coef)); fits {
			return product.number(exp+m.exp, negative != (m.coef < 0))
		}
	}
	return viaBig(exact.Mul, n, m)
}

// wide returns the parts of a number whose coefficient fits 127 bits.
func (n Number) wide() (size uint128, exp int32, negative, fits bool) {
	if n.big == nil {
		return uint128{lo: magnitude(n.coef)}, n.exp, n.coef < 0, true
	}
	size, fits = coefficientOf(n.big)
	return size, n.big.Exponent, n.big.Negative, fits
}

// Quo returns n ÷ m to QuotientDigits digits, half to even. m must not be zero.
func (n Number) Quo(m Number) Number {
	if n.big != nil || m.big != nil {
		return viaBig(quotient.Quo, n, m)
	}
	if places := digitCount(magnitude(m.coef)) - 1; m.coef > 0 && uint64(m.coef) == powersOfTen[places] {
		return Scaled(n.coef, n.exp-m.exp-int32(places))
	}
	// Long division, as many digits at a time as a word holds.
	divisor := magnitude(m.coef)
	q, rest := uint128{lo: magnitude(n.coef) / divisor}, magnitude(n.coef)%divisor
	exp, digits := n.exp-m.exp, digitCount(q.lo)
	for rest != 0 && digits < QuotientDigits {
		step := min(QuotientDigits-digits, 17)
		if digits < 9 {
			step = 9 // a short quotient that comes out even then stays small
		}
		hi, lo := bits.Mul64(rest, powersOfTen[step])
		var next uint64
		next, rest = bits.Div64(hi, lo, divisor)
		q, _ = q.times(powersOfTen[step])
		q, _ = q.plus(uint128{lo: next})
		exp -= int32(step)
		if digits == 0 {
			step = digitCount(next)
		}
		digits += step
	}
	// An even quotient that the last step padded with zeros may fit a word without them.
	for rest == 0 && (q.hi != 0 || q.lo > math.MaxInt64) {
		high := q.hi / 10
		low, digit := bits.Div64(q.hi%10, q.lo, 10)
		if digit != 0 {
			break
		}
		q = uint128{high, low}
		exp++
	}
	if twice := 2 * rest; twice > divisor || twice == divisor && q.lo&1 == 1 {
		q, _ = q.plus(uint128{lo: 1})
	}
	return q.number(exp, n.coef < 0 != (m.coef < 0))
}

func digitCount(n uint64) int {
	count := bits.Len64(n) * 1233 >> 12 // log10(2) is 1233/4096
	if n >= powersOfTen[count] {
		count++
	}
	return count
}

// Rem returns the remainder of n ÷ m, with the sign of n. m must not be zero.
func (n Number) Rem(m Number) Number {
	if a, b, exp, ok := align(n, m); ok {
		return Number{coef: a % b, exp: exp}
	}
	return viaBig(wide.Rem, n, m)
}

// Sign returns -1, 0 or 1.
func (n Number) Sign() int {
	if n.big != nil {
		return n.big.Sign()
	}
	return cmp.Compare(n.coef, 0)
}

// Cmp returns -1, 0 or 1 as n is below, equal to or above m.
func (n Number) Cmp(m Number) int {
	a, b, ok := n.coef, m.coef, n.exp == m.exp && n.big == nil && m.big == nil
	if !ok {
		a, b, _, ok = align(n, m)
	}
	if ok {
		return oneIf(a > b) - oneIf(a < b)
	}
	return n.cmpBig(m)
}

// oneIf lets a comparison be made with no branch, which could only be guessed at.
func oneIf(isTrue bool) int {
	if isTrue {
		return 1
	}
	return 0
}

func (n Number) cmpBig(m Number) int {
	var x, y apd.Decimal
	return n.decimal(&x).Cmp(m.decimal(&y))
}

// Sqrt returns the square root to 15 digits, the most for which a root that is
// a short decimal always comes out exactly. n must not be negative.
func (n Number) Sqrt() Number {
	const digits = 15
	if n.Sign() == 0 {
		return Number{}
	}
	f := n.roughly()
	if f >= 1e-14 && f < 1e22 {
		// Powers of ten this small are exact, so scaling costs only one more rounding.
		root := math.Sqrt(f)
		places := digits + 7 - digitCount(uint64(root*1e7))
		return Scaled(int64(math.Round(root*math.Pow10(places))), int32(-places))
	}
	if f > 1e-300 && f < 1e300 {
		root, _ := FloatDigits(math.Sqrt(f), digits)
		return root
	}
	var root, x apd.Decimal
	_, _ = contextOf(digits, apd.RoundHalfEven).Sqrt(&root, n.decimal(&x))
	return fromBig(&root)
}

// roughly is Float64 give or take a few units in the last place.
func (n Number) roughly() float64 {
	if n.big != nil && n.big.Exponent < 0 && n.big.Exponent > -200 {
		if c, fits := coefficientOf(n.big); fits {
			return (float64(c.hi)*(1<<64) + float64(c.lo)) / math.Pow10(int(-n.big.Exponent))
		}
	}
	return n.Float64()
}

// IsShort reports whether n's digits fit a word.
func (n Number) IsShort() bool { return n.big == nil }

// Exponent returns a power of ten of which n is a whole multiple.
func (n Number) Exponent() int32 {
	if n.big != nil {
		return n.big.Exponent
	}
	return n.exp
}

// InUnits returns n as a count of 10^exp, if that fits. exp is at most n's Exponent.
func (n Number) InUnits(exp int32) (int64, bool) {
	if n.big != nil || n.exp == exp {
		return n.coef, n.big == nil
	}
	return scaleUp(n.coef, n.exp-exp)
}
