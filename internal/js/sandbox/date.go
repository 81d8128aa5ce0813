package sandbox

import (
	"math"
	"regexp"
	"sync"
	"time"

	"github.com/dop251/goja"

	"github.com/weir-stream/weir/internal/js/value"
)

// goja's Date has no zone but time.Local, which belongs to the program that Weir
// is part of. Results must not depend on it, so all that would use it is replaced.

const fullLayout = "Mon Jan 02 2006 15:04:05 GMT-0700 (MST)"

var dateLayouts = map[string]string{
	"toString": fullLayout, "toDateString": "Mon Jan 02 2006", "toTimeString": "15:04:05 GMT-0700 (MST)",
	"toLocaleString": "01/02/2006, 15:04:05", "toLocaleDateString": "01/02/2006", "toLocaleTimeString": "15:04:05",
}

// dateWrapper is needed because a native constructor cannot return text when it is called without `new`.
var dateWrapper = sync.OnceValue(func() *goja.Program {
	return goja.MustCompile("built-in", "(create) => function Date() { return create.apply(new.target, arguments); }", true)
})

// keepDatesInUTC makes UTC the local zone of this sandbox.
func (s *Sandbox) keepDatesInUTC() {
	native := s.date.(*goja.Object)
	prototype := native.Get("prototype").(*goja.Object)
	s.keepDateMethodsInUTC(prototype)

	parse, utc := bind(native.Get("parse")), bind(native.Get("UTC"))
	parseInUTC := func(text goja.Value) goja.Value {
		return parse(nil, value.Primitive(withZone(text.ToString().String())))
	}
	must(native.Set("parse", func(call goja.FunctionCall) goja.Value { return parseInUTC(call.Argument(0)) }))

	construct, _ := goja.AssertConstructor(native)
	create := s.function(func(call goja.FunctionCall) goja.Value {
		subclass, isNew := call.This.(*goja.Object)
		if !isNew {
			return value.Primitive(s.h.Now.UTC().Format(fullLayout))
		}
		args := call.Arguments
		if len(args) > 1 {
			args = []goja.Value{utc(nil, args...)}
		} else if len(args) == 1 {
			if args[0] = s.dateArgument(args[0]); goja.IsString(args[0]) {
				args[0] = parseInUTC(args[0])
			}
		}
		object, err := construct(subclass, args...)
		must(err)
		return object
	})
	wrap, err := s.vm.RunProgram(dateWrapper())
	must(err)
	date := bind(wrap)(nil, create).(*goja.Object)
	for _, name := range []string{"prototype", "parse", "UTC", "now"} {
		must(date.DefineDataProperty(name, native.Get(name), goja.FLAG_FALSE, goja.FLAG_FALSE, goja.FLAG_FALSE))
	}
	must(prototype.Set("constructor", date))
	must(s.vm.Set("Date", date))
}

// dateArgument converts an object other than a Date to a primitive, as `new Date` does.
func (s *Sandbox) dateArgument(v goja.Value) goja.Value {
	object, ok := v.(*goja.Object)
	if !ok || object.ClassName() == "Date" {
		return v
	}
	if convert, ok := goja.AssertFunction(object.GetSymbol(goja.SymToPrimitive)); ok {
		result, err := convert(object, value.Primitive("default"))
		must(err)
		return result
	}
	result := s.invoke(object, "valueOf")
	if _, isObject := result.(*goja.Object); isObject {
		return object.ToString()
	}
	return result
}

func (s *Sandbox) keepDateMethodsInUTC(prototype *goja.Object) {
	for _, part := range []string{"FullYear", "Month", "Date", "Hours", "Minutes", "Seconds", "Milliseconds"} {
		must(prototype.Set("get"+part, prototype.Get("getUTC"+part)))
		must(prototype.Set("set"+part, prototype.Get("setUTC"+part)))
	}
	must(prototype.Set("getDay", prototype.Get("getUTCDay")))

	getTime, setYear := bind(prototype.Get("getTime")), bind(prototype.Get("setUTCFullYear"))
	define := func(name string, invalid any, of func(time.Time) any) {
		must(prototype.Set(name, func(call goja.FunctionCall) goja.Value {
			if millis := getTime(call.This); !goja.IsNaN(millis) {
				return s.vm.ToValue(of(time.UnixMilli(millis.ToInteger()).UTC()))
			}
			return s.vm.ToValue(invalid)
		}))
	}
	for name, layout := range dateLayouts {
		define(name, "Invalid Date", func(t time.Time) any { return t.Format(layout) })
	}
	define("getTimezoneOffset", math.NaN(), func(time.Time) any { return 0 })
	define("getYear", math.NaN(), func(t time.Time) any { return t.Year() - 1900 })
	must(prototype.Set("setYear", func(call goja.FunctionCall) goja.Value {
		year := math.Trunc(call.Argument(0).ToFloat())
		if year >= 0 && year <= 99 {
			year += 1900
		}
		return setYear(call.This, value.Primitive(year))
	}))
}

// bind returns a built-in function for native code to call.
func bind(function goja.Value) func(this goja.Value, args ...goja.Value) goja.Value {
	f, _ := goja.AssertFunction(function)
	return func(this goja.Value, args ...goja.Value) goja.Value {
		result, err := f(this, args...)
		must(err)
		return result
	}
}

const isoDate = `^(?:[+-]\d{6}|\d{4})(?:-(?:0[1-9]|[1-9]\d)){0,2}`

var (
	isoWithoutZone = regexp.MustCompile(isoDate + `T[\d:.,]+$`)
	// A date alone is in UTC already.
	otherISO = regexp.MustCompile(isoDate + `(?:T|(?:Z|[+-](?:[01]\d|2[0-3]):?[0-5]\d)?$)`)
)

// withZone makes text that names no zone name UTC.
func withZone(text string) string {
	switch {
	case isoWithoutZone.MatchString(text):
		return text + "Z"
	case otherISO.MatchString(text):
		return text
	}
	return "UTC " + text // in the free form, a later zone replaces an earlier one
}
