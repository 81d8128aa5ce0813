package avro

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"math"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/avro"

	"github.com/weir-stream/weir/internal/codec/typed"
	"github.com/weir-stream/weir/internal/record"
)

// An encoder writes records in a schema. It serves all workers.
type encoder struct {
	*schema
	times   record.TimeFormat
	leftOut typed.LeftOut
	// defaults has each *field's, encoded, once it has been needed.
	defaults sync.Map
}

// appendRecord takes a JSON object. A schema that is not that of an object is for its member `value`.
func (e *encoder) appendRecord(dst, object []byte) ([]byte, *record.Fault) {
	v := record.JSON(object)
	if !e.root.takesObjects() {
		v = v.Member("value")
	}
	return e.appendValue(dst, e.root, v)
}

func (n *node) takesObjects() bool {
	return n.kind == recordKind || n.kind == mapKind || slices.ContainsFunc(n.branches, (*node).takesObjects)
}

func appendBytes(dst, b []byte) []byte { return append(binary.AppendVarint(dst, int64(len(b))), b...) }

func (e *encoder) appendValue(dst []byte, n *node, v record.Value) ([]byte, *record.Fault) {
	switch n.kind {
	case nullKind:
		if !v.IsNil() {
			return nil, typed.Misfit(v, "null")
		}
		return dst, nil
	case booleanKind:
		b, fault := typed.ToBool(v)
		return record.AppendBool(dst, b), fault
	case intKind, longKind:
		i, fault := e.longOf(n, v)
		return binary.AppendVarint(dst, i), fault
	case floatKind:
		f, fault := typed.ToFloat(v, 32)
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(f))), fault
	case doubleKind:
		f, fault := typed.ToFloat(v, 64)
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f)), fault
	case stringKind:
		text, fault := typed.ToText(v)
		return appendBytes(dst, text), fault
	case bytesKind:
		b, fault := bytesOf(n, v)
		return appendBytes(dst, b), fault
	case fixedKind:
		b, fault := bytesOf(n, v)
		if fault == nil && len(b) != n.size {
			fault = typed.Misfit(v, "of "+strconv.Itoa(n.size)+" bytes")
		}
		return append(dst, b...), fault
	case enumKind:
		i, isSymbol := n.places[string(v.Bytes())]
		if !isSymbol || v.IsNil() {
			return nil, typed.Misfit(v, "one of the enum's symbols")
		}
		return binary.AppendVarint(dst, int64(i)), nil
	case unionKind:
		return e.appendBranch(dst, n, v)
	case arrayKind:
		return e.appendArray(dst, n, v)
	}
	if v.Kind() != record.KindObject {
		return nil, typed.Misfit(v, "an object")
	}
	if n.kind == mapKind {
		return e.appendMap(dst, n, v)
	}
	return e.appendFields(dst, n, v)
}

func (e *encoder) longOf(n *node, v record.Value) (int64, *record.Fault) {
	// Unless the stream counts its times in some unit, a number is taken to be in the field's own.
	isCount := v.Kind() == record.KindNumber && (n.meaning == date || n.meaning == timeOfDay || e.times.Unit == "" && e.times.Layout == "" && !e.times.SpreadsheetDays)
	switch {
	case n.meaning != plain && !isCount:
	case n.kind == intKind:
		return typed.ToInt(v, 32)
	default:
		return typed.ToInt(v, 64)
	}
	t, fault := e.timeOf(n.meaning, v)
	switch {
	case fault != nil:
		return 0, fault
	case n.meaning == date:
		return t.Truncate(24*time.Hour).Unix() / secondsPerDay, nil
	case max(t.Unix(), -t.Unix()) >= math.MaxInt64/n.perSecond:
		return 0, typed.Misfit(v, "a time within the range of nanoseconds")
	}
	return t.Unix()*n.perSecond + int64(t.Nanosecond())/(1e9/n.perSecond), nil
}

// timeOf returns a timestamp's instant. For the others it returns what the clock shows, as if in UTC.
func (e *encoder) timeOf(m meaning, v record.Value) (time.Time, *record.Fault) {
	if m == timestamp {
		return typed.ToTime(v, e.times)
	}
	layout := [...]string{date: time.DateOnly, timeOfDay: clockLayout, localTimestamp: typed.WallClock}[m]
	t, err := time.Parse(layout, v.String())
	switch {
	case err == nil && m == timeOfDay:
		return t.AddDate(1970, 0, 0), nil
	case err == nil:
		return t, nil
	case m == timeOfDay:
		return t, typed.Misfit(v, "a time of day")
	}
	t, fault := typed.ToTime(v, e.times)
	_, offset := t.In(cmp.Or(e.times.Zone, time.UTC)).Zone()
	return t.Add(time.Duration(offset) * time.Second), fault
}

