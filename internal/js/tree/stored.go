package tree

import (
	"encoding/binary"
	"math"
	"math/big"

	"github.com/dop251/goja"

	"github.com/weir-stream/weir/internal/js"
	"github.com/weir-stream/weir/internal/js/moment"
	"github.com/weir-stream/weir/internal/record"
)

// Each stored value starts with one of these. They are part of the state format.
const (
	tagNothing = iota
	tagUndefined
	tagNull
	tagFalse
	tagTrue
	tagInteger
	tagFloat
	tagText
	tagBigInt
	tagDate
	tagDecimal
	tagMoment
	tagObject
	tagBareObject
	tagArray
	tagMap
	tagSet
	tagLongNumber
)

var containerTags = [...]byte{js.Plain: tagObject, js.Array: tagArray, js.Map: tagMap, js.Set: tagSet}

func bigOf(v goja.Value) *big.Int { return v.Export().(*big.Int) }

// AppendBinary appends the stored form of a tree that is between calls.
func (v *Value) AppendBinary(dst []byte) []byte {
	switch value := v.value; {
	case v.node != nil:
		return v.node.appendBinary(dst)
	case value == nil:
		return append(dst, tagNothing)
	case goja.IsNumber(value):
		f := value.ToFloat()
		if math.Abs(f) <= 1<<53 && math.Float64bits(float64(int64(f))) == math.Float64bits(f) {
			return binary.AppendVarint(append(dst, tagInteger), int64(f))
		}
		return binary.AppendUvarint(append(dst, tagFloat), math.Float64bits(f))
	case goja.IsString(value):
		return appendText(append(dst, tagText), value.String())
	case goja.IsBigInt(value):
		n := bigOf(value)
		return record.AppendBytes(record.AppendBool(append(dst, tagBigInt), n.Sign() < 0), n.Bytes())
	case goja.IsUndefined(value):
		return append(dst, tagUndefined)
	case goja.IsNull(value):
		return append(dst, tagNull)
	case value.ToBoolean():
		return append(dst, tagTrue)
	}
	return append(dst, tagFalse)
}

func appendText(dst []byte, text string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

func (n *node) appendBinary(dst []byte) []byte {
	switch leaf := n.leaf.(type) {
	case float64:
		return binary.AppendVarint(append(dst, tagDate), int64(leaf))
	case record.Number:
		return leaf.AppendBinary(append(dst, tagDecimal))
	case js.LongNumber:
		return appendText(append(dst, tagLongNumber), string(leaf))
	case js.MomentValue:
		return leaf.AppendBinary(append(dst, tagMoment))
	}
	tag := containerTags[n.class]
	if n.bare {
		tag = tagBareObject
	}
	dst = binary.AppendUvarint(append(dst, tag), uint64(len(n.places)-int(n.gaps)))
	for i := range n.places {
		if v := &n.places[i]; !v.IsZero() {
			if n.class == js.Plain {
				dst = appendText(dst, n.names[i])
			}
			dst = v.AppendBinary(dst)
		}
	}
	return dst
}

// Read reverses AppendBinary.
func Read(r *record.Reader) (v Value, err error) {
	switch tag := r.Uint(); tag {
	case tagNothing:
	case tagUndefined:
		v.value = goja.Undefined()
	case tagNull:
		v.value = goja.Null()
	case tagFalse, tagTrue:
		v.value = js.Primitive(tag == tagTrue)
	case tagInteger:
		v.value = js.Primitive(r.Int())
	case tagFloat:
		v.value = js.Primitive(math.Float64frombits(r.Uint()))
	case tagText:
		v.value = js.Primitive(string(r.Bytes()))
	case tagBigInt:
		negative, n := r.Bool(), new(big.Int).SetBytes(r.Bytes())
		if negative {
			n.Neg(n)
		}
		v.value = js.Primitive(n)
	case tagDate:
		v.node = &node{class: js.Date, leaf: float64(r.Int())}
	case tagDecimal:
		v.node = &node{class: js.Decimal, leaf: r.Number()}
	case tagLongNumber:
		digits := r.Bytes()
		if v.node = (&node{leaf: js.LongNumber(digits)}); !record.IsNumber(digits) {
			err = record.ErrDamaged
		}
	case tagMoment:
		v.node = &node{class: js.Moment}
		v.node.leaf, err = moment.Read(r)
	case tagObject, tagBareObject:
		v.node = newObject()
		v.node.bare = tag == tagBareObject
		err = v.node.read(r)
	case tagArray, tagMap, tagSet:
		v.node = &node{class: [...]js.Class{js.Array, js.Map, js.Set}[tag-tagArray]}
		err = v.node.read(r)
	default:
		err = record.ErrDamaged
	}
	return v, err
}

func (n *node) read(r *record.Reader) error {
	count := r.Uint()
	if count%uint64(n.width()) != 0 {
		return record.ErrDamaged
	}
	for i := range count {
		name := ""
		if n.class == js.Plain {
			name = string(r.Bytes())
		}
		v, err := Read(r)
		if err != nil {
			return err
		} else if v.IsZero() {
			return record.ErrDamaged
		}
		if n.class == js.Set || n.class == js.Map && i%2 == 0 {
			name = lookupName(v.value)
			if v.node != nil {
				if digits, ok := v.node.leaf.(js.LongNumber); ok {
					name = lookupName(js.Primitive(string(digits)).ToNumber())
				}
			}
		}
		n.addSettled(name, v)
	}
	return nil
}
