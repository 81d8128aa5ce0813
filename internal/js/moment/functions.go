package moment

import (
	"time"

	"github.com/dop251/goja"

	"github.com/weir-stream/weir/internal/component"
)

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
