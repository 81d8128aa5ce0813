package js

import (
	"bytes"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"time"

	"github.com/dop251/goja"

	"github.com/weir-stream/weir/internal/js/moment"
	"github.com/weir-stream/weir/internal/record"
)

// primitives makes numbers and strings, which belong to no runtime.
var primitives goja.Runtime

// Primitive returns a Go bool, number, string or *big.Int as a value that any runtime can use.
func Primitive(v any) goja.Value { return primitives.ToValue(v) }

// Integer is Primitive, without its allocations for a small number.
func (rt *Runtime) Integer(n int64) goja.Value {
	if uint64(n) >= uint64(len(rt.small)) {
		return Primitive(n)
	}
	if rt.small[n] == nil {
		rt.small[n] = Primitive(n)
	}
	return rt.small[n]
}

// maxExact is the greatest integer that a number tells apart from its neighbours.
const maxExact = 1<<53 - 1

// Value copies a JSON value into JavaScript. A missing value is undefined.
func (rt *Runtime) Value(v record.Value) goja.Value {
	switch v.Kind() {
	case record.KindNumber:
		return rt.number(v)
	case record.KindText:
		return Primitive(v.String())
	case record.KindBool:
		return Primitive(v.IsTrue())
	case record.KindNull:
		return goja.Null()
	case record.KindArray:
		var items []any
		for item := range v.Elements() {
			items = append(items, rt.Value(item))
		}
		return rt.VM.NewArray(items...)
	case record.KindObject:
		object := rt.VM.NewObject()
		for name, member := range v.Members() {
			rt.Define(object, name.String(), rt.Value(member))
		}
		return object
	}
	return goja.Undefined()
}

func (rt *Runtime) number(v record.Value) goja.Value {
	n, _, err := v.Number()
	if whole, ok := n.Int64(); ok && err == nil && -maxExact <= whole && whole <= maxExact {
		return rt.Integer(whole)
	}
	text := v.Bytes()
	if err == nil && !bytes.ContainsAny(text, ".eE") {
		large, _ := new(big.Int).SetString(string(text), 10)
		return Primitive(large)
	}
	f := parseFloat(string(text))
	const alwaysKept = 15
	if len(text) > alwaysKept || bytes.ContainsAny(text, "eE") {
		if nearest, ok := record.Float(f); !ok || err != nil || nearest.Cmp(n) != 0 {
			return rt.NewLong(LongNumber(text))
		}
	}
	return Primitive(f)
}

// parseFloat gives infinity for a number that is out of range, as JSON.parse does.
func parseFloat(text string) float64 {
	f, _ := strconv.ParseFloat(text, 64)
	return f
}

// A Class is a sort of object that Weir can store and write.
type Class uint8

// The classes. Plain includes the instances of a script's own classes.
const (
	Other Class = iota
	Plain
	Array
	Date
	Map
	Set
	Decimal
	Moment
)

// MomentValue is what a built-in moment exports.
type MomentValue = moment.Moment

var (
	promiseType  = reflect.TypeFor[*goja.Promise]()
	writableType = reflect.TypeFor[Writable]()
	decimalType  = reflect.TypeFor[*DecimalValue]()
	momentType   = reflect.TypeFor[*MomentValue]()
)

// Classify returns an object's class.
func (rt *Runtime) Classify(object *goja.Object) Class {
	switch name := object.ClassName(); {
	case name == "Array":
		return Array
	case name == "Date":
		return Date
	case object.Prototype() == rt.plain && name == "Object":
		return Plain
	case object.ExportType() == decimalType:
		return Decimal
	case object.ExportType() == momentType:
		return Moment
	}
	switch rt.tag(object) {
	case "Object":
		return Plain
	case "Map":
		return Map
	case "Set":
		return Set
	}
	return Other
}

func (rt *Runtime) tag(object *goja.Object) string {
	if tag := object.GetSymbol(goja.SymToStringTag); tag != nil && goja.IsString(tag) {
		return tag.String()
	}
	return object.ClassName()
}

// Noun says, for a message, what sort of thing a value is.
func (rt *Runtime) Noun(v goja.Value) string {
	switch v := v.(type) {
	case *goja.Symbol:
		return "a symbol"
	case *goja.Object:
		if _, ok := goja.AssertFunction(v); ok {
			return "a function"
		}
		return "an object of type " + rt.tag(v)
	case goja.String:
		return "text"
	}
	return v.String()
}

// Each visits what an object of a class holds. key is nil for an Array or a Set.
func (rt *Runtime) Each(object *goja.Object, class Class, visit func(key, value goja.Value)) {
	switch class {
	case Plain:
		for _, name := range object.Keys() {
			visit(Primitive(name), OrUndefined(object.Get(name)))
		}
	case Array:
		rt.checkList(object)
		for i := range object.Get("length").ToInteger() {
			visit(nil, OrUndefined(object.GetIdx(i)))
		}
	case Map, Set:
		rt.Invoke(object, "forEach", rt.Func(func(call goja.FunctionCall) goja.Value {
			if value := call.Argument(0); class == Set {
				visit(nil, value)
			} else {
				visit(call.Argument(1), value)
			}
			return nil
		}))
	}
}

// OrUndefined turns the nil of a property that is not there into undefined.
func OrUndefined(v goja.Value) goja.Value {
	if v == nil {
		return goja.Undefined()
	}
	return v
}

// NewCollection returns an empty Map or Set.
func (rt *Runtime) NewCollection(class Class) *goja.Object {
	constructor := rt.newMap
	if class == Set {
		constructor = rt.newSet
	}
	object, err := rt.VM.New(constructor)
	Must(err)
	return object
}

// NewDate returns a Date, which is invalid if millis is NaN.
func (rt *Runtime) NewDate(millis float64) *goja.Object {
	object, err := rt.VM.New(rt.date, Primitive(millis))
	Must(err)
	return object
}

// DateMillis returns a Date's time, or NaN.
func (rt *Runtime) DateMillis(date *goja.Object) float64 {
	if t, ok := date.Export().(time.Time); ok {
		return float64(t.UnixMilli())
	}
	return math.NaN()
}

// Millis returns a time as JavaScript counts it.
func Millis(t record.Time) int64 { return int64(t.Floor(time.Millisecond)) / int64(time.Millisecond) }
