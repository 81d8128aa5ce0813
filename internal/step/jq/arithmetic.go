package jq

import (
	"encoding/json"
	"errors"
	"math/big"
	"reflect"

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
}

// walk visits every node of a syntax tree, in the order of its fields.
func walk(node any, visit func(node any)) {
	switch v := reflect.ValueOf(node); v.Kind() {
	case reflect.Slice:
		for i := range v.Len() {
			walk(v.Index(i).Interface(), visit)
		}
	case reflect.Pointer:
		if v.IsNil() {
			return
		}
		visit(node)
		for _, field := range v.Elem().Fields() {
			walk(field.Interface(), visit)
		}
	default:
	}
}

func useExactArithmetic(node any) {
	q, ok := node.(*gojq.Query)
	if !ok {
		return
	}
	for _, op := range operators {
		if q.Op == op.plain || q.Op == op.update {
			call := &gojq.Func{Name: op.function, Args: []*gojq.Query{q.Left, q.Right}}
			if q.Op == op.update {
				call.Name += "_update"
			}
			q.Term, q.Left, q.Right, q.Op = &gojq.Term{Type: gojq.TermTypeFunc, Func: call}, nil, nil, 0
		}
	}
}

func arithmeticFunctions() []gojq.CompilerOption {
	options := []gojq.CompilerOption{gojq.WithFunction("__sum", 0, 0, sum)}
	for _, op := range operators {
		query, _ := gojq.Parse(".[0] " + op.plain.String() + " .[1]") // it is valid
		original, _ := gojq.Compile(query)
		options = append(options, gojq.WithFunction(op.function, 2, 2, func(_ any, args []any) any { return op.apply(args[0], args[1], original) }))
	}
	return options
}

var errTooLong = errors.New("a text or array would be larger than a record can be")

func (op operator) apply(left, right any, original *gojq.Code) any {
	a, leftIsNumber := numberOf(left)
	b, rightIsNumber := numberOf(right)
	switch {
	case leftIsNumber && rightIsNumber && (op.plain != gojq.OpDiv || b.Sign() != 0):
		return valueOf(op.exact(a, b))
	case op.plain == gojq.OpAdd && sizeOf(left)+sizeOf(right) > record.MaxSize,
		op.plain == gojq.OpMul && sizeOf(left)*b.Float64()+sizeOf(right)*a.Float64() > record.MaxSize:
		return errTooLong
	}
	result, _ := original.Run([]any{left, right}).Next()
	return result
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
	n, err := record.ParseNumber([]byte(text))
	return n, err == nil
}

func valueOf(n record.Number) any {
	if whole, ok := n.Int64(); ok && int64(int(whole)) == whole {
		return int(whole)
	}
	n, err := n.Limited()
	if err != nil {
		return err
	}
	return json.Number(n.String())
}
