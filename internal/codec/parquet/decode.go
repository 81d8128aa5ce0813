package parquet

import (
	"math"
	"slices"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/weir-stream/weir/internal/record"
)

// A decoder gives a vector the values that a speller would, without spelling them.
// It reports false, and leaves the vector empty, if any of them has no such form.
type decoder func(v *vector, data encoding.Values) bool

// decoderOf returns nil for the rarer types.
func decoderOf(t parquet.Type) decoder {
	isInteger := t.Kind() == parquet.Int32 || t.Kind() == parquet.Int64
	switch logical := logicalType(t).(type) {
	case *meta.StringType, *meta.EnumType:
		return decodeText
	case *meta.DecimalType:
		if isInteger && logical.Scale >= 0 && logical.Scale <= int64Digits {
			return scaledDecoder(logical.Scale)
		}
	case *meta.TimestampType:
		return timeDecoder(1e9/perSecond(logical.Unit), logical.IsAdjustedToUTC)
	case *meta.IntType:
		if logical.IsSigned {
			return scaledDecoder(0)
		}
	case nil:
		if isInteger {
			return scaledDecoder(0)
		}
		if t.Kind() == parquet.Double {
			return decodeDoubles
		}
	}
	return nil
}

// longestNumber is about the length of a number or a time.
const longestNumber = 24

func scaledDecoder(scale int32) decoder {
	return func(v *vector, data encoding.Values) bool {
		var numbers []int64
		if data.Kind() == encoding.Int64 {
			numbers = resized(&v.numbers, len(data.Int64()))
			copy(numbers, data.Int64())
		} else {
			numbers = resized(&v.numbers, len(data.Int32()))
			for i, n := range data.Int32() {
				numbers[i] = int64(n)
			}
		}
		if slices.Contains(numbers, math.MinInt64) {
			return false
		}
		v.Column, v.longest = record.Column{Numbers: numbers, Exponent: -scale, Padded: scale > 0}, longestNumber
		return true
	}
}

// decodeDoubles takes those that are short decimals, as measurements and prices are. Of the
// decimals with up to 15 digits only one gives a double, so it is that double's shortest spelling.
func decodeDoubles(v *vector, data encoding.Values) bool {
	const places, unit, limit = 6, 1e6, 1e15
	numbers := resized(&v.numbers, len(data.Double()))
	for i, f := range data.Double() {
		units := math.RoundToEven(f * unit)
		isNegativeZero := f == 0 && math.Signbit(f)
		if units/unit != f || math.Abs(units) >= limit || isNegativeZero {
			return false
		}
		numbers[i] = int64(units)
	}
	v.Column, v.longest = record.Column{Numbers: numbers, Exponent: -places}, longestNumber
	return true
}

func timeDecoder(nanos int64, isUTC bool) decoder {
	// Far dates have no Time, and are left to the speller.
	limit := int64(9e18) / nanos
	return func(v *vector, data encoding.Values) bool {
		times := resized(&v.numbers, len(data.Int64()))
		for i, n := range data.Int64() {
			if n < -limit || n > limit {
				return false
			}
			times[i] = n * nanos
		}
		v.longest = longestNumber
		if isUTC {
			v.Column = record.Column{Numbers: times, Times: true}
			return true
		}
		v.Values = resized(&v.values, len(times))
		v.text = slices.Grow(v.text, len(times)*len(wallClock+"Z"))
		for i, t := range times {
			start := len(v.text)
			v.text = record.Time(t).Value().AppendBytes(v.text)
			v.Values[i] = record.Spelled(v.text[start:len(v.text)-len("Z")], record.FormPlain)
		}
		return true
	}
}

func decodeText(v *vector, data encoding.Values) bool {
	if data.Kind() != encoding.ByteArray {
		return false
	}
	text, offsets := data.ByteArray()
	if len(offsets) == 0 {
		return false
	}
	all := text[offsets[0]:offsets[len(offsets)-1]]
	arePlain := record.IsPlain(all)
	v.Values, v.isOdd = resized(&v.values, len(offsets)-1), !utf8.Valid(all)
	for i := range v.Values {
		value := text[offsets[i]:offsets[i+1]]
		v.longest = max(v.longest, len(value))
		if len(value) > 0 && !utf8.RuneStart(value[0]) {
			v.isOdd = true
		}
		if arePlain || record.IsPlain(value) {
			v.Values[i] = record.Spelled(value, record.FormPlain)
		} else {
			v.Values[i] = record.TextBytes(value)
		}
	}
	return true
}
