package moment

import (
	"math"
	"strings"

	"github.com/dop251/goja"
)

// span reads the arguments of add: an amount and a unit, an object of them, or a duration.
func (l *Library) span(call goja.FunctionCall) (s span) {
	add := func(name, amount goja.Value) {
		n := amount.ToFloat()
		if math.IsNaN(n) && goja.IsString(amount) {
			l.unsupported("a length of time written as " + amount.String())
		} else if math.IsNaN(n) {
			l.throw("%s is not an amount of time", amount)
		}
		if !s.add(l.unit(name), n) {
			l.throw("%s is not a length of time", name)
		}
	}
	object, isObject := call.Argument(0).(*goja.Object)
	switch {
	case !isObject && goja.IsNumber(call.Argument(1)):
		add(call.Argument(0), call.Argument(1))
	case !isObject:
		add(call.Argument(1), call.Argument(0))
	case object.ExportType() == spanType:
		return *object.Export().(*span)
	default:
		for _, name := range object.Keys() {
			add(l.vm.ToValue(name), object.Get(name))
		}
	}
	return s
}

func (l *Library) addDurations() {
	l.define(l.Module, "duration", func(call goja.FunctionCall) goja.Value {
		var s span
		if len(call.Arguments) > 0 {
			s = l.span(call)
		}
		object := l.vm.NewDynamicObject(&s)
		must(object.SetPrototype(l.durations))
		return object
	})
	add := func(names string, f func(*span, goja.FunctionCall) float64) {
		l.define(l.durations, names, func(call goja.FunctionCall) goja.Value {
			s, ok := call.This.Export().(*span)
			if !ok {
				l.throw("expected a duration")
			}
			return l.vm.ToValue(f(s, call))
		})
	}
	for _, u := range []unit{years, quarters, months, weeks, days, hours, minutes, seconds, milliseconds} {
		name := unitNames[u][0] + "s"
		add("as"+strings.ToUpper(name[:1])+name[1:], func(s *span, _ goja.FunctionCall) float64 { return s.as(u) })
	}
	add("as", func(s *span, call goja.FunctionCall) float64 { return s.as(l.period(call.Argument(0))) })
	add("valueOf", func(s *span, _ goja.FunctionCall) float64 { return s.as(milliseconds) })
	for u, wraps := range map[unit]float64{hours: 24, minutes: 60, seconds: 60, milliseconds: 1000} {
		add(unitNames[u][0]+"s", func(s *span, _ goja.FunctionCall) float64 {
			return math.Mod(math.Trunc(s.as(u)), wraps)
		})
	}
	l.refuse(l.durations, "a duration's ", "humanize add subtract abs clone get days weeks months years toISOString toJSON toString locale isValid")
}
