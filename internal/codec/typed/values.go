// Package typed has what the formats with a schema share: the values that their types stand for,
// the way back from values to those types, and the reading of records that are known by their length.
package typed

import (
	"encoding/base64"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/weir-stream/weir/internal/record"
)

// Text returns valid UTF-8 as a value that borrows it.
func Text(text []byte) record.Value {
	if record.IsPlain(text) {
		return record.Spelled(text, record.FormPlain)
	}
	return record.TextBytes(text)
}

// Bytes returns bytes as text in base64.
func Bytes(b []byte) record.Value {
	return record.Spelled(base64.StdEncoding.AppendEncode(nil, b), record.FormPlain)
}

// Int returns a whole number.
func Int(n int64) record.Value { return record.Int(n).Value() }

// Uint returns a whole number that may be too large for Int.
func Uint(n uint64) record.Value {
	if n <= math.MaxInt64 {
		return Int(int64(n))
	}
	return record.Spelled(strconv.AppendUint(nil, n, 10), record.FormNumber)
}

// Double returns the shortest decimal that reads back as f. NaN and the infinities are text.
func Double(f float64) record.Value {
	// Most readings have few decimals.
	if units, isExact := inUnits(f, 1e2); isExact {
		return record.Scaled(units, -2).Value()
	}
	if units, isExact := inUnits(f, 1e6); isExact {
		return record.Scaled(units, -6).Value()
	}
	return spellFloat(f, 64)
}

// inUnits finds a decimal of up to 15 digits that reads back as f. No other that short does.
func inUnits(f, unitsInOne float64) (int64, bool) {
	units := math.RoundToEven(f * unitsInOne)
	return int64(units), math.Abs(units) < 1e15 && units/unitsInOne == f
}

// Float is Double for 32 bits, so that 0.1 stays 0.1.
func Float(f float32) record.Value { return spellFloat(float64(f), 32) }

func spellFloat(f float64, bits int) record.Value {
	var buf [32]byte
	switch size := math.Abs(f); {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return record.Text(strconv.FormatFloat(f, 'g', -1, bits))
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return record.Spelled(strconv.AppendFloat(nil, f, 'e', -1, bits), record.FormNumber)
	}
	n, _ := record.ParseNumber(strconv.AppendFloat(buf[:0], f, 'f', -1, bits)) // it is a short decimal
	return n.Value()
}

// A decimal within these limits is within record.MaxDigits.
const (
	MaxDecimalBytes = 200
	MaxScale        = 400
)

// Decimal returns units of 10^-scale that are written big-endian, in two's complement.
func Decimal(units []byte, scale int) record.Value {
	// Drop the bytes that only repeat the sign.
	for len(units) > 8 && units[0] == byte(int8(units[1])>>7) {
		units = units[1:]
	}
	if len(units) == 0 {
		return Int(0)
	}
	if len(units) <= 8 {
		n := int64(int8(units[0]))
		for _, b := range units[1:] {
			n = n<<8 | int64(b)
		}
		return record.Scaled(n, int32(-scale)).Value()
	}
	n := new(big.Int).SetBytes(units)
	if units[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(units))))
	}
	whole, _ := record.ParseNumber(n.Append(nil, 10)) // the caller has checked its length
	return whole.Mul(record.Scaled(1, int32(-scale))).Value()
}

// WallClock is the layout of a time that has no offset, so that the pipeline's `zone` applies.
const WallClock = "2006-01-02T15:04:05.999999999"

// Instant returns a time as text in RFC 3339 and UTC.
func Instant(t time.Time) record.Value {
	if at := record.TimeOf(t); at != record.BeginningOfTime && at != record.EndOfTime {
		return at.Value()
	}
	return SpellTime(t, time.RFC3339Nano)
}

// SpellTime returns a time in UTC as text.
func SpellTime(t time.Time, layout string) record.Value {
	return record.Spelled(t.UTC().AppendFormat(make([]byte, 0, len(layout)), layout), record.FormPlain)
}
