package moment

import (
	"math"
	"strings"

	"github.com/weir-stream/weir/internal/js/value"
)

// A duration's slots have its number of milliseconds, which is how operators see it, and then its span.

func (l *Library) newDuration(h *value.Heap, _ value.Value, args value.Args) value.Value {
	var s span
	if len(args) > 0 {
		s = l.span(args)
	}
	slots := h.Values(4)
	for i, n := range [...]float64{s.as(milliseconds), s.months, s.days, s.millis} {
		slots[i] = value.Number(n)
	}
	return h.NewWith(value.KindDuration, slots).Value()
}

func (l *Library) spanOf(duration value.Value) span {
	if duration.Kind() != value.KindDuration {
		l.h.Throw("expected a duration")
	}
	slots := duration.Object().Slots()
	return span{slots[1].Float(), slots[2].Float(), slots[3].Float()}
}

// span reads the arguments of add: an amount and a unit, an object of them, or a duration.
func (l *Library) span(args value.Args) (s span) {
	h := l.h
	add := func(name, amount value.Value) {
		n := h.Float(amount)
		if math.IsNaN(n) && amount.IsText() {
			h.Throw("%s", unsupported("a length of time written as "+amount.Text()))
		} else if math.IsNaN(n) {
			h.Throw("%s is not an amount of time", h.String(amount))
		}
		if !s.add(l.unit(name), n) {
			h.Throw("%s is not a length of time", h.String(name))
		}
	}
	switch first := args.At(0); {
	case first.Kind() == value.KindDuration:
		return l.spanOf(first)
	case !first.IsPrimitive():
		l.eachMember(first, add)
	case args.At(1).IsNumber():
		add(first, args[1])
	default:
		add(args.At(1), first)
	}
	return s
}

func (l *Library) addDurations() {
	l.Durations = value.Class{
		Methods: value.Methods{},
		Refused: refuse("a duration's ", "humanize add subtract abs clone get days weeks months years toISOString toJSON toString locale isValid"),
	}
	add := func(name string, f func(span, value.Args) float64) {
		l.Durations.Methods[name] = func(_ *value.Heap, this value.Value, args value.Args) value.Value {
			return value.Number(f(l.spanOf(this), args))
		}
	}
	for _, u := range []unit{years, quarters, months, weeks, days, hours, minutes, seconds, milliseconds} {
		name := unitNames[u][0] + "s"
		add("as"+strings.ToUpper(name[:1])+name[1:], func(s span, _ value.Args) float64 { return s.as(u) })
	}
	add("as", func(s span, args value.Args) float64 { return s.as(l.period(args.At(0))) })
	add("valueOf", func(s span, _ value.Args) float64 { return s.as(milliseconds) })
	for u, wraps := range map[unit]float64{hours: 24, minutes: 60, seconds: 60, milliseconds: 1000} {
		add(unitNames[u][0]+"s", func(s span, _ value.Args) float64 { return math.Mod(math.Trunc(s.as(u)), wraps) })
	}
}
