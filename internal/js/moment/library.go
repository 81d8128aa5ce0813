package moment

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"time"

	"github.com/dop251/goja"

	"github.com/weir-stream/weir/internal/component"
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

func (l *Library) addFunctions() {
	add := func(names string, f func(goja.FunctionCall) goja.Value) { l.define(l.Module, names, f) }
	add("utc", func(call goja.FunctionCall) goja.Value {
		m := l.moment(call.Arguments)
		m.setOffset(0, false)
		return l.Object(m)
	})
	add("parseZone", func(call goja.FunctionCall) goja.Value {
		m, p := l.create(call.Arguments)
		m.setOffset(p.offset, false)
		return l.Object(m)
	})
	add("unix", func(call goja.FunctionCall) goja.Value { return l.Object(at(call.Argument(0).ToFloat() * second)) })
	add("invalid", func(goja.FunctionCall) goja.Value { return l.Object(Moment{}) })
	add("now", func(goja.FunctionCall) goja.Value { return l.vm.ToValue(l.now()) })
	add("isMoment", func(call goja.FunctionCall) goja.Value {
		return l.vm.ToValue(call.Argument(0).ExportType() == momentType)
	})
	add("isDuration", func(call goja.FunctionCall) goja.Value {
		return l.vm.ToValue(call.Argument(0).ExportType() == spanType)
	})
	add("isDate", func(call goja.FunctionCall) goja.Value { return l.vm.ToValue(classOf(call.Argument(0)) == "Date") })
	add("min", func(call goja.FunctionCall) goja.Value { return l.extreme(call.Arguments, -1) })
	add("max", func(call goja.FunctionCall) goja.Value { return l.extreme(call.Arguments, 1) })
	add("tz", l.inZone)
	l.refuse(l.Module.Get("tz").(*goja.Object), "moment.tz.", "guess setDefault names zone add link load countries zonesForCountry")
}

func (l *Library) inZone(call goja.FunctionCall) goja.Value {
	last := max(len(call.Arguments)-1, 0)
	zone := l.zone(call.Argument(last))
	m, p := l.create(call.Arguments[:last])
	if p.given != 0 && !p.hasOffset {
		m.placeIn(zone)
	} else {
		m.showIn(zone)
	}
	return l.Object(m)
}

func (l *Library) zone(name goja.Value) *time.Location {
	zone, err := component.LoadZone(name.String())
	if err != nil {
		l.throw("%.60q is not a time zone; write UTC or Europe/Paris", name.String())
	}
	return zone
}

func (l *Library) extreme(args []goja.Value, sign int64) goja.Value {
	if len(args) > 0 && classOf(args[0]) == "Array" {
		args = l.items(args[0])
	}
	if len(args) == 0 {
		return l.Object(at(float64(l.now())))
	}
	best := args[0]
	for _, arg := range args {
		if m := l.self(arg); !m.valid || l.self(best).valid && sign*m.millis > sign*l.self(best).millis {
			best = arg
		}
	}
	return best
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

// moment is create, made quick for the present and for a number.
func (l *Library) moment(args []goja.Value) Moment {
	switch {
	case len(args) == 0:
		return at(float64(l.now()))
	case len(args) == 1 && goja.IsNumber(args[0]):
		return at(args[0].ToFloat())
	}
	m, _ := l.create(args)
	return m
}

// create takes the arguments of moment(): an input, then any layout, locale and strictness.
func (l *Library) create(args []goja.Value) (m Moment, p parts) {
	call := goja.FunctionCall{Arguments: args}
	input, layout := call.Argument(0), call.Argument(1)
	hasLayout := goja.IsString(layout) || classOf(layout) != ""
	switch class := classOf(input); {
	case input.ExportType() == momentType:
		return *input.Export().(*Moment), p
	case class == "Date":
		return at(input.ToFloat()), p
	case hasLayout:
		if locale := call.Argument(2); goja.IsString(locale) && locale.String() != "en" {
			l.unsupported("the locale " + locale.String())
		}
		return l.parse(input.String(), layout, args[len(args)-1].StrictEquals(l.vm.ToValue(true)))
	case goja.IsUndefined(input):
		return at(float64(l.now())), p
	case goja.IsNumber(input):
		return at(input.ToFloat()), p
	case goja.IsString(input):
		if p.readISO(input.String()) {
			return p.resolve(l.now()), p
		}
		return at(l.newDate(input).ToFloat()), parts{}
	case class != "":
		if !l.readParts(input.(*goja.Object), &p) {
			return Moment{}, p
		} else if p.given == 0 {
			return at(float64(l.now())), p
		}
		return p.resolve(l.now()), p
	}
	return Moment{}, p
}

func (l *Library) newDate(from goja.Value) *goja.Object {
	date, err := l.vm.New(l.date, from)
	must(err)
	return date
}

var arrayUnits = []unit{years, months, dates, hours, minutes, seconds, milliseconds}

func (l *Library) readParts(input *goja.Object, p *parts) bool {
	for i, name := range input.Keys() {
		u, n := unitNamed(name), input.Get(name).ToFloat()
		if input.ClassName() == "Array" && i < len(arrayUnits) {
			u = arrayUnits[i]
		} else if u == days {
			u = dates
		}
		if u != noUnit && !(math.Abs(n) < 1e6) {
			return false
		} else if u != noUnit {
			p.put(u, int(n))
		}
	}
	return true
}

// parse reads text by a layout, or by whichever of several fits it best.
func (l *Library) parse(text string, layouts goja.Value, strict bool) (best Moment, bestParts parts) {
	const longest = 1000
	if len(text) > longest {
		return best, bestParts
	}
	choices := []goja.Value{layouts}
	if classOf(layouts) == "Array" {
		choices = l.items(layouts)
	}
	least := math.MaxInt
	for _, layout := range choices {
		var p parts
		var misfit int
		var ok bool
		if layout == l.iso8601 {
			ok = p.readISO(text)
		} else {
			misfit, ok = p.read(text, l.tokens(layout.String()), strict)
		}
		if m := p.resolve(l.now()); ok && m.valid && misfit < least {
			best, bestParts, least = m, p, misfit
		}
	}
	return best, bestParts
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
