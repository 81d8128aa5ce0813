package moment

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/weir-stream/weir/internal/js/value"
)

// A query and a change take the moment by value, which keeps it off Go's heap.
type (
	query  func(Moment, value.Args) value.Value
	change func(Moment, value.Args) Moment
)

func (l *Library) self(v value.Value) Moment {
	if v.Kind() != value.KindMoment {
		l.h.Throw("expected a moment")
	}
	return Moment(v.Moment())
}

func (l *Library) define(names string, method value.Native) {
	for name := range strings.FieldsSeq(names) {
		l.Moments.Methods[name] = method
	}
}

// query adds a method that gives ifInvalid for an invalid moment.
//
//go:noinline
func (l *Library) query(names string, ifInvalid value.Value, f query) {
	l.define(names, func(_ *value.Heap, this value.Value, args value.Args) value.Value {
		if m := l.self(this); m.Valid {
			return f(m, args)
		}
		return ifInvalid
	})
}

// test adds a method that is false for an invalid moment.
//
//go:noinline
func (l *Library) test(names string, f func(Moment, value.Args) bool) {
	l.query(names, value.Bool(false), func(m Moment, args value.Args) value.Value { return value.Bool(f(m, args)) })
}

// change adds a method that changes a valid moment and returns it.
//
//go:noinline
func (l *Library) change(names string, f change) {
	l.define(names, func(h *value.Heap, this value.Value, args value.Args) value.Value {
		if m := l.self(this); m.Valid {
			h.SetMoment(this, value.Moment(f(m, args)))
		}
		return this
	})
}

// access adds a method that is get with no argument, and otherwise set.
//
//go:noinline
func (l *Library) access(names string, get func(Moment) value.Value, set change) {
	l.define(names, func(h *value.Heap, this value.Value, args value.Args) value.Value {
		switch m, reads := l.self(this), args.At(0).IsNullish(); {
		case reads && m.Valid:
			return get(m)
		case reads:
			return value.NaN()
		case m.Valid:
			h.SetMoment(this, value.Moment(set(m, args)))
		}
		return this
	})
}

func (l *Library) addMethods() {
	l.define("clone", func(h *value.Heap, this value.Value, _ value.Args) value.Value {
		return h.NewMoment(value.Moment(l.self(this)))
	})
	l.define("toDate", func(h *value.Heap, this value.Value, _ value.Args) value.Value {
		l.self(this)
		return h.NewDate(h.Millis(this))
	})
	for name, sign := range map[string]float64{"add": 1, "subtract": -1} {
		l.change(name, func(m Moment, args value.Args) Moment {
			m.add(l.span(args), sign)
			return m
		})
	}
	l.change("startOf", func(m Moment, args value.Args) Moment {
		m.startOf(l.period(args.At(0)))
		return m
	})
	l.change("endOf", func(m Moment, args value.Args) Moment {
		m.endOf(l.period(args.At(0)))
		return m
	})
	l.addParts()
	l.addZones()
	l.addComparisons()
	l.addSpellings()
}

func (l *Library) addParts() {
	for u := years; u <= isoWeekYears; u++ {
		l.access(unitNames[u][0]+" "+unitNames[u][0]+"s", func(m Moment) value.Value { return value.Int(m.get(u)) },
			func(m Moment, args value.Args) Moment { return l.set(m, u, args[0]) })
	}
	nan := value.NaN()
	l.query("get", nan, func(m Moment, args value.Args) value.Value { return value.Int(m.get(l.unit(args.At(0)))) })
	l.change("set", func(m Moment, args value.Args) Moment {
		if args.At(0).IsPrimitive() {
			return l.set(m, l.unit(args.At(0)), args.At(1))
		}
		var given [][2]value.Value
		l.eachMember(args[0], func(name, v value.Value) { given = append(given, [2]value.Value{name, v}) })
		slices.SortStableFunc(given, func(a, b [2]value.Value) int { return int(l.unit(a[0])) - int(l.unit(b[0])) })
		for _, member := range given {
			m = l.set(m, l.unit(member[0]), member[1])
		}
		return m
	})
	l.test("isValid", func(Moment, value.Args) bool { return true })
	l.test("isLeapYear", func(m Moment, _ value.Args) bool { return daysIn(m.get(years), time.February) == 29 })
	l.query("valueOf", nan, func(m Moment, _ value.Args) value.Value { return value.Int(m.Millis) })
	l.query("unix", nan, func(m Moment, _ value.Args) value.Value { return value.Int(m.unix()) })
	l.query("daysInMonth", nan, func(m Moment, _ value.Args) value.Value { return value.Int(daysIn(m.get(years), m.wall().Month())) })
}

func (l *Library) set(m Moment, u unit, v value.Value) Moment {
	const most = 1 << 31
	setByName := func(layout string) {
		if named := l.parse(v.Text(), value.Text(layout), false, new(parts)); named.Valid {
			m.set(u, named.get(u))
		}
	}
	switch n := l.h.Float(v); {
	case u >= weekYears:
		l.h.Throw("%s", unsupported("setting "+unitNames[u][0]))
	case math.Abs(n) < most:
		m.set(u, int(n))
	case v.IsText() && u == months:
		setByName("MMM")
	case v.IsText() && (u == days || u == isoWeekdays):
		setByName("ddd")
	default:
		l.h.Throw("%.60s cannot be a moment's %s", l.h.String(v), unitNames[u][0])
	}
	return m
}

