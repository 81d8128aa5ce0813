package moment

import (
	"math"

	"github.com/dop251/goja"
)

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
