package record

import (
	"cmp"
	"math/bits"

	"github.com/cockroachdb/apd/v3"
)

// A Rounding says which way a number between two others goes.
type Rounding string

// The ways to round. Up and Down are away from and towards zero.
const (
	HalfEven Rounding = "half_even"
	HalfUp   Rounding = "half_up"
	HalfDown Rounding = "half_down"
	Up       Rounding = "up"
	Down     Rounding = "down"
	Ceiling  Rounding = "ceiling"
	Floor    Rounding = "floor"
)

// Roundings lists the ways to round.
var Roundings = []Rounding{HalfEven, HalfUp, HalfDown, Up, Down, Ceiling, Floor}

// goesAway decides an inexact result; half has the sign of the dropped part less one half.
func (mode Rounding) goesAway(half int64, odd, negative bool) bool {
	switch mode {
	case HalfEven:
		return half > 0 || half == 0 && odd
	case HalfUp:
		return half >= 0
	case HalfDown:
		return half > 0
	case Ceiling:
		return !negative
	case Floor:
		return negative
	default:
		return mode == Up
	}
}

// Round returns n with at most places decimals. places is within ±MaxDigits.
func (n Number) Round(places int32, mode Rounding) Number {
	if n.big == nil && n.exp >= -places {
		return n
	}
	if dropping := -places - n.exp; n.big == nil && dropping <= 18 {
		return Scaled(mode.divide(n.coef, int64(powersOfTen[dropping])), -places)
	}
	if rounded, fits := n.roundWide(places, mode); fits {
		return rounded
	}
	unit := Scaled(1, -places)
	dropped := n.Rem(unit)
	kept := n.Sub(dropped)
	if dropped.Sign() == 0 {
		return n
	}
	half := int64(dropped.Abs().Cmp(Scaled(5, -places-1)))
	odd := half == 0 && kept.Rem(Scaled(2, -places)).Sign() != 0
	if mode.goesAway(half, odd, n.Sign() < 0) {
		kept = kept.Add(Scaled(int64(n.Sign()), -places))
	}
	if kept.big == nil {
		return kept
	}
	reduced, _ := new(apd.Decimal).Reduce(kept.big)
	return fromBig(reduced)
}

// trustedDigits is how many of a quotient's digits are still right after it has been multiplied and added to others.
const trustedDigits = QuotientDigits - 6

// RoundApproximate is Round for a number that was computed from quotients. It first settles
// the digits that may be off, so that three thirds of half a cent round as half a cent does.
func (n Number) RoundApproximate(places int32, mode Rounding) Number {
	if n.big == nil {
		return n.Round(places, mode)
	}
	trustedPlaces := trustedDigits - int32(n.big.NumDigits()) - n.big.Exponent
	if trustedPlaces > places && trustedPlaces <= MaxDigits {
		n = n.Round(trustedPlaces, HalfEven)
	}
	return n.Round(places, mode)
}

// QuoRound is Quo and then Round, for numbers that are short enough to need no digits in between.
func (n Number) QuoRound(m Number, places int32, mode Rounding) (rounded Number, fits bool) {
	dividend, divisor, shift := n.coef, m.coef, n.exp-m.exp+places
	fits = true
	switch {
	case shift > 0:
		dividend, fits = scaleUp(dividend, shift)
	case shift < 0:
		divisor, fits = scaleUp(divisor, -shift)
	}
	if !fits || n.big != nil || m.big != nil || divisor == 0 {
		return n, false
	}
	return Scaled(mode.divide(dividend, divisor), -places), true
}

// divide gives a whole quotient. Which way one goes cannot be predicted, so it has no branch on that.
func (mode Rounding) divide(dividend, divisor int64) int64 {
	sign, unit := (dividend^divisor)>>63, magnitude(divisor)
	kept, dropped := magnitude(dividend)/unit, magnitude(dividend)%unit
	var step uint64
	if mode.goesAway(int64(dropped)-int64(unit-dropped), kept&1 == 1, sign < 0) {
		step = 1
	}
	return (int64(kept+min(step, dropped)) ^ sign) - sign
}

// roundWide rounds a number of up to 38 digits, such as a quotient.
func (n Number) roundWide(places int32, mode Rounding) (rounded Number, fits bool) {
	if n.big == nil {
		return n, false
	}
	kept, fits := coefficientOf(n.big)
	dropping := -places - n.big.Exponent
	if !fits || dropping <= 0 {
		return n, false
	}
	// The digits go from the lowest up, so the last step has those that decide.
	var dropped, unit uint64
	inexactBelow := false
	for ; dropping > 0; dropping -= 18 {
		inexactBelow, unit = inexactBelow || dropped != 0, powersOfTen[min(dropping, 18)]
		high := kept.hi / unit
		kept.lo, dropped = bits.Div64(kept.hi%unit, kept.lo, unit)
		kept.hi = high
	}
	half := int64(cmp.Compare(2*dropped, unit))
	if half == 0 && inexactBelow {
		half = 1
	}
	if (dropped != 0 || inexactBelow) && mode.goesAway(half, kept.lo&1 == 1, n.big.Negative) {
		kept, _ = kept.plus(uint128{lo: 1})
	}
	return kept.number(-places, n.big.Negative), true
}