func bytesOf(n *node, v record.Value) (b []byte, fault *record.Fault) {
	switch n.meaning {
	case decimal:
		if b, fault = typed.ToDecimal(v, n.precision, n.scale); fault != nil || len(b) >= n.size {
			return b, fault
		}
		sign := byte(int8(b[0]) >> 7)
		return append(bytes.Repeat([]byte{sign}, n.size-len(b)), b...), nil
	case uuid:
		b, err := hex.AppendDecode(nil, bytes.ReplaceAll(v.Bytes(), []byte{'-'}, nil))
		if err != nil {
			return nil, typed.Misfit(v, "a UUID")
		}
		return b, nil
	case duration:
		for _, name := range durationParts {
			part, fault := typed.ToUint(v.Member(name), 32)
			if fault != nil {
				return nil, typed.Within(name, fault)
			}
			b = binary.LittleEndian.AppendUint32(b, uint32(part))
		}
		return b, nil
	}
	return typed.ToBytes(v)
}

func (e *encoder) appendArray(dst []byte, n *node, v record.Value) (_ []byte, fault *record.Fault) {
	if v.Kind() != record.KindArray {
		return nil, typed.Misfit(v, "a list")
	}
	if count := v.Len(); count > 0 {
		dst = binary.AppendVarint(dst, int64(count))
	}
	for element := range v.Elements() {
		if dst, fault = e.appendValue(dst, n.item, element); fault != nil {
			return nil, fault
		}
	}
	return append(dst, 0), nil
}

func (e *encoder) appendMap(dst []byte, n *node, v record.Value) (_ []byte, fault *record.Fault) {
	if count := v.Len(); count > 0 {
		dst = binary.AppendVarint(dst, int64(count))
	}
	for name, member := range v.Members() {
		if dst, fault = e.appendValue(appendBytes(dst, name.Bytes()), n.item, member); fault != nil {
			return nil, typed.Within(name.String(), fault)
		}
	}
	return append(dst, 0), nil
}

func (e *encoder) appendFields(dst []byte, n *node, v record.Value) (_ []byte, fault *record.Fault) {
	var few [24]record.Value
	values := slices.Grow(few[:0], len(n.fields))[:len(n.fields)]
	for name, member := range v.Members() {
		if i, isField := n.places[string(name.Bytes())]; isField {
			values[i] = member
		} else {
			e.leftOut.Note(name.Bytes())
		}
	}
	for i := range n.fields {
		switch f := &n.fields[i]; {
		case !values[i].Exists() && f.source.HasDefault:
			dst, fault = e.appendDefault(dst, f)
		case values[i].IsNil() && !f.takesNull():
			fault = record.Faultf(record.BadValue, "it has no value, and the schema needs one")
		default:
			dst, fault = e.appendValue(dst, f.node, values[i])
		}
		if fault != nil {
			return nil, typed.Within(n.fields[i].name, fault)
		}
	}
	return dst, nil
}

func (n *node) takesNull() bool {
	return n.kind == nullKind || slices.ContainsFunc(n.branches, (*node).takesNull)
}

func (e *encoder) appendDefault(dst []byte, f *field) ([]byte, *record.Fault) {
	if encoded, isKnown := e.defaults.Load(f); isKnown {
		return append(dst, encoded.([]byte)...), nil
	}
	encoded, err := encodeDefault(f)
	if err != nil {
		return nil, record.Faultf(record.BadValue, "it has no value, and the schema's default cannot be used: %v", err)
	}
	e.defaults.Store(f, encoded)
	return append(dst, encoded...), nil
}

// encodeDefault has the library fill in a record that lacks the field, since a default has a spelling of its own.
func encodeDefault(f *field) ([]byte, error) {
	holder := avro.SchemaNode{Type: "record", Name: "WeirDefault", Fields: []avro.SchemaField{*f.source}}
	alone, err := holder.Schema(anyNames())
	if err != nil {
		return nil, err
	}
	return alone.Encode(map[string]any{})
}
