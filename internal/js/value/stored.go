package value

import (
	"encoding/binary"
	"math"
	"math/big"

	"github.com/weir-stream/weir/internal/component"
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

var plainTags = [...]byte{
	KindNothing: tagNothing, KindUndefined: tagUndefined, KindNull: tagNull,
	KindPlain: tagObject, KindArray: tagArray, KindMap: tagMap, KindSet: tagSet,
}

// AppendStored appends the stored form of a tree that has been settled.
func (v Value) AppendStored(dst []byte) []byte {
	switch v.Kind() {
	case KindBool:
		return append(dst, tagFalse+byte(v.bits))
	case KindNumber:
		return v.appendStoredNumber(dst)
	case KindText:
		return appendText(append(dst, tagText), v.Text())
	case KindBigInt:
		n := v.BigInt()
		return record.AppendBytes(record.AppendBool(append(dst, tagBigInt), n.Sign() < 0), n.Bytes())
	case KindDecimal:
		return v.Decimal().AppendBinary(append(dst, tagDecimal))
	case KindDate:
		return binary.AppendVarint(append(dst, tagDate), int64(v.Object().slots[0].Float()))
	case KindMoment:
		return v.Moment().appendStored(append(dst, tagMoment))
	case KindPlain, KindArray, KindMap, KindSet:
		return v.Object().appendStored(dst)
	}
	return append(dst, plainTags[v.Kind()])
}

func (v Value) appendStoredNumber(dst []byte) []byte {
	switch f := v.Float(); {
	case v.ptr != nil:
		return appendText(append(dst, tagLongNumber), v.Digits())
	case math.Abs(f) <= 1<<53 && math.Float64bits(float64(int64(f))) == v.bits:
		return binary.AppendVarint(append(dst, tagInteger), int64(f))
	}
	return binary.AppendUvarint(append(dst, tagFloat), v.bits)
}

func appendText(dst []byte, text string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

func (m Moment) appendStored(dst []byte) []byte {
	dst = record.AppendBool(binary.AppendVarint(binary.AppendVarint(dst, m.Millis), m.Offset), m.Fixed)
	if m.Zone == nil {
		return appendText(dst, "")
	}
	return appendText(dst, m.Zone.String())
}

func (o *Object) appendStored(dst []byte) []byte {
	tag := plainTags[o.kind]
	if o.Bare {
		tag = tagBareObject
	}
	dst = binary.AppendUvarint(append(dst, tag), uint64(len(o.slots)-int(o.gaps)))
	for i, v := range o.slots {
		if v.IsNothing() {
			continue
		}
		if o.kind == KindPlain {
			dst = appendText(dst, o.Name(i))
		}
		dst = v.AppendStored(dst)
	}
	return dst
}

// ReadStored reverses AppendStored, for the editor of an owner.
func (s *Shapes) ReadStored(r *record.Reader, owner Owner) (Value, error) {
	switch tag := r.Uint(); tag {
	case tagNothing:
		return Value{}, nil
	case tagUndefined:
		return Undefined(), nil
	case tagNull:
		return Null(), nil
	case tagFalse, tagTrue:
		return Bool(tag == tagTrue), nil
	case tagInteger:
		return Int(r.Int()), nil
	case tagFloat:
		return Number(math.Float64frombits(r.Uint())), nil
	case tagLongNumber:
		digits := r.Bytes()
		if !record.IsNumber(digits) {
			return Value{}, record.ErrDamaged
		}
		return Long(parseFloat(digits), string(digits)), nil
	case tagText:
		return Text(string(r.Bytes())), nil
	case tagBigInt:
		negative, n := r.Bool(), new(big.Int).SetBytes(r.Bytes())
		if negative {
			n.Neg(n)
		}
		return BigInt(n), nil
	case tagDecimal:
		return decimal(r.Number(), -serialsRead.Add(1)), nil
	case tagDate, tagMoment:
		return readTime(r, tag, owner)
	case tagObject, tagBareObject, tagArray, tagMap, tagSet:
		return s.readContainer(r, tag, owner)
	}
	return Value{}, record.ErrDamaged
}

func readTime(r *record.Reader, tag uint64, owner Owner) (_ Value, err error) {
	millis := r.Int()
	kind, slot := KindDate, Int(millis)
	if tag == tagMoment {
		m := Moment{Millis: millis, Offset: r.Int(), State: State{Fixed: r.Bool(), Valid: true}}
		if name := r.Bytes(); len(name) > 0 {
			m.Zone, err = component.LoadZone(string(name))
		}
		kind, slot = KindMoment, m.slot()
	}
	o := newStored(kind, owner, nil, 1)
	o.slots = append(o.slots, slot)
	return o.Value(), err
}

func (s *Shapes) readContainer(r *record.Reader, tag uint64, owner Owner) (Value, error) {
	// A damaged count must not decide how much is allocated.
	const mostRoom = 64
	count := r.Uint()
	o := newStored([...]Kind{KindPlain, KindPlain, KindArray, KindMap, KindSet}[tag-tagObject], owner, s, int(min(count, mostRoom)))
	o.Bare = tag == tagBareObject
	if count%uint64(o.width()) != 0 {
		return Value{}, record.ErrDamaged
	}
	for range count {
		var name []byte
		if o.kind == KindPlain {
			name = r.Bytes()
		}
		v, err := s.ReadStored(r, owner)
		if err != nil {
			return Value{}, err
		} else if v.IsNothing() {
			return Value{}, record.ErrDamaged
		}
		o.addSettled(asString(name), v)
	}
	return o.Value(), nil
}
