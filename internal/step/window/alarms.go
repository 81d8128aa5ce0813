package window

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/expr"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/step/window/measure"
)

type alarmRules struct {
	raiseAfter, clearAfter int
	holdOff                time.Duration
}

func (a *alarmRules) Settings() []component.Setting {
	return []component.Setting{
		{Name: "raise_after", Into: &a.raiseAfter, Default: "1", Positive: true, Doc: "How many rows in a row must fail a check to raise its alarm."},
		{Name: "clear_after", Into: &a.clearAfter, Default: "1", Positive: true, Doc: "How many must pass to clear it."},
		{Name: "hold_off", Into: &a.holdOff, Doc: "An alarm also stays raised until this long after its last failing window, so a check that flaps raises once."},
	}
}

// An alarm is the state of a key's check that is failing or raised.
type alarm struct {
	check  string
	raised bool
	// streak counts the rows in a row that speak for a change: failures, or passes once raised.
	streak     int64
	lastFailed record.Time
}

// observe takes the verdict of the window that ends at end, and reports whether the alarm was raised or cleared.
func (a *alarm) observe(failed bool, end record.Time, rules *alarmRules) bool {
	if failed {
		a.lastFailed = end
	}
	a.streak++
	if failed == a.raised {
		a.streak = 0
	}
	if a.raised && (a.streak < int64(rules.clearAfter) || end < a.lastFailed.Add(rules.holdOff)) || !a.raised && a.streak < int64(rules.raiseAfter) {
		return false
	}
	a.raised, a.streak = !a.raised, 0
	return true
}

// soundAlarms emits the current row once for each alarm that it raises or clears.
func (r *reporter) soundAlarms(c *component.Context, past *memory, end record.Time) error {
	var kept []alarm
	for i, check := range r.checks {
		a := alarm{check: check.Name}
		if at := slices.IndexFunc(past.alarms, func(a alarm) bool { return a.check == check.Name }); at >= 0 {
			a = past.alarms[at]
		}
		changed := false
		switch failed := r.levels[i] != expr.Pass; {
		case failed || !a.raised:
			changed = a.observe(failed, end, r.alarms)
		case r.meter.IsSilent(r.checked[i]): // no news is not good news
		case !check.Value.Clears(r.subject):
			a.streak = 0
		default:
			changed = a.observe(false, end, r.alarms)
		}
		if a.raised || a.streak > 0 {
			kept = append(kept, a)
		}
		if !changed {
			continue
		}
		event := "cleared"
		if a.raised {
			event = "raised"
		}
		row := append(c.Buffer(), r.row...)
		for _, member := range [...][2]string{{"alarm", event}, {"check", check.Name}, {"level", check.Value.Level.String()}} {
			row = record.Text(member[1]).AppendJSON(record.AppendName(row, member[0]))
		}
		if _, err := c.Emit(alarmsSide, append(row, '}')); err != nil {
			return err
		}
	}
	past.alarms = kept
	return nil
}

// A memory is what a key carries from one row to the next.
type memory struct {
	history measure.History
	alarms  []alarm
}

func (m *memory) storeIn(cell *component.Cell) {
	cell.Value = m
	if m.history.IsEmpty() && len(m.alarms) == 0 {
		cell.Value = nil
	}
}

func (m *memory) AppendState(dst []byte) []byte {
	dst = binary.AppendUvarint(m.history.AppendState(dst), uint64(len(m.alarms)))
	for _, a := range m.alarms {
		dst = record.AppendBool(record.AppendBytes(dst, []byte(a.check)), a.raised)
		dst = binary.AppendVarint(binary.AppendVarint(dst, a.streak), int64(a.lastFailed))
	}
	return dst
}

func decodeMemory(r *record.Reader) *memory {
	m := new(memory)
	m.history.Decode(r)
	for n := r.Uint(); n > 0 && r.Err() == nil; n-- {
		m.alarms = append(m.alarms, alarm{string(r.Bytes()), r.Bool(), r.Int(), r.Time()})
	}
	return m
}

func (m *memory) describe(dst []byte) []byte {
	dst = record.Bool(!m.history.IsEmpty()).AppendJSON(record.AppendName(dst, "has_history"))
	dst = append(record.AppendName(dst, "raised_alarms"), '[')
	for _, a := range m.alarms {
		if a.raised {
			dst = record.Text(a.check).AppendJSON(record.AppendComma(dst))
		}
	}
	return append(dst, ']')
}
