package moment

import (
	"bytes"
	"math"
	"slices"
	"time"

	"github.com/dop251/goja"
)

func (l *Library) self(v goja.Value) *Moment {
	if object, _ := v.(*goja.Object); object != nil && object == l.newest {
		return l.newestMoment
	}
	m, ok := v.Export().(*Moment)
	if !ok {
		l.throw("expected a moment")
	}
	return m
}

// query adds a method that gives ifInvalid for an invalid moment.
func (l *Library) query(names string, ifInvalid any, f func(*Moment, goja.FunctionCall) any) {
	l.define(l.moments, names, func(call goja.FunctionCall) goja.Value {
		if m := l.self(call.This); m.valid {
			return l.vm.ToValue(f(m, call))
		}
		return l.vm.ToValue(ifInvalid)
	})
}

// change adds a method that changes a valid moment and returns it.
func (l *Library) change(names string, f func(*Moment, goja.FunctionCall)) {
	l.define(l.moments, names, func(call goja.FunctionCall) goja.Value {
		if m := l.self(call.This); m.valid {
			f(m, call)
		}
		return call.This
	})
}

// access adds a method that is get with no argument, and otherwise set.
func (l *Library) access(names string, get func(*Moment) any, set func(*Moment, goja.FunctionCall)) {
	l.define(l.moments, names, func(call goja.FunctionCall) goja.Value {
		m, reads := l.self(call.This), goja.IsUndefined(call.Argument(0)) || goja.IsNull(call.Argument(0))
		switch {
		case reads && m.valid:
			return l.vm.ToValue(get(m))
		case reads:
			return goja.NaN()
		case m.valid:
			set(m, call)
		}
		return call.This
	})
}

func (l *Library) addMethods() {
	l.define(l.moments, "clone", func(call goja.FunctionCall) goja.Value { return l.Object(*l.self(call.This)) })
	l.define(l.moments, "toDate", func(call goja.FunctionCall) goja.Value { return l.newDate(l.vm.ToValue(l.self(call.This).Millis())) })
	l.change("add", func(m *Moment, call goja.FunctionCall) { m.add(l.span(call), 1) })
	l.change("subtract", func(m *Moment, call goja.FunctionCall) { m.add(l.span(call), -1) })
	l.change("startOf", func(m *Moment, call goja.FunctionCall) { m.startOf(l.period(call.Argument(0))) })
	l.change("endOf", func(m *Moment, call goja.FunctionCall) { m.endOf(l.period(call.Argument(0))) })
	l.addParts()
	l.addZones()
	l.addComparisons()
	l.addSpellings()
}

func (l *Library) addParts() {
	for u := years; u <= isoWeekYears; u++ {
		l.access(unitNames[u][0]+" "+unitNames[u][0]+"s", func(m *Moment) any { return m.get(u) },
			func(m *Moment, call goja.FunctionCall) { l.set(m, u, call.Argument(0)) })
	}
	nan := math.NaN()
	l.query("get", nan, func(m *Moment, call goja.FunctionCall) any { return m.get(l.unit(call.Argument(0))) })
	l.change("set", func(m *Moment, call goja.FunctionCall) {
		values, ok := call.Argument(0).(*goja.Object)
		if !ok {
			l.set(m, l.unit(call.Argument(0)), call.Argument(1))
			return
		}
		names := values.Keys()
		slices.SortStableFunc(names, func(a, b string) int { return int(unitNamed(a)) - int(unitNamed(b)) })
		for _, name := range names {
			l.set(m, l.unit(l.vm.ToValue(name)), values.Get(name))
		}
	})
	l.query("isValid", false, func(*Moment, goja.FunctionCall) any { return true })
	l.query("valueOf", nan, func(m *Moment, _ goja.FunctionCall) any { return m.millis })
	l.query("unix", nan, func(m *Moment, _ goja.FunctionCall) any { return m.unix() })
	l.query("daysInMonth", nan, func(m *Moment, _ goja.FunctionCall) any { return daysIn(m.get(years), m.wall().Month()) })
	l.query("isLeapYear", false, func(m *Moment, _ goja.FunctionCall) any { return daysIn(m.get(years), time.February) == 29 })
}

func (l *Library) set(m *Moment, u unit, value goja.Value) {
	const most = 1 << 31
	switch n := value.ToFloat(); {
	case u >= weekYears:
		l.unsupported("setting " + unitNames[u][0])
	case math.Abs(n) < most:
		m.set(u, int(n))
	case goja.IsString(value) && u == months:
		if named, _ := l.parse(value.String(), l.vm.ToValue("MMM"), false); named.valid {
			m.set(u, named.get(u))
		}
	case goja.IsString(value) && (u == days || u == isoWeekdays):
		if named, _ := l.parse(value.String(), l.vm.ToValue("ddd"), false); named.valid {
			m.set(u, named.get(u))
		}
	default:
		l.throw("%.60s cannot be a moment's %s", value.String(), unitNames[u][0])
	}
}

