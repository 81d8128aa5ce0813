package moment

import "github.com/dop251/goja"

// A chain that starts with a maker, goes on with changers and stops with an ender
// shows its moment to nothing else.
var (
	// Makers are the module's functions that return a new moment.
	Makers = []string{"utc", "unix", "tz", "parseZone"}
	// Changers are methods that always return their own moment.
	Changers = []string{"add", "subtract", "startOf", "endOf", "utc", "local"}
	// Enders are methods that never do.
	Enders = []string{"format", "toISOString", "toDate", "valueOf", "unix", "diff", "isBefore", "isSame", "isAfter", "isValid"}
)

// LastUse follows an ender's name to call it on a moment that nothing holds. The
// next moment then takes over its object, which saves three allocations.
const LastUse = "#last"

func (l *Library) addLastUses() {
	for _, name := range Enders {
		method := l.moments.Get(name).Export().(func(goja.FunctionCall) goja.Value)
		l.define(l.moments, name+LastUse, func(call goja.FunctionCall) goja.Value {
			result := method(call)
			if object, _ := call.This.(*goja.Object); object != nil && object == l.newest {
				l.newestIsSpare = true
			}
			return result
		})
	}
}

// Object returns a moment that scripts can use.
func (l *Library) Object(m Moment) *goja.Object {
	if l.newestIsSpare {
		*l.newestMoment, l.newestIsSpare = m, false
		return l.newest
	}
	l.newestMoment = new(m)
	l.newest = l.vm.NewDynamicObject(l.newestMoment)
	must(l.newest.SetPrototype(l.moments))
	return l.newest
}
