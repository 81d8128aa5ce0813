package parquet

import (
	"encoding/binary"
	"math"
	"math/big"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/record"
)

// A storedType is a column's type as Parquet has it. A value that is not null is taken as text, or by one of its functions.
type storedType struct {
	parquet.Type
	// request is set if values must first be read as the type that was asked for.
	request     *request
	isText      bool
	toInt       func(v record.Value) int64
	appendPlain func(dst []byte, v record.Value) []byte
}

func (t columnType) stored() storedType {
	switch {
	case t.Name == jsonType:
		return storedType{Type: parquet.JSON().Type(), appendPlain: appendJSON}
	case t.Name == booleanType:
		return storedType{Type: parquet.BooleanType, appendPlain: appendBoolean}
	case t.Name == timestampType:
		return storedType{Type: parquet.Timestamp(parquet.Microsecond).Type(), toInt: toTimestamp}
	case t.Name == doubleType:
		return storedType{Type: parquet.DoubleType, appendPlain: appendDouble}
	case t.Name == integerType:
		return storedType{Type: parquet.Int(64).Type(), toInt: toUnits(0)}
	case t.Name == decimalType && t.Precision <= int64Digits:
		return storedType{Type: parquet.Decimal(t.Scale, t.Precision, parquet.Int64Type).Type(), toInt: toUnits(t.Scale)}
	case t.Name == decimalType:
		return storedType{Type: parquet.Decimal(t.Scale, t.Precision, parquet.FixedLenByteArrayType(16)).Type(), appendPlain: wideUnits(t.Scale)}
	}
	return storedType{Type: parquet.String().Type(), isText: true}
}

func (t storedType) element(name string) meta.SchemaElement {
	e := meta.SchemaElement{Name: name, Type: thrift.New(*t.PhysicalType()), RepetitionType: thrift.New(meta.Optional)}
	if t.Kind() == parquet.FixedLenByteArray {
		e.TypeLength.Set(int32(t.Length()))
	}
	if logical := t.LogicalType(); logical != nil {
		e.LogicalType = *logical
	}
	// Older readers know only these.
	if converted := t.ConvertedType(); converted != nil {
		e.ConvertedType.Set(*converted)
	}
	if decimal, ok := logicalType(t.Type).(*meta.DecimalType); ok {
		e.Scale.Set(decimal.Scale)
		e.Precision.Set(decimal.Precision)
	}
	return e
}

func appendJSON(dst []byte, v record.Value) []byte {
	start := len(dst)
	dst = v.AppendJSON(append(dst, 0, 0, 0, 0))
	format.ReplaceHalfPairs(dst[start+4:])
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst
}

// appendBoolean takes a byte, which becomes a bit when the page is closed.
func appendBoolean(dst []byte, v record.Value) []byte { return record.AppendBool(dst, v.IsTrue()) }

func appendDouble(dst []byte, v record.Value) []byte {
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(numberOf(v).Float64()))
}

func toUnits(scale int) func(record.Value) int64 {
	return func(v record.Value) int64 {
		units, _ := unitsOf(numberOf(v), scale)
		return units
	}
}

func toTimestamp(v record.Value) int64 {
	if v.Kind() == record.KindNumber {
		micros, _ := numberOf(v).Int64()
		return micros
	}
	micros, _ := microsOf(v.Bytes())
	return micros
}

func numberOf(v record.Value) record.Number {
	n, _, _ := v.Number() // the survey has read it
	return n
}

func unitsOf(n record.Number, scale int) (int64, bool) {
	if n.Exponent() >= int32(-scale) {
		if units, fits := n.InUnits(int32(-scale)); fits {
			return units, true
		}
	}
	if scale > 0 {
		n = n.Mul(record.Scaled(1, int32(scale)))
	}
	return n.Int64()
}

// wideUnits writes 128 bits, big-endian, in two's complement.
func wideUnits(scale int) func([]byte, record.Value) []byte {
	return func(dst []byte, v record.Value) []byte {
		number := numberOf(v).Round(int32(scale), record.HalfEven)
		if units, fits := unitsOf(number, scale); fits {
			return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, uint64(units>>63)), uint64(units))
		}
		n, _ := new(big.Int).SetString(number.Mul(record.Scaled(1, int32(scale))).String(), 10)
		return append(dst, n.Mod(n, new(big.Int).Lsh(big.NewInt(1), 128)).FillBytes(make([]byte, 16))...)
	}
}
