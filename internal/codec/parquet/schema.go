package parquet

import (
	"encoding/binary"
	"math/big"
	"reflect"

	"github.com/parquet-go/parquet-go"

	"github.com/weir-stream/weir/internal/record"
)

// A filler gives a value that is not null its Parquet form, by one of its functions.
// Bytes may be borrowed from the value, or appended to scratch.
type filler struct {
	// request is set if values must first be read as the type that was asked for.
	request *request
	toInt   func(v record.Value) int64
	toBytes func(v record.Value, scratch *[]byte) []byte
	toOther func(v record.Value, scratch *[]byte) parquet.Value
}

// fillColumn converts one column of some rows' cells.
func (c filler) fillColumn(values []parquet.Value, cells []record.Value, column int, scratch *[]byte) {
	null := parquet.NullValue().Level(0, 0, column)
	width := len(cells) / len(values)
	for i := range values {
		v := cells[i*width+column]
		if c.request != nil && !v.IsNil() {
			v, _ = c.request.read(v)
		}
		switch {
		case v.IsNil():
			values[i] = null
		case c.toInt != nil:
			values[i] = parquet.Int64Value(c.toInt(v)).Level(0, 1, column)
		case c.toBytes != nil:
			values[i] = parquet.ByteArrayValue(c.toBytes(v, scratch)).Level(0, 1, column)
		default:
			values[i] = c.toOther(v, scratch).Level(0, 1, column)
		}
	}
}

// leaf returns the type as Parquet has it, and the way to give it values that fit.
func (t columnType) leaf() (parquet.Node, filler) {
	switch {
	case t.Name == jsonType:
		return parquet.JSON(), filler{toBytes: toJSON}
	case t.Name == booleanType:
		return parquet.Leaf(parquet.BooleanType), filler{toOther: toBoolean}
	case t.Name == timestampType:
		return parquet.Timestamp(parquet.Microsecond), filler{toInt: toTimestamp}
	case t.Name == doubleType:
		return parquet.Leaf(parquet.DoubleType), filler{toOther: toDouble}
	case t.Name == integerType:
		return parquet.Int(64), toUnits(0)
	case t.Name == decimalType && t.Precision <= int64Digits:
		return parquet.Decimal(t.Scale, t.Precision, parquet.Int64Type), toUnits(t.Scale)
	case t.Name == decimalType:
		return parquet.Decimal(t.Scale, t.Precision, parquet.FixedLenByteArrayType(16)), toWideUnits(t.Scale)
	}
	return parquet.Encoded(parquet.String(), &parquet.RLEDictionary), filler{toBytes: toText}
}

func keep(scratch *[]byte, grown []byte) []byte {
	added := grown[len(*scratch):]
	*scratch = grown
	return added
}

func toText(v record.Value, _ *[]byte) []byte { return v.Bytes() }

func toJSON(v record.Value, scratch *[]byte) []byte { return keep(scratch, v.AppendJSON(*scratch)) }

func toBoolean(v record.Value, _ *[]byte) parquet.Value { return parquet.BooleanValue(v.IsTrue()) }

func toDouble(v record.Value, _ *[]byte) parquet.Value {
	return parquet.DoubleValue(numberOf(v).Float64())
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

func toUnits(scale int) filler {
	return filler{toInt: func(v record.Value) int64 {
		units, _ := unitsOf(numberOf(v), scale)
		return units
	}}
}

func unitsOf(n record.Number, scale int) (int64, bool) {
	if scale > 0 {
		n = n.Mul(record.Scaled(1, int32(scale)))
	}
	return n.Int64()
}

// toWideUnits writes 128 bits, big-endian, in two's complement.
func toWideUnits(scale int) filler {
	return filler{toOther: func(v record.Value, scratch *[]byte) parquet.Value {
		var wide [16]byte
		number := numberOf(v).Round(int32(scale), record.HalfEven)
		if units, fits := unitsOf(number, scale); fits {
			binary.BigEndian.PutUint64(wide[:], uint64(units>>63))
			binary.BigEndian.PutUint64(wide[8:], uint64(units))
		} else {
			n, _ := new(big.Int).SetString(number.Mul(record.Scaled(1, int32(scale))).String(), 10)
			n.Mod(n, new(big.Int).Lsh(big.NewInt(1), 128)).FillBytes(wide[:])
		}
		return parquet.FixedLenByteArrayValue(keep(scratch, append(*scratch, wide[:]...)))
	}}
}

// orderedGroup is a parquet.Group that keeps its fields in the order given, not that of their names.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

type field struct {
	parquet.Node
	name string
}

func (f field) Name() string { return f.name }

// Value is for rows that are Go values, which these never are.
func (field) Value(reflect.Value) reflect.Value { return reflect.Value{} }
