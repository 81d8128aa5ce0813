package moment

import (
	"strings"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/js/value"
)

// A Library is the module for one heap.
type Library struct {
	// Module is what require('moment') gives.
	Module value.Value
	// Moments and Durations are what those inherit.
	Moments, Durations value.Class

	h       *value.Heap
	iso8601 value.Value
	layouts memo[*layout]
	units   memo[unit]
	zones   memo[*time.Location]
}

// New makes the module.
func New(h *value.Heap) *Library {
	l := &Library{h: h, iso8601: new(value.Builtin).Value()}
	l.Moments = value.Class{Methods: value.Methods{}, Refused: refuse("a moment's ", "calendar from fromNow to toNow locale lang localeData invalidAt "+
		"parsingFlags creationData eraName eraNarrow eraAbbr eraYear weeksInYear weeksInWeekYear isoWeeksInYear isoWeeksInISOWeekYear zone min max "+
		"inspect hasAlignedHourOffset")}
	l.Moments.Refused["parseZone"] = unsupported("parseZone as a method, not moment.parseZone")
	l.Module = l.newModule()
	l.addMethods()
	l.addDurations()
	return l
}

func unsupported(what string) string {
	return what + " is not in the built-in moment; run `npm install moment` (or moment-timezone) beside the script, and that is used instead"
}

func refuse(prefix, names string) map[string]string {
	refused := map[string]string{}
	for name := range strings.FieldsSeq(names) {
		refused[name] = unsupported(prefix + name)
	}
	return refused
}

// A memo remembers what some names mean.
type memo[T any] struct {
	// recent is quicker than all for the few names that most scripts have.
	recent [4]struct {
		name    string
		meaning T
	}
	count int
	all   map[string]T
}

// get calls find, which may throw, for a name that it does not know.
func (m *memo[T]) get(name string, find func(name string) T) T {
	const mostRemembered = 1000
	for i := range m.recent[:m.count] {
		if m.recent[i].name == name {
			return m.recent[i].meaning
		}
	}
	if meaning, ok := m.all[name]; ok {
		return meaning
	}
	name = strings.Clone(name)
	meaning := find(name)
	switch {
	case m.count < len(m.recent):
		m.recent[m.count].name, m.recent[m.count].meaning = name, meaning
		m.count++
	case m.all == nil:
		m.all = map[string]T{name: meaning}
	case len(m.all) < mostRemembered:
		m.all[name] = meaning
	}
	return meaning
}

func (l *Library) layout(text string) *layout {
	return l.layouts.get(text, func(text string) *layout {
		tokens := tokenise(text)
		for _, t := range tokens {
			if t.letter == 'N' {
				l.h.Throw("%s", unsupported("the token N (put literal text in [brackets])"))
			}
		}
		return newLayout(tokens)
	})
}

// unit refuses a name that the real package would silently ignore.
func (l *Library) unit(v value.Value) unit {
	if v.IsNullish() {
		return milliseconds
	}
	return l.units.get(l.h.String(v), func(name string) unit {
		u := unitNamed(name)
		if u == noUnit {
			l.h.Throw("%.60q is not a unit of time", name)
		}
		return u
	})
}

// period is unit for those that have a start and an end.
func (l *Library) period(v value.Value) unit {
	u := l.unit(v)
	if u > months && unitLengths[u] == 0 {
		l.h.Throw("%s is not a length of time", l.h.String(v))
	}
	return u
}

func (l *Library) zone(v value.Value) *time.Location {
	return l.zones.get(l.h.String(v), func(name string) *time.Location {
		zone, err := component.LoadZone(name)
		if err != nil {
			l.h.Throw("%.60q is not a time zone; write UTC or Europe/Paris", name)
		}
		return zone
	})
}

// eachMember visits a plain object's members, and nothing of any other value.
func (l *Library) eachMember(v value.Value, visit func(name, member value.Value)) {
	if v = l.h.Open(v); v.Kind() == value.KindPlain {
		var few [8]int
		for _, i := range v.Object().Order(few[:0]) {
			visit(v.Object().Key(i), v.Object().Slots()[i])
		}
	}
}
