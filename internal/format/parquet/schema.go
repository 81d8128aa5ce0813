package parquet

import (
	"bytes"
	"encoding/binary"
	"math/big"
	"reflect"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/weir-stream/weir/internal/record"
)

// The types that a user can ask of a column. A value that does not fit still widens it.
const (
	Text    = "text"
	Decimal = "decimal"
	Double  = "double"
)

// A survey is what has been seen of a column's values, from which its type follows.
type survey struct {
	kinds uint8 // a bit for each record.Kind
	// whole and scale are the most digits before and after the point.
	whole, scale int
	// wide says that a number is not an int64, and notTime that a text is not a time as Weir writes them.
	wide, notTime bool
}

func (s *survey) add(v record.Value) {
	switch s.kinds |= 1 << v.Kind(); v.Kind() {
	case record.KindNumber:
		s.addNumber(v.Bytes())
	case record.KindText:
		if !s.notTime {
			_, isTime := microsOf(v.Bytes())
			s.notTime = !isTime
		}
	default:
	}
}

const (
	int64Digits   = 18
	decimalDigits = 38
)

func (s *survey) addNumber(text []byte) {
	point, hasExponent := len(text), false
	for i, c := range text {
		if c == '.' {
			point = i
		}
		hasExponent = hasExponent || c > '9'
	}
	whole, scale := point, max(len(text)-point-1, 0)
	if text[0] == '-' {
		whole--
	}
	if hasExponent || whole > int64Digits {
		n, err := record.ParseNumber(text)
		if _, fits := n.Int64(); err != nil || !fits {
			s.wide = true
		}
		if whole = record.MaxDigits; err == nil {
			before, after, _ := bytes.Cut(n.Abs().Append(nil), []byte{'.'})
			whole, scale = len(before), len(after)
		}
	}
	s.whole, s.scale = max(s.whole, whole), max(s.scale, scale)
}

func (s *survey) merge(other survey) {
	*s = survey{s.kinds | other.kinds, max(s.whole, other.whole), max(s.scale, other.scale), s.wide || other.wide, s.notTime || other.notTime}
}

// microsOf reads a time only if writing it again would give the same text.
func microsOf(text []byte) (int64, bool) {
	const shortest, longest = len("2006-01-02T15:04:05Z"), len("2006-01-02T15:04:05.999999Z")
	var t time.Time
	if len(text) < shortest || len(text) > longest || text[len(text)-1] != 'Z' || t.UnmarshalText(text) != nil {
		return 0, false
	}
	var buf [longest]byte
	return t.UnixMicro(), bytes.Equal(t.AppendFormat(buf[:0], time.RFC3339Nano), text)
}

// A converter gives a value that is not null its Parquet form, by one of its functions.
// Bytes may be borrowed from the value, or appended to scratch.
type converter struct {
	toInt   func(v record.Value) int64
	toBytes func(v record.Value, scratch *[]byte) []byte
	toOther func(v record.Value, scratch *[]byte) parquet.Value
}

// fillColumn converts one column of some rows' cells.
func (c converter) fillColumn(values []parquet.Value, cells []record.Value, column int, scratch *[]byte) {
	null := parquet.NullValue().Level(0, 0, column)
	width := len(cells) / len(values)
	for i := range values {
		switch v := cells[i*width+column]; {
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

// columnType returns the narrowest type that holds every value exactly, or the one asked for if that does.
func (s survey) columnType(asked string) (parquet.Node, converter) {
	const (
		nested = 1<<record.KindArray | 1<<record.KindObject
		// askedScale makes a column's type the same from file to file.
		askedScale = 12
	)
	kinds := s.kinds &^ (1<<record.KindNull | 1<<record.KindMissing)
	isNumber := kinds == 1<<record.KindNumber || kinds == 0 && asked != ""
	if asked == Decimal && s.whole <= decimalDigits-askedScale {
		s.whole, s.scale = max(s.whole, decimalDigits-max(s.scale, askedScale)), max(s.scale, askedScale)
	}
	switch {
	case asked == Text:
	case kinds&nested != 0:
		return parquet.JSON(), converter{toBytes: toJSON}
	case kinds == 1<<record.KindBool:
		return parquet.Leaf(parquet.BooleanType), converter{toOther: toBoolean}
	case kinds == 1<<record.KindText && !s.notTime:
		return parquet.Timestamp(parquet.Microsecond), converter{toInt: toTimestamp}
	case !isNumber || asked == Double && s.whole >= record.MaxDigits:
	case asked == Double:
		return parquet.Leaf(parquet.DoubleType), converter{toOther: toDouble}
	case s.scale == 0 && !s.wide:
		return parquet.Int(64), toUnits(0)
	case s.whole+s.scale <= int64Digits:
		return parquet.Decimal(s.scale, int64Digits, parquet.Int64Type), toUnits(s.scale)
	case s.whole+s.scale <= decimalDigits:
		return parquet.Decimal(s.scale, decimalDigits, parquet.FixedLenByteArrayType(16)), toWideUnits(s.scale)
	}
	return parquet.Encoded(parquet.String(), &parquet.RLEDictionary), converter{toBytes: toText}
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
	micros, _ := microsOf(v.Bytes())
	return micros
}

func numberOf(v record.Value) record.Number {
	n, _, _ := v.Number() // the survey has read it
	return n
}

func toUnits(scale int) converter {
	return converter{toInt: func(v record.Value) int64 {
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
func toWideUnits(scale int) converter {
	return converter{toOther: func(v record.Value, scratch *[]byte) parquet.Value {
		var wide [16]byte
		if units, fits := unitsOf(numberOf(v), scale); fits {
			binary.BigEndian.PutUint64(wide[:], uint64(units>>63))
			binary.BigEndian.PutUint64(wide[8:], uint64(units))
		} else {
			n, _ := new(big.Int).SetString(numberOf(v).Mul(record.Scaled(1, int32(scale))).String(), 10)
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
