package window

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A calendar is a grid that follows a local clock.
type calendar struct {
	every     string
	zone      *time.Location
	zoneField *record.Field

	key    record.Key
	offset time.Duration
	// zonePart is the place of zoneField in the key.
	zonePart int
	fixed    localClock
	mutex    sync.RWMutex
	clocks   map[string]*localClock
}

const day = 24 * time.Hour

var shortestPeriods = map[string]time.Duration{"day": day, "week": 7 * day, "month": 28 * day, "year": 365 * day}

func (c *calendar) Settings() []component.Setting {
	return []component.Setting{
		{Name: "every", Into: &c.every, Main: true, Required: true, OneOf: record.CalendarUnits, ShapesState: true,
			Doc: "The period. Weeks start on Monday."},
		{Name: "zone", Into: &c.zone, Default: "UTC", ShapesState: true, Doc: "The zone whose clock is followed."},
		{Name: "zone_field", Into: &c.zoneField, ShapesState: true,
			Doc: "A field that names each record's zone, and becomes part of the key. A record without it takes `zone`."},
	}
}

// prepare returns the step's key, which includes the zone so that one key's windows never overlap.
func (c *calendar) prepare(key record.Key, offset time.Duration) record.Key {
	if c.zoneField != nil {
		if c.zonePart = slices.Index(key.Labels(), c.zoneField.Label()); c.zonePart < 0 {
			c.zonePart, key = len(key), append(key, c.zoneField)
		}
	}
	c.key, c.offset, c.fixed.zone, c.clocks = key, offset, c.zone, map[string]*localClock{}
	return key
}

// A localClock is a zone and the period last asked of it, which is nearly always the next one wanted.
type localClock struct {
	zone *time.Location
	last atomic.Pointer[record.Period]
}

func (c *calendar) route(dst []byte, r *record.Record) ([]byte, component.Sub, error) {
	key, _ := c.key.Append(dst, r)
	clock, err := c.clockOf(key[len(dst):])
	return key, component.Sub{Kind: windowCell, ID: int64(c.around(clock, r.Time).End)}, err
}

// clockOf returns a key's clock or, with an error, the fixed one.
func (c *calendar) clockOf(key []byte) (*localClock, error) {
	var name record.Value
	for i := 0; c.zoneField != nil && i <= c.zonePart; i++ {
		name, key = record.NextKeyPart(key)
	}
	if name.IsNil() {
		return &c.fixed, nil
	}
	c.mutex.RLock()
	clock := c.clocks[string(name.Bytes())]
	c.mutex.RUnlock()
	if clock != nil {
		return clock, nil
	}
	zone, err := component.LoadZone(name.String())
	if err != nil {
		return &c.fixed, record.Faultf(record.BadValue, "%s: %s is not a time zone, such as Europe/Paris or +05:30", c.zoneField.Name(), name.Excerpt())
	}
	clock = &localClock{zone: zone}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if mostClocks := 4096; len(c.clocks) < mostClocks {
		c.clocks[name.String()] = clock
	}
	return clock, nil
}

func (c *calendar) startOf(key []byte, end record.Time) record.Time {
	clock, _ := c.clockOf(key) // route has accepted the key
	return c.around(clock, end-1).Start
}

func (c *calendar) after(key []byte, end record.Time) record.Time {
	clock, _ := c.clockOf(key)
	return c.around(clock, end).End
}

// around returns the period that holds t.
func (c *calendar) around(clock *localClock, t record.Time) record.Period {
	if last := clock.last.Load(); last != nil && last.Holds(t) {
		return *last
	}
	p := record.Calendar{Every: c.every, Zone: clock.zone, Offset: c.offset}.Around(t)
	clock.last.Store(&p)
	return p
}
