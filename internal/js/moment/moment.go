// Package moment is the commonly used part of the moment and moment-timezone
// packages, written in Go because the real ones are too slow to call for each record.
// Its local zone is UTC and its locale is English.
package moment

import (
	"math"
	"time"

	"github.com/weir-stream/weir/internal/js/value"
	"github.com/weir-stream/weir/internal/record"
)

// A Moment is an instant and the way to show it. The zero Moment is invalid.
type Moment value.Moment

// Lengths in milliseconds.
const (
	second = 1000
	minute = 60 * second
	hour   = 60 * minute
	day    = 24 * hour
	week   = 7 * day
)

func at(millis float64) Moment {
	if !(math.Abs(millis) <= value.Farthest) {
		return Moment{}
	}
	return Moment{Millis: int64(millis), State: value.State{Valid: true}}
}

// wall returns what the moment's clock shows, as if it were UTC.
func (m *Moment) wall() time.Time { return time.UnixMilli(m.Millis + m.Offset).UTC() }

func offsetIn(zone *time.Location, millis int64) int64 {
	return record.OffsetAt(zone, (millis-modulo(millis, second))/second) * second
}

func (m *Moment) setInstant(millis int64) {
	m.Millis, m.Valid = millis, m.Valid && -value.Farthest <= millis && millis <= value.Farthest
	if m.Zone != nil {
		m.Offset = offsetIn(m.Zone, millis)
	}
}

// setWall moves the clock, and keeps the offset if the zone still allows it.
func (m *Moment) setWall(wall int64) {
	before := m.Offset
	m.setInstant(wall - before)
	if m.Offset != before {
		m.Offset = before
		m.placeIn(m.Zone)
	}
}

// placeIn keeps what the clock shows and changes the zone. A repeated time is the
// earlier one, and a skipped time moves forward.
func (m *Moment) placeIn(zone *time.Location) {
	wall := m.Millis + m.Offset
	offset, later := offsetIn(zone, wall-day), offsetIn(zone, wall+day)
	if offsetIn(zone, wall-offset) != offset && offsetIn(zone, wall-later) == later {
		offset = later
	}
	m.Zone, m.Fixed = zone, true
	m.setInstant(wall - offset)
}

func (m *Moment) showIn(zone *time.Location) {
	m.Zone, m.Fixed = zone, true
	m.setInstant(m.Millis)
}

func (m *Moment) setOffset(offset int64, keepWall bool) {
	if keepWall {
		m.Millis += m.Offset - offset
	}
	m.Offset, m.Zone, m.Fixed = offset, nil, true
}

// shownAs returns m with other's way of showing it.
func (m Moment) shownAs(other *Moment) Moment {
	m.Offset, m.Zone, m.Fixed = other.Offset, other.Zone, other.Fixed
	m.setInstant(m.Millis)
	return m
}
