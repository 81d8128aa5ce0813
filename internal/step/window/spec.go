// Package window is the `window` step.
//
// Each record updates one cell: its window, or a pane that several windows share.
// All other work, such as looking after silent keys, is done once for each row.
package window

import (
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/expr"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/step/window/measure"
)

// Spec declares the step.
var Spec = component.Spec[component.Step]{
	Kind:    "window",
	Summary: "Emits a row of measures and checks for each key and window of time.",
	Doc: "A row is `window_start`, `window_end`, the key fields, the measures and the checks. Rows come out by end, then key (null first), " +
		"once the watermark reaches their end or the run finishes. A record all of whose windows have closed is rejected as `late`. " +
		"[Data quality](../quality.md) explains the kinds of window and the side streams.\n\n" +
		"A measure is `count` or `{KIND: field, ...settings}`. Measures skip missing values, except those that count them. " +
		"Over no values a count or `sum` is 0, `availability` is false and the rest are null. " +
		"Lengths of time are in `time.unit`, or seconds if times are text.\n\n" + measure.Reference(),
	Example: `
time: {field: at, lateness: 5s}
steps:
  - window:
      key: [plant, unit]
      tumbling: 1m
      measures: {readings: count, mean: {mean: temperature, precision: 1}}
      checks: {enough: readings >= 6, cool: {warn: mean < 80}}`,
	Sides: []string{"failed", "warned", "alarms", "corrections"},
	New:   func() component.Builder[component.Step] { return new(config) },
}

const (
	failedSide component.Side = 1 + iota
	warnedSide
	alarmsSide
	correctionsSide
)

type config struct {
	key          record.Key
	tumbling     time.Duration
	sliding      *sliding
	session      *sessions
	byCalendar   *calendarSettings
	offset       time.Duration
	measures     component.Map[measure.Measure]
	measureNames []record.Name
	// shown lists the measures by where they are shown.
	shown       [measure.Never + 1][]int
	checks      component.Map[expr.Check]
	empty       *int
	expect      *component.Node
	alarms      *alarmRules
	corrections correctionRules
	expire      time.Duration

	name   string
	format record.TimeFormat
	plan   *measure.Plan
	// grid is nil for sessions.
	grid grid
	// schema is that of the records, and rowSchema that of the rows that checks read.
	schema, rowSchema *record.Schema
	// checked has, for each check, the places of the measures that it reads.
	checked [][]int
	// ownKeyParts counts the fields of the key that a calendar did not add.
	ownKeyParts int
	// forgotten is the last end of the windows that were let go before `corrections` was raised.
	forgotten record.Time
	// rowsFrom is the earliest time that a session's row may have.
	rowsFrom record.Time
	// emptyRows is how many rows a key gets after it falls silent.
	emptyRows int
	expected  expectedKeys
	// expectedClocks is set only if keys have zones or anchors of their own.
	expectedClocks []*localClock
}

func (c *config) Settings() []component.Setting {
	return []component.Setting{
		{Name: "key", Into: &c.key, ShapesState: true, Doc: "The fields to group by. A missing or null field is a group of its own."},
		{Name: "tumbling", Into: &c.tumbling, Positive: true, ShapesState: true, Doc: "Windows of this length, end to end."},
		{Name: "sliding", Into: &c.sliding, ShapesState: true, Doc: "Windows of one length that start at regular times."},
		{Name: "session", Into: &c.session, ShapesState: true, Doc: "Runs of records that are close in time. The bounds are the first and last times."},
		{Name: "calendar", Into: &c.byCalendar, ShapesState: true, Doc: "Days, weeks, months or years by a local clock."},
		{Name: "offset", Into: &c.offset, Signed: true, ShapesState: true, Doc: "Shifts the bounds, as for shifts that start at 06:00."},
		{Name: "measures", Into: &c.measures, Required: true, Doc: "Each measure's name with `count` or `{KIND: field, ...settings}`."},
		{Name: "checks", Into: &c.checks, Doc: "Each check's name with an expression over the row, which passes only if it is true."},
		{Name: "empty", Into: &c.empty,
			Doc: "How many rows with a count of 0 a key gets after it falls silent. The default is 0, but 1 with `checks`, and `raise_after` with `alarms`."},
		{Name: "expect", Into: &c.expect, Doc: "Keys that get a row in every window, even if they never report. A key of several fields is a list."},
		{Name: "alarms", Into: &c.alarms,
			Doc: "Turns on the side stream `alarms`, which has a row when a key's check starts to fail and one when it recovers. `{}` takes the defaults."},
		{Name: "corrections", Into: &c.corrections,
			Doc: "For a time after a window closes, a late record gives a revised row on the side stream `corrections` in place of a reject. Something must read that stream."},
		{Name: "expire", Into: &c.expire, Positive: true,
			Doc: "A key's alarms, the history of its measures and the values that it carries, but for an `integral`'s, are forgotten this long after its last row. The default is never."},
	}
}
