package weir

import (
	"bytes"
	"fmt"

	"github.com/weir-stream/weir/internal/record"
)

// A Number is an exact decimal. The zero Number is 0.
type Number struct {
	_     [0]func() // == would tell 1.0 from 1
	exact record.Number
}

func numberOf(exact record.Number) Number { return Number{exact: exact} }

// Int returns n as a Number.
func Int(n int64) Number { return numberOf(record.Int(n)) }

// ParseNumber reads a decimal, such as "-0.015" or "1e6". Its error rejects the record.
func ParseNumber(text string) (Number, error) {
	n, err := record.ParseNumber([]byte(text))
	if err != nil {
		return Number{}, Reject("%s %v", record.Text(text).Excerpt(), err)
	}
	return numberOf(n), nil
}

// Add returns n + m.
func (n Number) Add(m Number) Number { return numberOf(n.exact.Add(m.exact)) }

// Sub returns n - m.
func (n Number) Sub(m Number) Number { return numberOf(n.exact.Sub(m.exact)) }

// Mul returns n × m.
func (n Number) Mul(m Number) Number { return numberOf(n.exact.Mul(m.exact)) }

// Div returns n ÷ m to 34 digits or, if m is zero, an error that rejects the record.
func (n Number) Div(m Number) (Number, error) {
	if m.exact.Sign() == 0 {
		return Number{}, Reject("division by zero")
	}
	return numberOf(n.exact.Quo(m.exact)), nil
}

// Cmp returns -1, 0 or 1 as n is below, equal to or above m.
func (n Number) Cmp(m Number) int { return n.exact.Cmp(m.exact) }

// A Rounding is a way to round.
type Rounding uint8

// The ways to round. Up is away from zero, and Down towards it.
const (
	HalfEven Rounding = iota
	HalfUp
	HalfDown
	Up
	Down
	Ceiling
	Floor
)

var roundings = [...]record.Rounding{
	HalfEven: record.HalfEven, HalfUp: record.HalfUp, HalfDown: record.HalfDown,
	Up: record.Up, Down: record.Down, Ceiling: record.Ceiling, Floor: record.Floor,
}

// Round returns n with at most places decimals.
func (n Number) Round(places int, how Rounding) Number {
	return numberOf(n.exact.Round(int32(min(max(places, -record.MaxDigits), record.MaxDigits)), roundings[how]))
}

// Int64 returns n if it is a whole number that fits.
func (n Number) Int64() (int64, bool) { return n.exact.Int64() }

// Float64 returns the nearest float64.
func (n Number) Float64() float64 { return n.exact.Float64() }

// String spells n in full, with no exponent.
func (n Number) String() string { return n.exact.String() }

// MarshalJSON writes n as a JSON number.
func (n Number) MarshalJSON() ([]byte, error) {
	if _, err := n.exact.Limited(); err != nil {
		return nil, fmt.Errorf("%w; round it", err)
	}
	return n.exact.Append(nil), nil
}

// UnmarshalJSON reads a JSON number, or one in quotes. Null changes nothing.
func (n *Number) UnmarshalJSON(text []byte) (err error) {
	if string(text) != "null" {
		*n, err = ParseNumber(string(bytes.Trim(text, `"`)))
	}
	return err
}
