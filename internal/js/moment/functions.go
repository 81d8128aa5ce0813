package moment

import "github.com/weir-stream/weir/internal/js/value"

func (l *Library) newModule() value.Value {
	testing := func(kind value.Kind) value.Native {
		return func(h *value.Heap, _ value.Value, args value.Args) value.Value {
			return value.Bool(h.Open(args.At(0)).Kind() == kind)
		}
	}
	members := value.Methods{
		"utc": making(func(args value.Args) Moment {
			m := l.moment(args)
			m.setOffset(0, false)
			return m
		}),
		"parseZone": making(func(args value.Args) Moment {
			var p parts
			m := l.create(args, &p)
			m.setOffset(p.offset, false)
			return m
		}),
		"unix":     making(func(args value.Args) Moment { return at(l.h.Float(args.At(0)) * second) }),
		"invalid":  making(func(value.Args) Moment { return Moment{} }),
		"now":      func(h *value.Heap, _ value.Value, _ value.Args) value.Value { return value.Int(h.NowMillis()) },
		"isMoment": testing(value.KindMoment), "isDuration": testing(value.KindDuration), "isDate": testing(value.KindDate),
		"min": l.extreme(-1), "max": l.extreme(1), "duration": l.newDuration,
	}.Members()
	members["ISO_8601"] = l.iso8601
	members["tz"] = (&value.Builtin{
		Call: making(l.inZone), Refused: refuse("moment.tz.", "guess setDefault names zone add link load countries zonesForCountry"),
	}).Value()
	return (&value.Builtin{
		Call: making(l.moment), Members: members, Makes: value.KindMoment,
		Refused: refuse("moment.", "locale lang localeData defineLocale updateLocale locales months monthsShort weekdays weekdaysShort weekdaysMin "+
			"normalizeUnits relativeTimeThreshold relativeTimeRounding calendarFormat parseTwoDigitYear fn version RFC_2822 HTML5_FMT"),
	}).Value()
}

//go:noinline
func making(create func(value.Args) Moment) value.Native {
	return func(h *value.Heap, _ value.Value, args value.Args) value.Value {
		return h.NewMoment(value.Moment(create(args)))
	}
}

func (l *Library) inZone(args value.Args) Moment {
	var p parts
	last := max(len(args)-1, 0)
	zone := l.zone(args.At(last))
	m := l.create(args[:last], &p)
	if p.given != 0 && !p.hasOffset {
		m.placeIn(zone)
	} else {
		m.showIn(zone)
	}
	return m
}

//go:noinline
func (l *Library) extreme(sign int64) value.Native {
	return func(h *value.Heap, _ value.Value, args value.Args) value.Value {
		if list := h.Open(args.At(0)); list.Kind() == value.KindArray {
			args = list.Object().Slots()
		}
		if len(args) == 0 {
			return h.NewMoment(value.Moment(l.now()))
		}
		best := args[0]
		for _, arg := range args {
			if m, sofar := l.self(arg), l.self(best); !m.Valid || sofar.Valid && sign*m.Millis > sign*sofar.Millis {
				best = arg
			}
		}
		return best
	}
}
