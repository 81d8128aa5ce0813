package jq

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"unsafe"

	"github.com/itchyny/gojq"

	"github.com/weir-stream/weir/internal/record"
)

// An operator is one of jq's that Weir replaces, because gojq's use floating point.
type operator struct {
	plain, update gojq.Operator
	function      string
	exact         func(a, b record.Number) record.Number
}

var operators = []operator{
	{gojq.OpAdd, gojq.OpUpdateAdd, "__plus", record.Number.Add},
	{gojq.OpSub, gojq.OpUpdateSub, "__minus", record.Number.Sub},
	{gojq.OpMul, gojq.OpUpdateMul, "__times", record.Number.Mul},
	{gojq.OpDiv, gojq.OpUpdateDiv, "__over", record.Number.Quo},
	{gojq.OpMod, gojq.OpUpdateMod, "__modulo", func(a, b record.Number) record.Number { return whole(a).Rem(whole(b)) }},
}

func whole(n record.Number) record.Number { return n.Round(0, record.Down) }

var comparisons = []struct {
	operator gojq.Operator
	function string
	holds    func(order int) bool
}{
	{gojq.OpEq, "__equal", func(order int) bool { return order == 0 }},
	{gojq.OpNe, "__unequal", func(order int) bool { return order != 0 }},
	{gojq.OpLt, "__less", func(order int) bool { return order < 0 }},
	{gojq.OpLe, "__at_most", func(order int) bool { return order <= 0 }},
	{gojq.OpGt, "__greater", func(order int) bool { return order > 0 }},
	{gojq.OpGe, "__at_least", func(order int) bool { return order >= 0 }},
}

var roundings = map[string]record.Rounding{
	"floor": record.Floor, "ceil": record.Ceiling, "trunc": record.Down, "round": record.HalfUp, "rint": record.HalfEven, "nearbyint": record.HalfEven,
}

// compare settles exactly what floating point takes for a tie.
func compare(left, right any) int {
	if order := gojq.Compare(left, right); order != 0 {
		return order
	}
	a, leftIsNumber := numberOf(left)
	b, rightIsNumber := numberOf(right)
	if !leftIsNumber || !rightIsNumber {
		return 0
	}
	return a.Cmp(b)
}

// toNumber keeps the text's spelling where JSON allows it.
func toNumber(v any) (any, bool) {
	text, _ := v.(string)
	if record.IsNumber([]byte(text)) {
		return json.Number(text), true
	}
	n, err := record.ParseNumber([]byte(text))
	return valueOf(n), err == nil
}

func literal(text any) any {
	if n, ok := toNumber(text); ok {
		return n
	}
	return fmt.Errorf("a number has over %d digits", record.MaxDigits)
}

var errTooLong = errors.New("a text or array would be larger than a record can be")

func (op operator) apply(left, right any, original func(any) any) any {
	a, leftIsNumber := numberOf(left)
	b, rightIsNumber := numberOf(right)
	byZero := op.plain == gojq.OpDiv && b.Sign() == 0 || op.plain == gojq.OpMod && whole(b).Sign() == 0
	switch {
	case leftIsNumber && rightIsNumber && !byZero:
		return valueOf(op.exact(a, b))
	case op.plain == gojq.OpAdd && sizeOf(left)+sizeOf(right) > record.MaxSize,
		op.plain == gojq.OpMul && sizeOf(left)*b.Float64()+sizeOf(right)*a.Float64() > record.MaxSize:
		return errTooLong
	}
	return original([]any{left, right})
}

// sizeOf returns the least that a text or array takes as JSON.
func sizeOf(v any) float64 {
	switch v := v.(type) {
	case string:
		return float64(len(v))
	case []any:
		return float64(2 * len(v))
	}
	return 0
}

// sum is `add` for numbers and nulls. It returns null for anything else.
func sum(v any, _ []any) any {
	items, _ := v.([]any)
	if object, ok := v.(map[string]any); ok {
		for _, member := range object {
			items = append(items, member)
		}
	}
	total, count := record.Int(0), 0
	for _, item := range items {
		if n, ok := numberOf(item); ok {
			total = total.Add(n)
			count++
		} else if item != nil {
			return nil
		}
	}
	if count == 0 {
		return nil
	}
	return valueOf(total)
}

func numberOf(v any) (record.Number, bool) {
	var text string
	switch v := v.(type) {
	case int:
		return record.Int(int64(v)), true
	case float64:
		return record.Float(v)
	case json.Number:
		text = string(v)
	case *big.Int:
		text = v.String()
	default:
		return record.Number{}, false
	}
	n, present, _ := record.Spelled(unsafe.Slice(unsafe.StringData(text), len(text)), record.FormNumber).Number()
	return n, present
}

func valueOf(n record.Number) any {
	if small, ok := n.Int64(); ok && int64(int(small)) == small {
		return int(small)
	}
	n, err := n.Limited()
	if err != nil {
		return err
	}
	return json.Number(n.String())
}
