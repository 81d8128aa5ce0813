package record

import (
	"math"
	"sync/atomic"
	"time"
	"unsafe"
)

// A zoneSpan is a stretch of seconds in which a zone has one offset.
type zoneSpan struct {
	zone               *time.Location
	start, end, offset int64
}

// zoneSpans remembers recent answers by zone and day, since for most dates the time package works a zone's rule out anew.
var zoneSpans [1 << 10]atomic.Pointer[zoneSpan]

// OffsetAt returns how many seconds a zone is ahead of UTC at a Unix time.
func OffsetAt(zone *time.Location, seconds int64) int64 {
	if zone == time.UTC {
		return 0
	}
	place := &zoneSpans[(uint64(uintptr(unsafe.Pointer(zone)))/16+uint64(seconds>>16))%uint64(len(zoneSpans))]
	if known := place.Load(); known != nil && known.zone == zone && known.start <= seconds && seconds < known.end {
		return known.offset
	}
	t := time.Unix(seconds, 0).In(zone)
	_, offset := t.Zone()
	start, end := t.ZoneBounds()
	span := &zoneSpan{zone, start.Unix(), end.Unix(), int64(offset)}
	if end.IsZero() {
		span.end = math.MaxInt64
	}
	place.Store(span)
	return span.offset
}

// isSteadyAround reports whether a zone's clock is not changed within two days of t.
func isSteadyAround(zone *time.Location, t Time) bool {
	seconds := t.UTC().Unix()
	return OffsetAt(zone, seconds-2*secondsPerDay) == OffsetAt(zone, seconds+2*secondsPerDay)
}

// Clock returns what a zone's clock shows at t, as a time in UTC.
func (t Time) Clock(zone *time.Location) time.Time {
	seconds, nanos := int64(t)/1e9, int64(t)%1e9
	if nanos < 0 {
		seconds, nanos = seconds-1, nanos+1e9
	}
	if zone != time.UTC {
		seconds += OffsetAt(zone, seconds)
	}
	return time.Unix(seconds, nanos).UTC()
}
