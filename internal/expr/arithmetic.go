package expr

import (
	"github.com/weir-stream/weir/internal/record"
)

func numbers(a, b record.Value) (x, y record.Number, present bool, err error) {
	x, hasX, err := a.Number()
	if err != nil {
		return x, y, false, err
	}
	y, hasY, err := b.Number()
	return x, y, hasX && hasY, err
}

func arithmetic(op func(a, b record.Number) (record.Number, error)) operator {
	return func(a, b record.Value) (record.Value, error) {
		x, y, present := record.Computed(a, b)
		var err error
		if !present && !a.IsNil() && !b.IsNil() {
			x, y, present, err = numbers(a, b)
		}
		if err != nil || !present {
			return record.Null(), err
		}
		if x, err = op(x, y); err == nil {
			x, err = x.Limited()
		}
		return x.Value(), err
	}
}

var add = arithmetic(func(a, b record.Number) (record.Number, error) { return a.Add(b), nil })

func division(op func(a, b record.Number) record.Number) operator {
	return arithmetic(func(a, b record.Number) (record.Number, error) {
		if b.Sign() == 0 {
			return a, badValue("division by zero")
		}
		return op(a, b), nil
	})
}

func power(base, exponent record.Number) (record.Number, error) {
	n, whole := exponent.Abs().Int64()
	if !whole {
		return base, badValue("the exponent %s is not a whole number; sqrt() gives square roots", exponent)
	}
	result := record.Int(1)
	for square := base; n > 0; n >>= 1 {
		var err error
		if square, err = square.Limited(); err != nil {
			return base, err
		}
		if n&1 == 1 {
			result = result.Mul(square)
		}
		square = square.Mul(square)
	}
	switch {
	case exponent.Sign() >= 0:
		return result, nil
	case base.Sign() == 0:
		return base, badValue("division by zero")
	}
	return record.Int(1).Quo(result), nil
}