func (l *Library) addZones() {
	l.change("utc", func(m *Moment, call goja.FunctionCall) { m.setOffset(0, call.Argument(0).ToBoolean()) })
	l.change("local", func(m *Moment, call goja.FunctionCall) {
		m.setOffset(0, call.Argument(0).ToBoolean())
		m.fixed = false
	})
	l.refuse(l.moments, "parseZone as a method, not moment.", "parseZone")
	l.access("utcOffset", func(m *Moment) any { return float64(m.offset) / minute }, func(m *Moment, call goja.FunctionCall) {
		m.setOffset(l.offset(call.Argument(0)), call.Argument(1).ToBoolean())
	})
	l.access("tz", func(m *Moment) any {
		if m.zone == nil {
			return goja.Undefined()
		}
		return m.zone.String()
	}, func(m *Moment, call goja.FunctionCall) {
		if zone := l.zone(call.Argument(0)); call.Argument(1).ToBoolean() {
			m.placeIn(zone)
		} else {
			m.showIn(zone)
		}
	})
	l.query("isUtc isUTC", false, func(m *Moment, _ goja.FunctionCall) any { return m.fixed && m.offset == 0 })
	l.query("isUtcOffset", false, func(m *Moment, _ goja.FunctionCall) any { return m.fixed })
	l.query("isLocal", false, func(m *Moment, _ goja.FunctionCall) any { return !m.fixed })
	l.query("zoneAbbr", "", func(m *Moment, _ goja.FunctionCall) any { return m.abbreviation(false) })
	l.query("zoneName", "", func(m *Moment, _ goja.FunctionCall) any { return m.abbreviation(true) })
	l.query("isDST", false, func(m *Moment, _ goja.FunctionCall) any {
		january, june := *m, *m
		january.set(months, 0)
		june.set(months, 5)
		return m.offset > min(january.offset, june.offset)
	})
}

// offset reads minutes, hours if the number is small, or the offset in some text.
func (l *Library) offset(v goja.Value) int64 {
	if n := v.ToFloat(); !goja.IsString(v) && math.Abs(n) < 16 {
		return int64(n * hour)
	} else if !goja.IsString(v) && math.Abs(n) <= 24*60 {
		return int64(n * minute)
	}
	text := cursor(v.String())
	for start := len(text) - 1; start >= 0; start-- {
		rest := text[start:]
		if offset, ok := rest.offset(); ok {
			return offset
		}
	}
	l.throw("%.60q is not an offset from UTC; for a named zone use tz()", v.String())
	return 0
}

func (l *Library) addComparisons() {
	order := func(m *Moment, with, period goja.Value) (order int, valid bool) {
		other := l.moment([]goja.Value{with})
		return m.compare(other.millis, l.period(period)), other.valid
	}
	for name, orders := range map[string][]int{"isBefore": {-1}, "isSame": {0}, "isAfter": {1}, "isSameOrBefore": {-1, 0}, "isSameOrAfter": {0, 1}} {
		l.query(name, false, func(m *Moment, call goja.FunctionCall) any {
			found, valid := order(m, call.Argument(0), call.Argument(1))
			return valid && slices.Contains(orders, found)
		})
	}
	l.query("isBetween", false, func(m *Moment, call goja.FunctionCall) any {
		from, fromValid := order(m, call.Argument(0), call.Argument(2))
		to, toValid := order(m, call.Argument(1), call.Argument(2))
		ends := "()"
		if given := call.Argument(3); goja.IsString(given) && len(given.String()) == 2 {
			ends = given.String()
		}
		return fromValid && toValid && (from > 0 || from == 0 && ends[0] != '(') && (to < 0 || to == 0 && ends[1] != ')')
	})
	l.query("diff", math.NaN(), func(m *Moment, call goja.FunctionCall) any {
		other := l.moment([]goja.Value{call.Argument(0)})
		if !other.valid {
			return math.NaN()
		}
		n := m.diff(other, l.period(call.Argument(1)))
		if !call.Argument(2).ToBoolean() {
			return int64(n)
		}
		return n
	})
}

func (l *Library) addSpellings() {
	const invalid = "Invalid date"
	spell := func(m *Moment, layout string) goja.Value {
		if l.text = m.appendFormatted(l.text[:0], l.tokens(layout)); l.lastValue == nil || !bytes.Equal(l.text, l.lastText) {
			l.lastValue, l.lastText = l.vm.ToValue(string(l.text)), append(l.lastText[:0], l.text...)
		}
		return l.lastValue
	}
	l.query("format", invalid, func(m *Moment, call goja.FunctionCall) any {
		switch {
		case call.Argument(0).ToBoolean():
			return spell(m, call.Argument(0).String())
		case m.fixed && m.offset == 0:
			return spell(m, "YYYY-MM-DDTHH:mm:ss[Z]")
		}
		return spell(m, "YYYY-MM-DDTHH:mm:ssZ")
	})
	l.query("toString", invalid, func(m *Moment, _ goja.FunctionCall) any { return spell(m, "ddd MMM DD YYYY HH:mm:ss [GMT]ZZ") })
	l.query("toISOString toJSON", nil, func(m *Moment, call goja.FunctionCall) any {
		if call.Argument(0).StrictEquals(l.vm.ToValue(true)) {
			l.text = appendOffset(appendISOClock(l.text[:0], m.millis+m.offset), m.offset, true)
		} else {
			l.text = AppendISO(l.text[:0], m.millis)
		}
		return string(l.text)
	})
	l.query("toArray", nil, func(m *Moment, _ goja.FunctionCall) any {
		var values []any
		for _, u := range arrayUnits {
			values = append(values, m.get(u))
		}
		return l.vm.NewArray(values...)
	})
	l.query("toObject", nil, func(m *Moment, _ goja.FunctionCall) any {
		object := l.vm.NewObject()
		for i, name := range []string{"years", "months", "date", "hours", "minutes", "seconds", "milliseconds"} {
			must(object.Set(name, m.get(arrayUnits[i])))
		}
		return object
	})
}
