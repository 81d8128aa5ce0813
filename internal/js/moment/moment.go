// Package moment is the commonly used part of the moment and moment-timezone
// packages, written in Go because the real ones are too slow to call for each record.
// Its local zone is UTC and its locale is English.
package moment

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A Moment is an instant and the way to show it. The zero Moment is invalid.
type Moment struct {
	NoProperties
	millis int64
	// offset is how far the wall clock is ahead of UTC, in milliseconds.
	offset int64
	// zone, if set, moves offset as the instant changes.
	zone  *time.Location
	valid bool
	// fixed says that the offset was chosen, so that 0 is written Z and not +00:00.
	fixed bool
}

// Lengths in milliseconds.
const (
	second = 1000
	minute = 60 * second
	hour   = 60 * minute
	day    = 24 * hour
	week   = 7 * day
	// farthest is the end of a JavaScript Date's range.
	farthest = 100_000_000 * day
)

func at(millis float64) Moment {
	if !(math.Abs(millis) <= farthest) {
		return Moment{}
	}
	return Moment{millis: int64(millis), valid: true}
}

// Millis returns the instant, or NaN.
func (m *Moment) Millis() float64 {
	if !m.valid {
		return math.NaN()
	}
	return float64(m.millis)
}

// wall returns what the moment's clock shows, as if it were UTC.
func (m *Moment) wall() time.Time { return time.UnixMilli(m.millis + m.offset).UTC() }

func offsetIn(zone *time.Location, millis int64) int64 {
	_, seconds := time.UnixMilli(millis).In(zone).Zone()
	return int64(seconds) * second
}

func (m *Moment) setInstant(millis int64) {
	m.millis, m.valid = millis, m.valid && -farthest <= millis && millis <= farthest
	if m.zone != nil {
		m.offset = offsetIn(m.zone, millis)
	}
}

// setWall moves the clock, and keeps the offset if the zone still allows it.
func (m *Moment) setWall(wall int64) {
	before := m.offset
	if m.setInstant(wall - before); m.offset != before {
		m.offset = before
		m.placeIn(m.zone)
	}
}

// placeIn keeps what the clock shows and changes the zone. A repeated time is the
// earlier one, and a skipped time moves forward.
func (m *Moment) placeIn(zone *time.Location) {
	wall := m.millis + m.offset
	offset, later := offsetIn(zone, wall-day), offsetIn(zone, wall+day)
	if offsetIn(zone, wall-offset) != offset && offsetIn(zone, wall-later) == later {
		offset = later
	}
	m.zone, m.fixed = zone, true
	m.setInstant(wall - offset)
}

func (m *Moment) showIn(zone *time.Location) {
	m.zone, m.fixed = zone, true
	m.setInstant(m.millis)
}

func (m *Moment) setOffset(offset int64, keepWall bool) {
	if keepWall {
		m.millis += m.offset - offset
	}
	m.offset, m.zone, m.fixed = offset, nil, true
}

// shownAs returns m with other's way of showing it.
func (m Moment) shownAs(other *Moment) Moment {
	m.offset, m.zone, m.fixed = other.offset, other.zone, other.fixed
	m.setInstant(m.millis)
	return m
}

// AppendBinary appends the stored form, which is part of the state format.
func (m *Moment) AppendBinary(dst []byte) []byte {
	dst = record.AppendBool(binary.AppendVarint(binary.AppendVarint(dst, m.millis), m.offset), m.fixed)
	if m.zone == nil {
		return record.AppendBytes(dst, nil)
	}
	return record.AppendBytes(dst, []byte(m.zone.String()))
}

// Read reverses AppendBinary, which is given only valid moments.
func Read(r *record.Reader) (m Moment, err error) {
	m = Moment{millis: r.Int(), offset: r.Int(), fixed: r.Bool(), valid: true}
	if name := r.Bytes(); len(name) > 0 {
		m.zone, err = component.LoadZone(string(name))
	}
	return m, err
}
