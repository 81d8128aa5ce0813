package value

import (
	"bytes"
	"math/big"
	"strconv"

	"github.com/weir-stream/weir/internal/record"
)

// FromJSON returns a record's value, whose text it borrows. A missing one is nothing.
func (h *Heap) FromJSON(v record.Value) Value { return h.fromJSON(v, fromNumber) }

// Parsed is FromJSON with numbers as JSON.parse gives them.
func (h *Heap) Parsed(v record.Value) Value {
	return h.fromJSON(v, func(v record.Value) Value { return Number(parseFloat(v.Bytes())) })
}

func (h *Heap) fromJSON(v record.Value, number func(record.Value) Value) Value {
	switch v.Kind() {
	case record.KindText:
		return Borrowed(asString(v.Bytes()))
	case record.KindNumber:
		return number(v)
	case record.KindBool:
		return Bool(v.IsTrue())
	case record.KindNull:
		return Null()
	case record.KindArray, record.KindObject:
		r := jsonReader{h, asString(v.Bytes()), number}
		container, _ := r.value(0)
		return container
	}
	return Value{}
}

// Name returns a member's name, which it borrows.
func Name(name record.Value) string { return asString(name.Bytes()) }

// FromSpelling is FromJSON for the text of a number.
func FromSpelling(text []byte) Value {
	if f, end := shortFloat(asString(text), 0); end > 0 {
		return Number(f)
	}
	return fromNumber(record.Spelled(text, record.FormNumber))
}

// alwaysKept is the number of digits that any float holds.
const alwaysKept = 15

// fromNumber loses no digits: an integer beyond a float's is a BigInt, and any other number a long one.
func fromNumber(v record.Value) Value {
	n, _, err := v.Number()
	if whole, exponent, short := n.Parts(); short && exponent == 0 && err == nil && -MaxExact <= whole && whole <= MaxExact {
		return Int(whole)
	}
	if whole, ok := n.Int64(); ok && err == nil && -MaxExact <= whole && whole <= MaxExact {
		return Int(whole)
	}
	text := v.Bytes()
	if len(text) <= alwaysKept && err == nil && -alwaysKept <= n.Exponent() && n.Exponent() < 0 {
		return Number(n.Float64())
	}
	if err == nil && !bytes.ContainsAny(text, ".eE") {
		large, _ := new(big.Int).SetString(string(text), 10)
		return BigInt(large)
	}
	f := parseFloat(text)
	if nearest, ok := record.Float(f); ok && err == nil && nearest.Cmp(n) == 0 {
		return Number(f)
	}
	return Long(f, asString(text))
}

// parseFloat gives infinity for a number that is out of range, as JSON.parse does.
func parseFloat(text []byte) float64 {
	f, _ := strconv.ParseFloat(asString(text), 64)
	return f
}
