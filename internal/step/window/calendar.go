package window

import (
	"fmt"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

type calendarSettings struct {
	every                  string
	zone                   *time.Location
	zoneField, anchorField *record.Field
}

const day = 24 * time.Hour

// The bounds on a period's length allow for any change of the clocks, or of the zone.
var (
	shortestPeriods = map[string]time.Duration{"day": day, "week": 7 * day, "month": 28 * day, "year": 365 * day}
	longestPeriods  = map[string]time.Duration{"day": 3 * day, "week": 9 * day, "month": 33 * day, "year": 368 * day}
)

func (c *calendarSettings) Settings() []component.Setting {
	return []component.Setting{
		{Name: "every", Into: &c.every, Main: true, Required: true, OneOf: record.CalendarUnits, ShapesState: true,
			Doc: "The period. Weeks start on Monday."},
		{Name: "zone", Into: &c.zone,
			Doc: "The zone whose clock is followed. The default is `time.zone`. After a change, the windows that are open keep their bounds."},
		{Name: "zone_field", Into: &c.zoneField, ShapesState: true,
			Doc: "A field that names each record's zone, and becomes part of the key. A record without it takes `zone`."},
		{Name: "anchor_field", Into: &c.anchorField, ShapesState: true,
			Doc: "For months and years: a field with the day of the month, or a date, on which the record's periods start. It becomes part of the key. " +
				"A day that a month lacks is that month's last. A record without it takes the first."},
	}
}

// extend returns the step's key, which includes the zone and the anchor so that one key's windows never overlap.
func (c *calendarSettings) extend(key record.Key) record.Key {
	for _, f := range []*record.Field{c.zoneField, c.anchorField} {
		if f != nil && !slices.Contains(key.Labels(), f.Label()) {
			key = append(slices.Clip(key), f)
		}
	}
	return key
}

// shape has the zone, although state can follow a change of it, so that the next run knows what it was.
func (c *calendarSettings) shape() string {
	text := fmt.Sprintf("{every: %s, zone: %s", c.every, c.zone)
	if c.zoneField != nil {
		text += ", zone_field: " + c.zoneField.Name()
	}
	if c.anchorField != nil {
		text += ", anchor_field: " + c.anchorField.Name()
	}
	return text + "}"
}

// splitZone takes the zone out of a calendar's shape.
func splitZone(shape string) (zone, rest string) {
	at := regexp.MustCompile(`, zone: ([^,}]*)`).FindStringSubmatchIndex(shape)
	if at == nil {
		return "", shape
	}
	return shape[at[2]:at[3]], shape[:at[0]] + shape[at[1]:]
}

// A calendar is a grid that follows a local clock.
type calendar struct {
	*calendarSettings
	key    record.Key
	offset time.Duration
	format record.TimeFormat
	eras   []era
	// zonePart and anchorPart are the places of those fields in the key, or -1.
	zonePart, anchorPart int

	fixed  localClock
	mutex  sync.RWMutex
	clocks map[clockName]*localClock
}

// An era is a default zone that the calendar used to have. It holds to the end of the period that has through.
type era struct {
	zone    *time.Location
	through record.Time
}

func newCalendar(c *config, eras []era) *calendar {
	partOf := func(f *record.Field) int {
		if f == nil {
			return -1
		}
		return slices.Index(c.key.Labels(), f.Label())
	}
	settings := c.byCalendar
	return &calendar{
		calendarSettings: settings, key: c.key, offset: c.offset, format: c.format, eras: eras,
		zonePart: partOf(settings.zoneField), anchorPart: partOf(settings.anchorField), clocks: map[clockName]*localClock{},
		fixed: localClock{Calendar: record.Calendar{Every: settings.every, Zone: settings.zone, Offset: c.offset}, eras: eras},
	}
}

// A clockName is a zone, which is empty for the default one, and an anchor.
type clockName struct {
	zone  string
	month time.Month
	day   int
}

// A localClock is one zone and anchor, and the period last asked of it, which is nearly always the next one wanted.
type localClock struct {
	record.Calendar
	eras []era
	last atomic.Pointer[record.Period]
}

func (c *calendar) route(dst []byte, r *record.Record) ([]byte, component.Sub, error) {
	key, _ := c.key.Append(dst, r)
	clock, err := c.clockOf(key[len(dst):])
	return key, component.Sub{Kind: windowCell, ID: int64(clock.around(r.Time).End)}, err
}

func (c *calendar) variesByKey() bool { return c.zonePart >= 0 || c.anchorPart >= 0 }

// clockOf returns a key's clock or, with an error, the fixed one.
func (c *calendar) clockOf(key []byte) (*localClock, error) {
	var zone, anchor record.Value
	for i := 0; i <= max(c.zonePart, c.anchorPart); i++ {
		var part record.Value
		part, key = record.NextKeyPart(key)
		switch i {
		case c.zonePart:
			zone = part
		case c.anchorPart:
			anchor = part
		}
	}
	clock := &c.fixed
	var zoneName []byte
	var err error
	if !zone.IsNil() {
		zoneName = zone.Bytes()
		clock, err = c.clockAt(zoneName, 0, 0)
	}
	if err != nil || anchor.IsNil() {
		return clock, err
	}
	month, day, err := c.readAnchor(anchor, clock.Zone)
	if err != nil {
		return &c.fixed, err
	}
	return c.clockAt(zoneName, month, day)
}

func (c *calendar) clockAt(zone []byte, month time.Month, day int) (*localClock, error) {
	c.mutex.RLock()
	clock := c.clocks[clockName{string(zone), month, day}]
	c.mutex.RUnlock()
	if clock != nil {
		return clock, nil
	}
	clock = &localClock{Calendar: c.fixed.Calendar, eras: c.eras}
	clock.Month, clock.Day = month, day
	if len(zone) > 0 {
		var err error
		if clock.Zone, err = component.LoadZone(string(zone)); err != nil {
			return &c.fixed, record.Faultf(record.BadValue, "%s: %s is not a time zone, such as Europe/Paris or +05:30", c.zoneField.Name(), record.TextBytes(zone).Excerpt())
		}
		clock.eras = nil
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if mostClocks := 1 << 16; len(c.clocks) < mostClocks {
		c.clocks[clockName{string(zone), month, day}] = clock
	}
	return clock, nil
}

// readAnchor takes a day of the month, or a date or time in the key's zone.
func (c *calendar) readAnchor(anchor record.Value, zone *time.Location) (month time.Month, day int, err error) {
	const lastDay = 31
	text, yearly := anchor.Bytes(), c.every == "year"
	if n, err := record.ParseNumber(text); err == nil && n.Cmp(record.Int(lastDay*lastDay)) < 0 {
		if day, whole := n.Int64(); whole && day >= 1 && day <= lastDay && !yearly {
			return 0, int(day), nil
		}
	} else if date, ok := c.readDate(anchor, zone); ok && yearly {
		return date.Month(), date.Day(), nil
	} else if ok {
		return 0, date.Day(), nil
	}
	wanted := "a day from 1 to 31, or a date such as 2026-01-31"
	if yearly {
		wanted = "a date such as 2026-01-31"
	}
	return 0, 0, record.Faultf(record.BadValue, "%s: %s is not %s", c.anchorField.Name(), anchor.Excerpt(), wanted)
}

func (c *calendar) readDate(v record.Value, zone *time.Location) (time.Time, bool) {
	if text := v.Bytes(); len(text) == len(time.DateOnly) {
		if date, err := time.Parse(time.DateOnly, string(text)); err == nil {
			return date, true
		}
	}
	format := c.format
	format.Zone = zone
	t, err := format.Parse(v)
	if err != nil {
		format.Layout = ""
		t, err = format.Parse(v)
	}
	return t.UTC().In(zone), err == nil && t != record.EndOfTime
}

// periodOf is for a key that route has accepted.
func (c *calendar) periodOf(key []byte, t record.Time) record.Period {
	clock, _ := c.clockOf(key)
	return clock.around(t)
}

func (c *calendar) startOf(key []byte, end record.Time) record.Time {
	return c.periodOf(key, end-1).Start
}
func (c *calendar) after(key []byte, end record.Time) record.Time  { return c.periodOf(key, end).End }
func (c *calendar) before(key []byte, end record.Time) record.Time { return c.startOf(key, end) }
func (c *calendar) longest() time.Duration                         { return longestPeriods[c.every] }

func (c *calendar) endsAround(key []byte, t record.Time) (first, last record.Time) {
	end := c.periodOf(key, t).End
	return end, end
}

// zoneGrain divides the offset of every zone.
const zoneGrain = 15 * time.Minute

func (c *calendar) bounds() *component.Bounds {
	if c.zonePart >= 0 {
		grain := zoneGrain
		for rest := c.offset.Abs(); rest != 0; {
			grain, rest = rest, grain%rest
		}
		return &component.Bounds{Zone: time.UTC, Grain: grain}
	}
	clock := &localClock{Calendar: c.fixed.Calendar}
	if c.anchorPart >= 0 {
		clock.Every, clock.Offset = "day", c.offset%day
	}
	return &component.Bounds{Zone: c.zone, After: func(t record.Time) record.Time { return clock.around(t).End }}
}

// around returns the period that holds t.
func (k *localClock) around(t record.Time) record.Period {
	if last := k.last.Load(); last != nil && last.Holds(t) {
		return *last
	}
	p := k.find(t)
	k.last.Store(&p)
	return p
}

func (k *localClock) find(t record.Time) record.Period {
	cut := record.BeginningOfTime
	for _, era := range k.eras {
		if era.through < cut {
			continue // the zone changed again before this one took effect
		}
		earlier := k.Calendar
		earlier.Zone = era.zone
		end := periodAfter(cut, earlier, era.through).End
		if t < end {
			return periodAfter(cut, earlier, t)
		}
		cut = end
	}
	return periodAfter(cut, k.Calendar, t)
}

// periodAfter returns the period that holds t, in a calendar that takes over at cut.
// Its nearest bound moves to the cut, so that no period is only a few hours long.
func periodAfter(cut record.Time, calendar record.Calendar, t record.Time) record.Period {
	if cut == record.BeginningOfTime {
		return calendar.Around(t)
	}
	first := calendar.Around(cut)
	if first.End-cut < cut-first.Start {
		first = calendar.Around(first.End)
	}
	if t < first.End {
		return record.Period{Start: cut, End: first.End}
	}
	return calendar.Around(t)
}
