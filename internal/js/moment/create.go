package moment

import (
	"math"

	"github.com/weir-stream/weir/internal/js/library"
	"github.com/weir-stream/weir/internal/js/value"
)

func (l *Library) now() Moment { return at(float64(l.h.NowMillis())) }

// moment is create, made quick for a number and for another moment.
func (l *Library) moment(args value.Args) Moment {
	switch input := args.At(0); {
	case input.IsNumber() && len(args) == 1:
		return at(input.Float())
	case input.Kind() == value.KindMoment:
		return Moment(input.Moment())
	}
	return l.create(args, new(parts))
}

// create takes the arguments of moment(): an input, then any layout, locale and strictness. It sets p to what the input said.
func (l *Library) create(args value.Args, p *parts) Moment {
	h := l.h
	input, layout := h.Open(args.At(0)), args.At(1)
	switch {
	case input.Kind() == value.KindMoment:
		return Moment(input.Moment())
	case input.Kind() == value.KindDate:
		return at(h.Millis(input))
	case layout.IsText() || !layout.IsPrimitive():
		if locale := args.At(2); locale.IsText() && locale.Text() != "en" {
			h.Throw("%s", unsupported("the locale "+locale.Text()))
		}
		return l.parse(h.String(args[0]), layout, args[len(args)-1].Equals(value.Bool(true)), p)
	case input.Kind() == value.KindUndefined:
		return l.now()
	case input.IsNumber():
		return at(input.Float())
	case input.IsText():
		if millis, ok := readUTC(input.Text()); ok {
			p.hasOffset = true
			return at(float64(millis))
		}
		if p.readISO(input.Text()) {
			return p.resolve(h.NowMillis)
		}
		*p = parts{}
		return at(library.ParseDate(h, input))
	case input.IsPrimitive() || !l.readParts(input, p):
		return Moment{}
	case p.given == 0:
		return l.now()
	}
	return p.resolve(h.NowMillis)
}

var arrayUnits = []unit{years, months, dates, hours, minutes, seconds, milliseconds}

func (l *Library) readParts(input value.Value, p *parts) bool {
	ok := true
	read := func(u unit, v value.Value) {
		if n := l.h.Float(v); math.Abs(n) < 1e6 {
			p.put(u, int(n))
		} else {
			ok = false
		}
	}
	if input.Kind() == value.KindArray {
		items := input.Object().Slots()
		for i, item := range items[:min(len(items), len(arrayUnits))] {
			read(arrayUnits[i], item)
		}
	}
	l.eachMember(input, func(name, member value.Value) {
		if u := unitNamed(name.Text()); u == days {
			read(dates, member)
		} else if u != noUnit {
			read(u, member)
		}
	})
	return ok
}

// parse reads text by a layout, or by whichever of several fits it best.
func (l *Library) parse(text string, layouts value.Value, strict bool, bestParts *parts) (best Moment) {
	const longest = 1000
	if len(text) > longest {
		return best
	}
	choices := []value.Value{layouts}
	if list := l.h.Open(layouts); list.Kind() == value.KindArray {
		choices = list.Object().Slots()
	}
	least := math.MaxInt
	for _, layout := range choices {
		var p parts
		var misfit int
		var ok bool
		if layout == l.iso8601 {
			ok = p.readISO(text)
		} else {
			misfit, ok = p.read(text, l.layout(l.h.String(layout)).tokens, strict)
		}
		if m := p.resolve(l.h.NowMillis); ok && m.Valid && misfit < least {
			best, *bestParts, least = m, p, misfit
		}
	}
	return best
}