func (l *Library) addZones() {
	for name, fixed := range map[string]bool{"utc": true, "local": false} {
		l.change(name, func(m Moment, args value.Args) Moment {
			m.setOffset(0, args.At(0).Truthy())
			m.Fixed = fixed
			return m
		})
	}
	l.access("utcOffset", func(m Moment) value.Value { return value.Number(float64(m.Offset) / minute) }, func(m Moment, args value.Args) Moment {
		m.setOffset(l.offset(args[0]), args.At(1).Truthy())
		return m
	})
	l.access("tz", func(m Moment) value.Value {
		if m.Zone == nil {
			return value.Undefined()
		}
		return value.Text(m.Zone.String())
	}, func(m Moment, args value.Args) Moment {
		if zone := l.zone(args[0]); args.At(1).Truthy() {
			m.placeIn(zone)
		} else {
			m.showIn(zone)
		}
		return m
	})
	l.test("isUtc isUTC", func(m Moment, _ value.Args) bool { return m.Fixed && m.Offset == 0 })
	l.test("isUtcOffset", func(m Moment, _ value.Args) bool { return m.Fixed })
	l.test("isLocal", func(m Moment, _ value.Args) bool { return !m.Fixed })
	l.query("zoneAbbr", value.Text(""), func(m Moment, _ value.Args) value.Value { return value.Text(m.abbreviation(false)) })
	l.query("zoneName", value.Text(""), func(m Moment, _ value.Args) value.Value { return value.Text(m.abbreviation(true)) })
	l.test("isDST", func(m Moment, _ value.Args) bool {
		january, june := m, m
		january.set(months, 0)
		june.set(months, 5)
		return m.Offset > min(january.Offset, june.Offset)
	})
}

// offset reads minutes, hours if the number is small, or the offset in some text.
func (l *Library) offset(v value.Value) int64 {
	if !v.IsText() {
		if n := l.h.Float(v); math.Abs(n) < 16 {
			return int64(n * hour)
		} else if math.Abs(n) <= 24*60 {
			return int64(n * minute)
		}
	}
	text := cursor(l.h.String(v))
	for start := len(text) - 1; start >= 0; start-- {
		rest := text[start:]
		if offset, ok := rest.offset(); ok {
			return offset
		}
	}
	l.h.Throw("%.60q is not an offset from UTC; for a named zone use tz()", string(text))
	return 0
}

func (l *Library) addComparisons() {
	order := func(m Moment, with, period value.Value) (order int, valid bool) {
		other := l.moment(value.Args{with})
		return m.compare(other.Millis, l.period(period)), other.Valid
	}
	for name, orders := range map[string][]int{"isBefore": {-1}, "isSame": {0}, "isAfter": {1}, "isSameOrBefore": {-1, 0}, "isSameOrAfter": {0, 1}} {
		l.test(name, func(m Moment, args value.Args) bool {
			found, valid := order(m, args.At(0), args.At(1))
			return valid && slices.Contains(orders, found)
		})
	}
	l.test("isBetween", func(m Moment, args value.Args) bool {
		from, fromValid := order(m, args.At(0), args.At(2))
		to, toValid := order(m, args.At(1), args.At(2))
		ends := "()"
		if given := args.At(3); given.IsText() && len(given.Text()) == 2 {
			ends = given.Text()
		}
		return fromValid && toValid && (from > 0 || from == 0 && ends[0] != '(') && (to < 0 || to == 0 && ends[1] != ')')
	})
	l.query("diff", value.NaN(), func(m Moment, args value.Args) value.Value {
		other := l.moment(value.Args{args.At(0)})
		if !other.Valid {
			return value.NaN()
		}
		n := m.diff(other, l.period(args.At(1)))
		if !args.At(2).Truthy() {
			return value.Int(int64(n))
		}
		return value.Number(n)
	})
}

func (l *Library) addSpellings() {
	h, invalid := l.h, value.Text("Invalid date")
	spell := func(m Moment, layout string) value.Value { return l.layout(layout).spell(h, m) }
	l.query("format", invalid, func(m Moment, args value.Args) value.Value {
		switch {
		case args.At(0).Truthy():
			return spell(m, h.String(args[0]))
		case m.Fixed && m.Offset == 0:
			return spell(m, "YYYY-MM-DDTHH:mm:ss[Z]")
		}
		return spell(m, "YYYY-MM-DDTHH:mm:ssZ")
	})
	l.query("toString", invalid, func(m Moment, _ value.Args) value.Value { return spell(m, "ddd MMM DD YYYY HH:mm:ss [GMT]ZZ") })
	l.query("toISOString toJSON", value.Null(), func(m Moment, args value.Args) value.Value {
		if !args.At(0).Equals(value.Bool(true)) {
			return h.NewText(value.AppendISO(h.Buffer(), m.Millis))
		}
		clock := value.AppendISO(h.Buffer(), m.Millis+m.Offset)
		return h.NewText(appendOffset(clock[:len(clock)-len("Z")], m.Offset, true))
	})
	l.query("toArray", value.Null(), func(m Moment, _ value.Args) value.Value {
		list := h.New(value.KindArray, len(arrayUnits))
		for _, u := range arrayUnits {
			h.Append(list, value.Int(m.get(u)))
		}
		return list.Value()
	})
	l.query("toObject", value.Null(), func(m Moment, _ value.Args) value.Value {
		o := h.NewPlain(len(arrayUnits))
		for i, name := range []string{"years", "months", "date", "hours", "minutes", "seconds", "milliseconds"} {
			h.Define(o, name, value.Int(m.get(arrayUnits[i])), value.FromScript)
		}
		return o.Value()
	})
}
