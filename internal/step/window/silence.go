package window

import (
	"slices"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// longestLull is how many windows in a row the expected keys are reported for
// while no key at all has a record. Without it, one timestamp from 1970 would
// ask for decades of empty rows.
const longestLull = 10_000

// expectedKeys holds the spelling of each encoded key.
type expectedKeys map[string]record.Spelling

func newExpectedKeys(list *component.Node, fields record.Key) (expectedKeys, error) {
	if list == nil {
		return nil, nil
	}
	keys := expectedKeys{}
	for _, item := range list.List() {
		parts := []*component.Node{item}
		if item.Kind == component.ListNode {
			parts = item.Items
		}
		if len(parts) != len(fields) || item.Kind == component.MapNode {
			return nil, item.At.Errorf("each key in `expect` needs one value for each of the key fields %v", fields.Labels())
		}
		var key []byte
		var spelling record.Spelling
		for i, part := range parts {
			v := record.JSON(part.AppendJSON(nil))
			key = record.AppendKeyPart(key, v)
			if v.Kind() != record.KindText {
				spelling |= 1 << i
			}
		}
		keys[string(key)] = spelling
	}
	return keys, nil
}

// await makes sure that a key gets a row for the window that ends at end.
func await(c *component.Context, key []byte, end record.Time, spelling record.Spelling, silence int32) {
	cell := c.State.Cell(key, component.Sub{Kind: windowCell, ID: int64(end)})
	if cell.Value == nil {
		cell.Value, cell.Due = &window{spelling: spelling, silence: silence}, end-1
	} else if w := cell.Value.(*window); w.silence == forLevel {
		w.silence = silence
	}
}

// callRoll gives every expected key a window, the first time that any key has a record in it.
func (r *reporter) callRoll(c *component.Context, end record.Time) {
	if isFirstRoll(c, record.Period{Start: r.grid.startOf(c.Key, end), End: end}) {
		for key, spelling := range r.expected {
			await(c, []byte(key), end, spelling, 0)
		}
	}
}

// callRollByZone is callRoll for keys whose windows differ. Any record may be the first in some zone's window.
func (r *reporter) callRollByZone(c *component.Context) {
	now := max(c.Now, c.Watermark)
	shared := r.expectedClocks[0].around(now)
	for _, clock := range r.expectedClocks[1:] {
		own := clock.around(now)
		shared = record.Period{Start: max(shared.Start, own.Start), End: min(shared.End, own.End)}
	}
	if isFirstRoll(c, shared) {
		for key, spelling := range r.expected {
			await(c, []byte(key), r.grid.after([]byte(key), now), spelling, 0)
		}
	}
}

// isFirstRoll is true only once for a period in which no expected key's window changes.
func isFirstRoll(c *component.Context, p record.Period) bool {
	roll := c.State.Cell(nil, component.Sub{Kind: rollCell, ID: int64(p.Start)})
	if roll.Value != nil {
		return false
	}
	roll.Value, roll.Due = new(window), p.End-1
	return true
}

// clocksOf returns the distinct clocks of some keys, or nil if all keys have the same one.
func (c *calendar) clocksOf(keys expectedKeys) (clocks []*localClock) {
	if !c.variesByKey() {
		return nil
	}
	for key := range keys {
		if clock, _ := c.clockOf([]byte(key)); !slices.Contains(clocks, clock) {
			clocks = append(clocks, clock)
		}
	}
	return clocks
}

// isReached reports whether the stream's time has come to a window that has no records.
func (r *reporter) isReached(c *component.Context, end record.Time) bool {
	return !c.Finishing || r.grid.startOf(c.Key, end) <= c.Latest
}

// hasRow reports whether a window that closes is to be reported.
func (r *reporter) hasRow(c *component.Context, w *window, end record.Time) bool {
	return w.Records > 0 || r.isReached(c, end) && (w.silence != forLevel || r.hasArea(c, r.grid.startOf(c.Key, end), end))
}

// awaitNext follows a window's row with the next window, if that should have a row even when it is empty.
func (r *reporter) awaitNext(c *component.Context, w *window, end record.Time) {
	r.watchSilence(c, w, end)
	if len(r.plan.Levels()) > 0 {
		r.followLevels(c, w, end)
	}
}

func (r *reporter) watchSilence(c *component.Context, w *window, end record.Time) {
	limit, silence := r.emptyRows, w.silence+1
	if _, expected := r.expected[string(c.Key)]; expected {
		limit = max(limit, longestLull)
	}
	if w.Records > 0 {
		silence = 1
	}
	if int(silence) > limit {
		return
	}
	if next := r.grid.after(c.Key, end); next > end && r.isReached(c, next) {
		await(c, c.Key, next, w.spelling, silence)
	}
}
