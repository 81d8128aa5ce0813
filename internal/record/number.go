package record

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"unsafe"

	"github.com/cockroachdb/apd/v3"
)

// MaxDigits is the longest that a number may be, written out in full.
const MaxDigits = 1000

// A Number is an exact decimal. The zero Number is 0.
type Number struct {
	// The value is coef × 10^exp unless big is set. coef is never math.MinInt64,
	// exp is within ±smallExp, and big is never changed.
	coef int64
	exp  int32
	big  *apd.Decimal
}

const smallExp = 400

var (
	errNotNumber = errors.New("is not a number")
	errTooLong   = fmt.Errorf("has over %d digits", MaxDigits)
)

var powersOfTen = func() (powers [20]uint64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = powers[i-1] * 10
	}
	return powers
}()

// Int returns n as a Number.
func Int(n int64) Number {
	if n == math.MinInt64 {
		return leastInt
	}
	return Number{coef: n}
}

var leastInt = bigScaled(math.MinInt64, 0)

// Scaled returns coef × 10^exp.
func Scaled(coef int64, exp int32) Number {
	if coef == math.MinInt64 || uint32(exp+smallExp) > 2*smallExp {
		return bigScaled(coef, exp)
	}
	return Number{coef: coef, exp: exp}
}

// Parts returns the coefficient and the exponent of a number, if it is short.
func (n Number) Parts() (coef int64, exp int32, short bool) { return n.coef, n.exp, n.big == nil }

// FromParts reverses Parts.
func FromParts(coef int64, exp int32) Number { return Number{coef: coef, exp: exp} }

//go:noinline
func bigScaled(coef int64, exp int32) Number { return Number{big: apd.New(coef, exp)} }

// Float returns the shortest decimal that reads back as f, or false for NaN and infinities.
func Float(f float64) (Number, bool) { return FloatDigits(f, 0) }

// FloatDigits is Float rounded to a number of significant digits.
func FloatDigits(f float64, digits int) (Number, bool) {
	var buf [32]byte
	n, err := ParseNumber(strconv.AppendFloat(buf[:0], f, 'e', digits-1, 64))
	return n, err == nil
}

// ParseNumber reads a decimal with an optional sign, point and exponent. Its
// errors read as the rest of a sentence about the text.
func ParseNumber(text []byte) (Number, error) {
	if n, ok := parseShort(text); ok {
		return n, nil
	}
	mantissa, exp := text, 0
	for i, c := range text {
		if c|0x20 == 'e' {
			e, err := strconv.ParseInt(string(text[i+1:]), 10, 16)
			if err != nil && !errors.Is(err, strconv.ErrRange) {
				return Number{}, errNotNumber
			}
			mantissa, exp = text[:i], int(e)
			break
		}
	}
	if n, ok := parseShort(mantissa); ok {
		return Scaled(n.coef, n.exp+int32(exp)).checked()
	}
	if !isDecimal(mantissa) {
		return Number{}, errNotNumber
	}
	if len(mantissa) > 2*MaxDigits {
		return Number{}, errTooLong
	}
	d, _, err := apd.NewFromString(string(mantissa))
	if err != nil {
		return Number{}, errNotNumber
	}
	d.Exponent += int32(exp)
	return fromBig(d).checked()
}

func isDecimal(text []byte) bool {
	digits, points := 0, 0
	for i, c := range text {
		switch {
		case c-'0' < 10:
			digits++
		case c == '.':
			points++
		case i > 0 || c != '+' && c != '-':
			return false
		}
	}
	return digits > 0 && points <= 1
}

func (n Number) checked() (Number, error) {
	if n.big == nil {
		return n, nil
	}
	var d apd.Decimal
	d.Reduce(n.big)
	if max(d.NumDigits()+int64(d.Exponent), 0)+max(-int64(d.Exponent), 0) > MaxDigits {
		return Number{}, errTooLong
	}
	return fromBig(&d), nil
}

// Limited returns n, or a bad_value fault if it has over MaxDigits digits.
func (n Number) Limited() (Number, error) {
	if n.big == nil || n.big.Coeff.BitLen() < MaxDigits && n.big.Exponent >= -smallExp && n.big.Exponent <= smallExp {
		return n, nil
	}
	n, err := n.checked()
	if err != nil {
		return n, Faultf(BadValue, "the result %v", err)
	}
	return n, nil
}

func fromBig(d *apd.Decimal) Number {
	if !d.Coeff.IsInt64() {
		return Number{big: d}
	}
	if d.Negative {
		return Scaled(-d.Coeff.Int64(), d.Exponent)
	}
	return Scaled(d.Coeff.Int64(), d.Exponent)
}

// decimal returns n as a read-only apd.Decimal, which may be scratch.
func (n Number) decimal(scratch *apd.Decimal) *apd.Decimal {
	if n.big != nil {
		return n.big
	}
	return scratch.SetFinite(n.coef, n.exp)
}

