package sparkplug

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weir-stream/weir/internal/codec/typed"
	"github.com/weir-stream/weir/internal/record"
)

// A datatype is a number in Sparkplug's enumeration. Only those that change how a value is read have a name here.
type datatype uint32

const (
	unknownType                                   datatype = 0
	int8Type, int16Type, int32Type, int64Type     datatype = 1, 2, 3, 4
	uint8Type, uint16Type, uint32Type, uint64Type datatype = 5, 6, 7, 8
	floatType, doubleType                         datatype = 9, 10
	// The arrays of numbers are in the order of their elements' types.
	firstArray, lastNumberArray          datatype = 22, 31
	booleanArray, stringArray, timeArray datatype = 32, 33, 34
)

// The fields that may hold a value, counted from the first. A metric and a data set's cell have them in this order.
const (
	intValue = iota
	longValue
	floatValue
	doubleValue
	booleanValue
	stringValue
	bytesValue
	dataSetValue
	templateValue
)

var wireOf = [...]protowire.Type{
	intValue: protowire.VarintType, longValue: protowire.VarintType, floatValue: protowire.Fixed32Type, doubleValue: protowire.Fixed64Type,
	booleanValue: protowire.VarintType, stringValue: protowire.BytesType, bytesValue: protowire.BytesType, dataSetValue: protowire.BytesType,
}

// valueOf reads a field that holds a value. first is the number of the first that could.
func valueOf(f field, first protowire.Number, t datatype) (record.Value, error) {
	place := int(f.number - first)
	switch {
	case f.number == 0:
		return record.Null(), nil
	case place >= len(wireOf) || f.wire != wireOf[place]:
		return record.Value{}, errors.New("its value is of no kind that Sparkplug B has")
	}
	switch place {
	case intValue, longValue:
		return integerOf(f.bits, t, place == longValue)
	case floatValue:
		return typed.Float(math.Float32frombits(uint32(f.bits))), nil
	case doubleValue:
		return typed.Double(math.Float64frombits(f.bits)), nil
	case booleanValue:
		return record.Bool(f.bits != 0), nil
	case stringValue:
		return textOf(f.bytes)
	case dataSetValue:
		return dataSetOf(f.bytes)
	}
	if t >= firstArray && t <= timeArray {
		return arrayOf(f.bytes, t)
	}
	return typed.Bytes(f.bytes), nil
}

func textOf(text []byte) (record.Value, error) {
	if !utf8.Valid(text) {
		return record.Value{}, errors.New("its text is not UTF-8")
	}
	return record.TextBytes(text), nil
}

// integerOf gives a number its sign. All are sent without one, some at their own width and some extended.
func integerOf(bits uint64, t datatype, isLong bool) (record.Value, error) {
	switch {
	case t == int8Type:
		return typed.Int(int64(int8(bits))), nil
	case t == int16Type:
		return typed.Int(int64(int16(bits))), nil
	case t == int32Type:
		return typed.Int(int64(int32(bits))), nil
	case t == int64Type:
		return typed.Int(int64(bits)), nil
	case t == unknownType && (bits>>63 == 1 || !isLong && (bits>>7 == 1 || bits>>15 == 1 || bits>>31 == 1)):
		return record.Value{}, fmt.Errorf("%d may be negative, and no birth has given its type; %s", bits, rebirthAdvice)
	case !isLong || t == uint32Type:
		return typed.Uint(uint64(uint32(bits))), nil
	}
	return typed.Uint(bits), nil
}

var errArray = errors.New("its array is cut short")

// arrayOf reads packed elements, which are little-endian.
func arrayOf(data []byte, t datatype) (record.Value, error) {
	list := []byte{'['}
	add := func(v record.Value) { list = v.AppendJSON(record.AppendComma(list)) }
	switch t {
	case stringArray:
		for len(data) > 0 {
			var text []byte
			text, data, _ = bytes.Cut(data, []byte{0})
			v, err := textOf(text)
			if err != nil {
				return v, err
			}
			add(v)
		}
	case booleanArray:
		if len(data) < 4 || uint64(binary.LittleEndian.Uint32(data)) > 8*uint64(len(data)-4) {
			return record.Value{}, errArray
		}
		for i := range min(binary.LittleEndian.Uint32(data), record.MaxSize/4) { // more would be too large anyway
			add(record.Bool(data[4+i/8]<<(i%8)&0x80 != 0))
		}
	default:
		element := int64Type
		if t <= lastNumberArray {
			element = t - firstArray + int8Type
		}
		width := [...]int{int8Type: 1, int16Type: 2, int32Type: 4, int64Type: 8, uint8Type: 1, uint16Type: 2, uint32Type: 4, uint64Type: 8, floatType: 4, doubleType: 8}[element]
		if len(data)%width != 0 {
			return record.Value{}, errArray
		}
		for packed := range slices.Chunk(data, width) {
			add(elementOf(packed, element))
		}
	}
	return record.JSON(append(list, ']')), nil
}

func elementOf(packed []byte, t datatype) record.Value {
	var word [8]byte
	copy(word[:], packed)
	switch bits := binary.LittleEndian.Uint64(word[:]); t {
	case floatType:
		return typed.Float(math.Float32frombits(uint32(bits)))
	case doubleType:
		return typed.Double(math.Float64frombits(bits))
	default:
		v, _ := integerOf(bits, t, true) // its type is known
		return v
	}
}

// The numbers of a data set's fields, and of its rows' and cells'.
const dataSetColumns, dataSetTypes, dataSetRows, rowCells, cellFirstValue = 2, 3, 4, 1, 1

// dataSetOf returns a table as a list of objects.
func dataSetOf(data []byte) (record.Value, error) {
	var names []record.Name
	var types []datatype
	err := eachField(data, func(f field) error {
		switch {
		case f.number == dataSetColumns:
			names = append(names, record.NameOf(string(bytes.ToValidUTF8(f.bytes, []byte("\ufffd")))))
		case f.number == dataSetTypes && f.wire == protowire.VarintType:
			types = append(types, datatype(f.bits))
		case f.number == dataSetTypes:
			for _, packed := range f.bytes { // each is less than 128
				types = append(types, datatype(packed))
			}
		}
		return nil
	})
	if err != nil || len(types) != len(names) {
		return record.Value{}, errors.New("its data set does not have a type for each column")
	}
	list := []byte{'['}
	err = eachField(data, func(f field) (err error) {
		if f.number == dataSetRows {
			list, err = appendRow(record.AppendComma(list), f.bytes, names, types)
		}
		return err
	})
	return record.JSON(append(list, ']')), err
}

func appendRow(dst, row []byte, names []record.Name, types []datatype) ([]byte, error) {
	dst = append(dst, '{')
	err := eachField(row, func(cell field) error {
		switch {
		case cell.number != rowCells:
			return nil
		case len(names) == 0:
			return errors.New("a row of its data set has more cells than there are columns")
		case len(dst) > record.MaxSize:
			return record.Oversized()
		}
		var held field
		err := eachField(cell.bytes, func(f field) error {
			if f.number <= cellFirstValue+stringValue {
				held = f
			}
			return nil
		})
		v, valueErr := valueOf(held, cellFirstValue, types[0])
		dst, names, types = v.AppendJSON(names[0].Append(dst)), names[1:], types[1:]
		return errors.Join(err, valueErr)
	})
	return append(dst, '}'), err
}
