package library

import (
	"math"
	"strings"
	"time"

	"github.com/weir-stream/weir/internal/js/value"
)

func newDate() value.Value {
	construct := func(h *value.Heap, _ value.Value, args value.Args) value.Value {
		switch {
		case len(args) == 0:
			return h.NewDate(float64(h.NowMillis()))
		case len(args) > 1:
			return h.NewDate(fromParts(h, args))
		case args[0].IsText():
			return h.NewDate(ParseDate(h, args[0]))
		}
		return h.NewDate(h.Float(args[0]))
	}
	return (&value.Builtin{Call: Bail, Construct: construct, Makes: value.KindDate, Members: value.Methods{
		"now": func(h *value.Heap, _ value.Value, _ value.Args) value.Value { return value.Int(h.NowMillis()) },
		"UTC": func(h *value.Heap, _ value.Value, args value.Args) value.Value {
			return value.Number(fromParts(h, args))
		},
		"parse": func(h *value.Heap, _ value.Value, args value.Args) value.Value {
			return value.Number(ParseDate(h, h.ToText(args.At(0))))
		},
	}.Members()}).Value()
}

// ParseDate is Date.parse.
func ParseDate(h *value.Heap, text value.Value) float64 {
	s, layout := text.Text(), ""
	switch {
	case len(s) == len(time.DateOnly):
		layout = time.DateOnly
	// goja may move a year before 100 that is not in ISO's form.
	case len(s) == len(time.DateTime) && s[10] == ' ' && s[11] != ' ' && s[13] == ':' && s[0] != '0':
		layout = time.DateTime
	case len(s) == len(time.DateTime) && s[10] == 'T' && s[13] == ':':
		layout = "2006-01-02T15:04:05"
	// Go also takes an hour of one digit, a decimal comma and offsets of 24 hours or 60 minutes.
	case len(s) >= len("2006-01-02T15:04:05Z") && s[13] == ':' && s[19] != ',' && (s[len(s)-1] == 'Z' || s[len(s)-5] < '2' && s[len(s)-2] < '6'):
		layout = time.RFC3339
	}
	if layout != "" {
		if t, err := time.Parse(layout, s); err == nil {
			return float64(t.UnixMilli())
		}
	}
	return h.Borrow("Date.parse", value.Undefined(), text).Float()
}

// dateParts are a date's numbers in the order of the constructor's arguments. Months count from 0.
type dateParts [7]int

var partNames = [len(dateParts{})]string{"FullYear", "Month", "Date", "Hours", "Minutes", "Seconds", "Milliseconds"}

func partsOf(t time.Time) dateParts {
	year, month, date := t.Date()
	hour, minute, second := t.Clock()
	return dateParts{year, int(month) - 1, date, hour, minute, second, t.Nanosecond() / 1e6}
}

// with returns the time that the parts give, once those from first on are replaced.
func (p dateParts) with(h *value.Heap, first int, given value.Args) float64 {
	// Within these bounds the time is in range, and nothing overflows.
	const mostYears, most = 100_000, 1_000_000
	for i, v := range given {
		f := h.Float(v)
		if !(math.Abs(f) < most) || first+i == 0 && math.Abs(f) > mostYears {
			h.Bail()
		}
		p[first+i] = int(f)
	}
	millis := float64(time.Date(p[0], time.Month(p[1]+1), p[2], p[3], p[4], p[5], 0, time.UTC).UnixMilli() + int64(p[6]))
	if math.Abs(millis) > value.Farthest {
		h.Bail()
	}
	return millis
}

func fromParts(h *value.Heap, args value.Args) float64 {
	const firstFullYear = 100
	if !(h.Float(args.At(0)) >= firstFullYear) {
		h.Bail()
	}
	return dateParts{2: 1}.with(h, 0, args[:min(len(args), len(partNames))])
}

func dateMethods() value.Methods {
	millis := func(h *value.Heap, this value.Value, _ value.Args) value.Value { return value.Number(h.Millis(this)) }
	iso := func(h *value.Heap, this value.Value, _ value.Args) value.Value {
		return h.NewText(value.AppendISO(h.Buffer(), timeOf(h, this).UnixMilli()))
	}
	methods := value.Methods{
		"getTime": millis, "valueOf": millis, "toISOString": iso, "toJSON": iso,
		"getTimezoneOffset": getter(func(time.Time) int { return 0 }),
		"setTime": func(h *value.Heap, this value.Value, args value.Args) value.Value {
			h.SetDate(this, h.Float(args.At(0)))
			return value.Number(h.Millis(this))
		},
	}
	for name := range strings.FieldsSeq("toString toDateString toTimeString toUTCString toLocaleString toLocaleDateString toLocaleTimeString") {
		function := "((millis, ...options) => new Date(millis)." + name + "(...options))"
		methods[name] = func(h *value.Heap, this value.Value, args value.Args) value.Value {
			return h.Borrow(function, value.Undefined(), append(value.Args{millis(h, this, nil)}, args...)...)
		}
	}
	getters := [...]func(time.Time) int{time.Time.Year, func(t time.Time) int { return int(t.Month()) - 1 }, time.Time.Day,
		time.Time.Hour, time.Time.Minute, time.Time.Second, func(t time.Time) int { return t.Nanosecond() / 1e6 }}
	for _, zone := range []string{"", "UTC"} {
		methods["get"+zone+"Day"] = getter(func(t time.Time) int { return int(t.Weekday()) })
		for i, name := range partNames {
			methods["get"+zone+name], methods["set"+zone+name] = getter(getters[i]), setter(i)
		}
	}
	return methods
}

func timeOf(h *value.Heap, date value.Value) time.Time {
	millis := h.Millis(date)
	if math.IsNaN(millis) {
		h.Bail()
	}
	return time.UnixMilli(int64(millis)).UTC()
}

func getter(part func(time.Time) int) value.Native {
	return func(h *value.Heap, this value.Value, _ value.Args) value.Value {
		if math.IsNaN(h.Millis(this)) {
			return value.NaN()
		}
		return value.Int(part(timeOf(h, this)))
	}
}

// setter takes the part's number. A setter also takes the smaller parts of the date, or of the clock.
func setter(first int) value.Native {
	const hours = 3
	end := len(partNames)
	if first < hours {
		end = hours
	}
	return func(h *value.Heap, this value.Value, args value.Args) value.Value {
		if len(args) == 0 || len(args) > end-first {
			h.Bail()
		}
		h.SetDate(this, partsOf(timeOf(h, this)).with(h, first, args))
		return value.Number(h.Millis(this))
	}
}