// Value returns n as a value.
func (n Number) Value() Value {
	if n.big != nil {
		return Value{data: (*byte)(unsafe.Pointer(n.big)), form: formBig}
	}
	return Value{size: n.coef, exp: n.exp, form: formDecimal}
}

// IsSurelyWithin is a quick test of whether n is from the first bound to the second. It may be false although n is.
func (n Number) IsSurelyWithin(bounds *[2]Number) bool {
	low, high := &bounds[0], &bounds[1]
	return n.exp == low.exp && n.exp == high.exp && n.big == nil && low.big == nil && high.big == nil && low.coef <= n.coef && n.coef <= high.coef
}

// IsComputed reports whether v came from Number.Value and is short.
func (v Value) IsComputed() bool { return v.form == formDecimal }

// ComputedNumber returns the number of a value that IsComputed.
func (v Value) ComputedNumber() Number { return Number{coef: v.size, exp: v.exp} }

// Computed returns two values as numbers, if both came from Number.Value and are short.
func Computed(a, b Value) (x, y Number, ok bool) {
	return a.ComputedNumber(), b.ComputedNumber(), a.IsComputed() && b.IsComputed()
}

// Append appends n in full: no exponent, and no zeros at the end of a fraction.
func (n Number) Append(dst []byte) []byte {
	if n.big != nil || n.exp < -8 || n.exp > 0 {
		return n.appendLong(dst)
	}
	if n.coef < 0 {
		dst = append(dst, '-')
	}
	if n.exp == 0 {
		return appendUint(dst, magnitude(n.coef))
	}
	return appendFixed(dst, magnitude(n.coef), int(-n.exp))
}

func (n Number) appendLong(dst []byte) []byte {
	switch n.Sign() {
	case 0:
		return append(dst, '0')
	case -1:
		dst = append(dst, '-')
	}
	var buf [48]byte
	var digits []byte
	exp := int(n.exp)
	if n.big != nil {
		digits, exp = appendCoefficient(buf[:0], n.big), int(n.big.Exponent)
	} else {
		digits = appendUint(buf[:0], magnitude(n.coef))
	}
	for exp < 0 && digits[len(digits)-1] == '0' {
		digits, exp = digits[:len(digits)-1], exp+1
	}
	switch whole := len(digits) + exp; {
	case exp >= 0:
		return appendZeros(append(dst, digits...), exp)
	case whole > 0:
		return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...)
	default:
		return append(appendZeros(append(dst, "0."...), -whole), digits...)
	}
}

// coefficientOf returns a coefficient that fits 127 bits, as quotients and sums do.
func coefficientOf(d *apd.Decimal) (uint128, bool) {
	if d.Coeff.BitLen() > 127 {
		return uint128{}, false
	}
	var c uint128
	for _, word := range slices.Backward(d.Coeff.Bits()) {
		c = uint128{c.hi<<(bits.UintSize-1)<<1 | c.lo>>(64-bits.UintSize), c.lo<<(bits.UintSize-1)<<1 | uint64(word)}
	}
	return c, true
}

func appendCoefficient(dst []byte, d *apd.Decimal) []byte {
	const lowDigits = 19
	c, fits := coefficientOf(d)
	if !fits || c.hi == 0 {
		return d.Coeff.Append(dst, 10)
	}
	high, low := bits.Div64(c.hi, c.lo, powersOfTen[lowDigits])
	dst = appendZeros(appendUint(dst, high), lowDigits-max(digitCount(low), 1))
	return appendUint(dst, low)
}

func appendZeros(dst []byte, count int) []byte {
	for range count {
		dst = append(dst, '0')
	}
	return dst
}

func (n Number) String() string { return string(n.Append(nil)) }

// Float64 returns the nearest float64, which is infinite if n is out of its range.
func (n Number) Float64() float64 {
	if n.exp == 0 && n.big == nil {
		return float64(n.coef)
	}
	return n.scaledFloat()
}

func (n Number) scaledFloat() float64 {
	// Both operands are exact here, so the one operation rounds correctly.
	if n.big == nil && magnitude(n.coef) < 1<<53 && n.exp <= 0 && int(-n.exp) < len(powersOfTen) {
		return float64(n.coef) / float64(powersOfTen[-n.exp])
	}
	var buf [64]byte
	f, _ := strconv.ParseFloat(string(n.Append(buf[:0])), 64)
	return f
}

// Int64 returns n if it is a whole number that fits.
func (n Number) Int64() (int64, bool) {
	switch {
	case n.big != nil || n.exp < -18:
		i, err := n.decimal(new(apd.Decimal)).Int64()
		return i, err == nil
	case n.exp >= 0:
		return scaleUp(n.coef, n.exp)
	default:
		unit := int64(powersOfTen[-n.exp])
		return n.coef / unit, n.coef%unit == 0
	}
}
