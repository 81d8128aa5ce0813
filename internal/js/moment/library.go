package moment

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/dop251/goja"
)

// A Library is the module in one runtime.
type Library struct {
	// Module is what require('moment') gives.
	Module *goja.Object

	vm                 *goja.Runtime
	now                func() int64
	moments, durations *goja.Object
	date, iso8601      goja.Value
	layouts            map[string][]token
	units              map[string]unit
	// A method is mostly called on the moment that was made last.
	newest        *goja.Object
	newestMoment  *Moment
	newestIsSpare bool
	// Records that come together mostly want the same layout, and often the same text.
	lastLayout     string
	lastTokens     []token
	text, lastText []byte
	lastValue      goja.Value
}

// NoProperties is a goja.DynamicObject whose properties are all its prototype's.
type NoProperties struct{}

// Get finds nothing.
func (NoProperties) Get(string) goja.Value { return nil }

// Set refuses.
func (NoProperties) Set(string, goja.Value) bool { return false }

// Has finds nothing.
func (NoProperties) Has(string) bool { return false }

// Delete has nothing to do.
func (NoProperties) Delete(string) bool { return true }

// Keys lists nothing.
func (NoProperties) Keys() []string { return nil }

var (
	momentType = reflect.TypeFor[*Moment]()
	spanType   = reflect.TypeFor[*span]()
)

// New makes the module. now gives the present in milliseconds.
func New(vm *goja.Runtime, now func() int64) *Library {
	l := &Library{
		vm: vm, now: now, date: vm.Get("Date"), iso8601: vm.NewObject(), moments: vm.NewObject(), durations: vm.NewObject(),
		layouts: map[string][]token{}, units: map[string]unit{},
	}
	l.Module = vm.ToValue(func(call goja.FunctionCall) goja.Value {
		return l.Object(l.moment(call.Arguments))
	}).(*goja.Object)
	l.define(l.Module, "prototype", l.moments)
	l.define(l.Module, "ISO_8601", l.iso8601)
	l.addFunctions()
	l.addMethods()
	l.addLastUses()
	l.addDurations()
	l.refuse(l.Module, "moment.", "locale lang localeData defineLocale updateLocale locales months monthsShort weekdays weekdaysShort weekdaysMin "+
		"normalizeUnits relativeTimeThreshold relativeTimeRounding calendarFormat parseTwoDigitYear fn version RFC_2822 HTML5_FMT")
	l.refuse(l.moments, "a moment's ", "calendar from fromNow to toNow locale lang localeData invalidAt parsingFlags creationData "+
		"eraName eraNarrow eraAbbr eraYear weeksInYear weeksInWeekYear isoWeeksInYear isoWeeksInISOWeekYear zone min max inspect hasAlignedHourOffset")
	for _, object := range []*goja.Object{l.Module, l.moments, l.durations} {
		freeze, _ := goja.AssertFunction(vm.Get("Object").(*goja.Object).Get("freeze"))
		_, err := freeze(nil, object)
		must(err)
	}
	return l
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func (l *Library) define(object *goja.Object, names string, value any) {
	for name := range strings.FieldsSeq(names) {
		must(object.DefineDataProperty(name, l.vm.ToValue(value), goja.FLAG_FALSE, goja.FLAG_FALSE, goja.FLAG_FALSE))
	}
}

func (l *Library) throw(format string, args ...any) {
	panic(l.vm.NewTypeError("%s", fmt.Sprintf(format, args...)))
}

func (l *Library) unsupported(what string) {
	l.throw("%s is not in the built-in moment; run `npm install moment` (or moment-timezone) beside the script, and that is used instead", what)
}

// refuse makes the mere reading of each name an error.
func (l *Library) refuse(object *goja.Object, prefix, names string) {
	for name := range strings.FieldsSeq(names) {
		getter := l.vm.ToValue(func(goja.FunctionCall) goja.Value { l.unsupported(prefix + name); return nil })
		must(object.DefineAccessorProperty(name, getter, nil, goja.FLAG_FALSE, goja.FLAG_FALSE))
	}
}

func (l *Library) items(array goja.Value) (items []goja.Value) {
	l.vm.ForOf(array, func(item goja.Value) bool { items = append(items, item); return true })
	return items
}

func classOf(v goja.Value) string {
	if object, ok := v.(*goja.Object); ok {
		return object.ClassName()
	}
	return ""
}

const mostRemembered = 1000

func (l *Library) tokens(layout string) []token {
	if layout != l.lastLayout {
		l.lastTokens, l.lastLayout = l.compile(layout), layout
	}
	return l.lastTokens
}

func (l *Library) compile(layout string) []token {
	tokens, ok := l.layouts[layout]
	if ok {
		return tokens
	}
	tokens = tokenise(layout)
	for _, t := range tokens {
		if t.letter == 'N' {
			l.unsupported("the token N (put literal text in [brackets])")
		}
	}
	if len(l.layouts) < mostRemembered {
		l.layouts[layout] = tokens
	}
	return tokens
}

// unit refuses a name that the real package would silently ignore.
func (l *Library) unit(v goja.Value) unit {
	if goja.IsUndefined(v) || goja.IsNull(v) {
		return milliseconds
	}
	name := v.String()
	u, ok := l.units[name]
	if !ok {
		if u = unitNamed(name); u == noUnit {
			l.throw("%.60q is not a unit of time", name)
		} else if len(l.units) < mostRemembered {
			l.units[name] = u
		}
	}
	return u
}

// period is unit for those that have a start and an end.
func (l *Library) period(v goja.Value) unit {
	u := l.unit(v)
	if u > months && unitLengths[u] == 0 {
		l.throw("%s is not a length of time", v)
	}
	return u
}
