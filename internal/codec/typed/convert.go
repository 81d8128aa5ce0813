package typed

import (
	"bytes"
	"encoding/base64"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/weir-stream/weir/internal/record"
)

// These take a value for a type as a step would: "007" is a number, and a number is text.
// Only a float is rounded.

// Misfit is the fault of a value that a type cannot hold.
func Misfit(v record.Value, wanted string) *record.Fault {
	return record.Faultf(record.BadValue, "%s is not %s, as the schema asks", v.Excerpt(), wanted)
}

// Within says in which field a fault arose. It passes nil on.
func Within(name string, fault *record.Fault) *record.Fault {
	if fault == nil {
		return nil
	}
	const longest = 400 // a deep record's path would grow with every level
	if len(fault.Detail) > longest {
		return fault
	}
	return record.Faultf(fault.Reason, "%s: %s", name, fault.Detail)
}

// ToNumber returns an exact number.
func ToNumber(v record.Value) (record.Number, *record.Fault) {
	n, present, _ := v.Number()
	if !present {
		return n, Misfit(v, "a number")
	}
	return n, nil
}

// ToInt returns a whole number that fits some bits.
func ToInt(v record.Value, bits int) (int64, *record.Fault) {
	n, present, _ := v.Number()
	whole, fits := n.Int64()
	if !present || !fits || whole>>(bits-1) != whole>>63 {
		return 0, Misfit(v, "a whole number of "+strconv.Itoa(bits)+" bits")
	}
	return whole, nil
}

// ToUint is ToInt for a type with no sign.
func ToUint(v record.Value, bits int) (uint64, *record.Fault) {
	var buf [24]byte
	n, present, _ := v.Number()
	whole, err := strconv.ParseUint(string(n.Append(buf[:0])), 10, bits)
	if !present || err != nil {
		return 0, Misfit(v, "a whole number of "+strconv.Itoa(bits)+" bits with no sign")
	}
	return whole, nil
}

// ToFloat returns the nearest float of 32 or 64 bits. It also takes the text that Double gives for NaN and the infinities.
func ToFloat(v record.Value, bits int) (float64, *record.Fault) {
	n, present, _ := v.Number()
	if !present {
		f, err := strconv.ParseFloat(v.String(), bits)
		if err != nil || !math.IsNaN(f) && !math.IsInf(f, 0) {
			return 0, Misfit(v, "a number")
		}
		return f, nil
	}
	f := n.Float64()
	if math.IsInf(f, 0) || bits == 32 && math.IsInf(float64(float32(f)), 0) {
		return 0, Misfit(v, "a float of "+strconv.Itoa(bits)+" bits")
	}
	return f, nil
}

// ToBool also takes the words as text, as a CSV cell has them.
func ToBool(v record.Value) (bool, *record.Fault) {
	text := v.Bytes()
	isTrue := bytes.EqualFold(text, []byte("true"))
	if !isTrue && !bytes.EqualFold(text, []byte("false")) {
		return false, Misfit(v, "true or false")
	}
	return isTrue, nil
}

// ToText takes any value but null, a list or an object.
func ToText(v record.Value) ([]byte, *record.Fault) {
	if v.IsNil() || v.Kind() >= record.KindArray {
		return nil, Misfit(v, "text")
	}
	return v.Bytes(), nil
}

// ToBytes undoes Bytes.
func ToBytes(v record.Value) ([]byte, *record.Fault) {
	b, err := base64.StdEncoding.AppendDecode(nil, v.Bytes())
	if err != nil || v.Kind() != record.KindText {
		return nil, Misfit(v, "bytes in base64")
	}
	return b, nil
}

// ToDecimal undoes Decimal, in as few bytes as it can.
func ToDecimal(v record.Value, precision, scale int) ([]byte, *record.Fault) {
	n, fault := ToNumber(v)
	if fault != nil {
		return nil, fault
	}
	digits := n.Mul(record.Scaled(1, int32(scale))).String()
	units, isWhole := new(big.Int).SetString(digits, 10)
	switch {
	case !isWhole:
		return nil, record.Faultf(record.BadValue, "%s has more than the schema's %d decimals; round it in a `set` step", v.Excerpt(), scale)
	case len(digits)+min(units.Sign(), 0) > precision:
		return nil, record.Faultf(record.BadValue, "%s has more than the schema's %d digits before the point", v.Excerpt(), precision-scale)
	case units.Sign() >= 0:
		return units.FillBytes(make([]byte, units.BitLen()/8+1)), nil
	}
	b := units.Not(units).FillBytes(make([]byte, units.BitLen()/8+1))
	for i := range b {
		b[i] = ^b[i]
	}
	return b, nil
}

// ToTime reads a time that is spelled like the stream's, or in any way that has one meaning.
func ToTime(v record.Value, stream record.TimeFormat) (time.Time, *record.Fault) {
	// This takes the years that a record's own time cannot have, such as 9999 for "never".
	var t time.Time
	if v.Kind() == record.KindText && t.UnmarshalText(v.Bytes()) == nil {
		return t, nil
	}
	at, err := stream.Parse(v)
	if err != nil {
		stream.Layout = ""
		at, err = stream.Parse(v)
	}
	switch {
	case err != nil:
		return t, record.Faultf(record.BadValue, "%v", err)
	case at == record.EndOfTime:
		return t, Misfit(v, "a time")
	}
	return at.UTC(), nil
}
