package parquet

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/weir-stream/weir/internal/record"
)

// A speller appends a value that is not null as JSON.
type speller func(dst []byte, v *parquet.Value) []byte

func logicalType(t parquet.Type) meta.LogicalTypeValue {
	if logical := t.LogicalType(); logical != nil {
		return logical.Value
	}
	return nil
}

func spellerOf(t parquet.Type) speller {
	switch logical := logicalType(t).(type) {
	case *meta.StringType, *meta.EnumType:
		return func(dst []byte, v *parquet.Value) []byte { return record.AppendQuoted(dst, v.ByteArray()) }
	case *meta.JsonType:
		return spellJSON
	case *meta.DecimalType:
		return func(dst []byte, v *parquet.Value) []byte { return spellDecimal(dst, v, int(logical.Scale)) }
	case *meta.DateType:
		return func(dst []byte, v *parquet.Value) []byte {
			return spellTime(dst, time.Unix(int64(v.Int32())*secondsPerDay, 0), time.DateOnly)
		}
	case *meta.TimeType:
		return timeSpeller(logical.Unit, "15:04:05.999999999")
	case *meta.TimestampType:
		if logical.IsAdjustedToUTC {
			return timeSpeller(logical.Unit, time.RFC3339Nano)
		}
		return timeSpeller(logical.Unit, wallClock)
	case *meta.UUIDType:
		return func(dst []byte, v *parquet.Value) []byte {
			b := v.ByteArray()
			return fmt.Appendf(dst, `"%x-%x-%x-%x-%x"`, b[:4], b[4:6], b[6:8], b[8:10], b[10:])
		}
	case *meta.Float16Type:
		return spellHalf
	case *meta.NullType:
		return func(dst []byte, _ *parquet.Value) []byte { return append(dst, "null"...) }
	case *meta.IntType:
		if !logical.IsSigned && t.Kind() == parquet.Int32 {
			return func(dst []byte, v *parquet.Value) []byte { return strconv.AppendUint(dst, uint64(v.Uint32()), 10) }
		} else if !logical.IsSigned {
			return func(dst []byte, v *parquet.Value) []byte { return strconv.AppendUint(dst, v.Uint64(), 10) }
		}
	}
	if isInterval(t) {
		return spellInterval
	}
	return spellPhysical
}

func isInterval(t parquet.Type) bool {
	converted := t.ConvertedType()
	return converted != nil && *converted == deprecated.Interval
}

// format1SpellerOf returns nil for a type that state format 1 spelled as it is spelled now.
func format1SpellerOf(t parquet.Type) speller {
	if _, isHalf := logicalType(t).(*meta.Float16Type); isHalf || isInterval(t) {
		return spellPhysical
	}
	if t.Kind() != parquet.Int96 {
		return nil
	}
	return func(dst []byte, v *parquet.Value) []byte {
		n := v.Int96()
		return spellTime(dst, time.Unix((int64(n[2])-julianDayOf1970)*secondsPerDay, int64(n[1])<<32|int64(n[0])), wallClock)
	}
}

// spellInterval keeps the three parts, since neither a month nor a day has a fixed length.
func spellInterval(dst []byte, v *parquet.Value) []byte {
	part := func(i int) uint32 { return binary.LittleEndian.Uint32(v.ByteArray()[4*i:]) }
	return fmt.Appendf(dst, `{"months":%d,"days":%d,"milliseconds":%d}`, part(0), part(1), part(2))
}

// spellInt96 reads Spark's timestamps, which are in UTC. Spark counts in microseconds, and lets far dates wrap around.
func spellInt96(dst []byte, v *parquet.Value) []byte {
	n := v.Int96()
	nanos := int64(n[1])<<32 | int64(n[0])
	micros := (int64(int32(n[2]))-julianDayOf1970)*secondsPerDay*1e6 + nanos/1e3
	return spellTime(dst, time.UnixMicro(micros).Add(time.Duration(nanos%1e3)), time.RFC3339Nano)
}

const (
	secondsPerDay   = 24 * 60 * 60
	julianDayOf1970 = 2440588
	// wallClock has no offset, so that the pipeline's `zone` applies.
	wallClock = "2006-01-02T15:04:05.999999999"
)

func spellPhysical(dst []byte, v *parquet.Value) []byte {
	switch v.Kind() {
	case parquet.Boolean:
		return strconv.AppendBool(dst, v.Boolean())
	case parquet.Int32, parquet.Int64:
		return strconv.AppendInt(dst, integer(v), 10)
	case parquet.Int96:
		return spellInt96(dst, v)
	case parquet.Float:
		return spellFloat(dst, float64(v.Float()), 32)
	case parquet.Double:
		return spellFloat(dst, v.Double(), 64)
	}
	// Older writers do not mark their text.
	if v.Kind() == parquet.ByteArray && utf8.Valid(v.ByteArray()) {
		return record.AppendQuoted(dst, v.ByteArray())
	}
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), v.ByteArray()), '"')
}

func integer(v *parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func spellFloat(dst []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return append(strconv.AppendFloat(append(dst, '"'), f, 'g', -1, bits), '"')
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, bits)
}

func spellHalf(dst []byte, v *parquet.Value) []byte {
	bits := binary.LittleEndian.Uint16(v.ByteArray())
	exponent, fraction := int(bits>>10&31), float64(bits&1023)
	f := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		f = math.Ldexp(fraction, -24)
	case exponent == 31 && fraction == 0:
		f = math.Inf(1)
	case exponent == 31:
		f = math.NaN()
	}
	return spellFloat(dst, math.Copysign(f, float64(int16(bits))), 64)
}

// spellDecimal writes all the decimals of the column's scale.
func spellDecimal(dst []byte, v *parquet.Value, scale int) []byte {
	start := len(dst)
	if kind := v.Kind(); kind == parquet.Int32 || kind == parquet.Int64 {
		dst = strconv.AppendInt(dst, integer(v), 10)
	} else {
		b := v.ByteArray()
		n := new(big.Int).SetBytes(b)
		if len(b) > 0 && b[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
		}
		dst = n.Append(dst, 10)
	}
	if scale == 0 {
		return dst
	} else if scale < 0 || scale > record.MaxDigits {
		return strconv.AppendInt(append(dst, 'e'), -int64(scale), 10)
	}
	if dst[start] == '-' {
		start++
	}
	for len(dst)-start <= scale {
		dst = slices.Insert(dst, start, '0')
	}
	return slices.Insert(dst, len(dst)-scale, '.')
}

func perSecond(unit meta.TimeUnit) int64 {
	switch unit.Value.(type) {
	case *meta.MilliSeconds:
		return 1e3
	case *meta.MicroSeconds:
		return 1e6
	}
	return 1e9
}

func timeSpeller(unit meta.TimeUnit, layout string) speller {
	perSecond := perSecond(unit)
	return func(dst []byte, v *parquet.Value) []byte {
		n := integer(v)
		return spellTime(dst, time.Unix(n/perSecond, n%perSecond*(1e9/perSecond)), layout)
	}
}

func spellTime(dst []byte, t time.Time, layout string) []byte {
	return append(t.UTC().AppendFormat(append(dst, '"'), layout), '"')
}

func spellJSON(dst []byte, v *parquet.Value) []byte {
	buf := bytes.NewBuffer(dst)
	if json.Compact(buf, v.ByteArray()) != nil {
		return record.AppendQuoted(dst, v.ByteArray())
	}
	return buf.Bytes()
}
