package component

import (
	"math"
	"slices"
	"time"

	"github.com/weir-stream/weir/internal/record"
)

// Timing says where a stream's times come from and how its watermark moves.
type Timing struct {
	// Field is nil when a record's time is its arrival.
	Field *record.Field
	// Lateness is nil when the watermark never moves, and Idle when it is not set.
	Lateness, Idle    *time.Duration
	MaxAhead, MaxJump time.Duration
	// Backlog is how much longer than Lateness the watermark waits, for steps that do not go by each source's own.
	Backlog time.Duration
	// Source tells apart the senders, each of which has a clock of its own. It may be empty.
	Source record.Key
	// EndsSpans says that an earlier step may have placed a record just before the time that it shows.
	EndsSpans bool
	// MovedBy names the last step, since the watermark's source, that may have changed the time field.
	MovedBy string
	// SeenBy names the last step that has seen the records and would drop a second copy of one.
	SeenBy string

	unit      string
	layout    Layout
	trustUnit bool
	zone      *time.Location
	repeated  string
}

// InOrder is the `repeated` that the engine settles, from each source's order. A TimeFormat alone rejects such a time.
const InOrder record.Repeated = "in_order"

// excel is the unit of a spreadsheet's times, which are days.
const excel = "excel"

// SpanStarts is the item of metadata in which `diff` says, by counter, when each span began that is longer than the record's.
const SpanStarts = "$meta.since"

// Settings declares the `time` settings.
func (t *Timing) Settings() []Setting {
	return []Setting{
		{Name: "field", Into: &t.Field, Main: true, Required: true, ShapesState: true,
			Doc: "The field that holds each record's time."},
		{Name: "unit", Into: &t.unit, OneOf: append(slices.Clone(record.Units), excel), ShapesState: true,
			Doc: "What a numeric time counts since 1970. It is never guessed. Times that Weir writes use it too. " +
				"`excel` is a spreadsheet's count of days, in `zone` and to the nearest second; Weir then writes text."},
		{Name: "trust_unit", Into: &t.trustUnit,
			Doc: "Accept a number that would be a recent time in a longer unit, as from a clock that does not count from 1970."},
		{Name: "layout", Into: &t.layout,
			Doc: "For text that could be read two ways, such as `\"%d/%m/%Y %H:%M\"`."},
		{Name: "zone", Into: &t.zone, Default: "UTC",
			Doc: "The zone of text that has no UTC offset."},
		{Name: "repeated", Into: &t.repeated, Default: "reject", OneOf: []string{"reject", string(record.Earlier), string(record.Later), string(InOrder)},
			Doc: "What a local time means in the hour that occurs twice when the clocks go back. " +
				"With `in_order` it is the later if it equals its `source`'s previous time, or once that source's times have gone back."},
		{Name: "lateness", Into: &t.Lateness,
			Doc: "How far behind the newest time a record may be. Unset, the watermark never moves and nothing is late."},
		{Name: "max_ahead", Into: &t.MaxAhead, Default: "1h",
			Doc: "A time further than this past the wall clock is rejected as `future`."},
		{Name: "max_jump", Into: &t.MaxJump, Default: "1h",
			Doc: "A time further than this past the newest moves the watermark only once other sources confirm it."},
		{Name: "source", Into: &t.Source,
			Doc: "The fields that name a record's sender, so that a few wrong clocks are outvoted. The default is the key of the first keyed step other than `dedup`."},
		{Name: "backlog", Into: &t.Backlog, Positive: true,
			Doc: "How far behind the others a source may be. A step whose key includes `source` then goes by each source's own time, and other steps wait this much longer."},
		{Name: "idle", Into: &t.Idle,
			Doc: "Once live inputs have been caught up and quiet for this long, the watermark advances with the quiet time. " +
				"`0s` is off. The default is 1m for a broker whose records are current, and otherwise off."},
	}
}

// Delay returns how far the watermark is behind the stream's time. Lateness must be set.
func (t *Timing) Delay() time.Duration {
	return *t.Lateness + min(t.Backlog, math.MaxInt64-*t.Lateness)
}

// CheckBacklog refuses one that would do nothing.
func (t *Timing) CheckBacklog(at Position) error {
	if t.Backlog > 0 && t.Lateness == nil {
		return at.Errorf("`backlog` needs `lateness`, which is how far out of order one source's own records may be, such as 1m")
	}
	return nil
}

// Format returns how the stream spells times.
func (t *Timing) Format() record.TimeFormat {
	format := record.TimeFormat{Unit: record.Unit(t.unit), TrustsUnit: t.trustUnit, Layout: string(t.layout), Zone: t.zone, Repeated: record.Repeated(t.repeated)}
	if t.unit == excel {
		format.Unit, format.SpreadsheetDays = "", true
	}
	return format
}
