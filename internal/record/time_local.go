package record

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// Repeated says which instant a local time means when the clocks, going back, show it twice.
// Any other value rejects such a time.
type Repeated string

// The two passings of the repeated hour.
const (
	Earlier Repeated = "earlier"
	Later   Repeated = "later"
)

const secondsPerDay = 24 * 60 * 60

func (f TimeFormat) zoneAt(seconds int64) (name string, offset int64) {
	name, east := time.Unix(seconds, 0).In(f.Zone).Zone()
	return name, int64(east)
}

// offsetsAround returns the zone's offsets a day before and a day after a reading of its clock.
func (f TimeFormat) offsetsAround(seconds int64) (before, after int64) {
	return OffsetAt(f.Zone, seconds-secondsPerDay), OffsetAt(f.Zone, seconds+secondsPerDay)
}

// fromWallClock places a reading of the zone's clock, given as if it were UTC.
func (f TimeFormat) fromWallClock(seconds, nanos int64) (Time, error) {
	if f.Zone == nil || f.Zone == time.UTC {
		return unixTime(seconds, nanos), nil
	}
	before, after := f.offsetsAround(seconds)
	if before == after {
		return unixTime(seconds-before, nanos), nil
	}
	fits := func(offset int64) bool { return OffsetAt(f.Zone, seconds-offset) == offset }
	switch fitsBefore, fitsAfter := fits(before), fits(after); {
	case fitsBefore && (!fitsAfter || f.Repeated == Earlier):
		return unixTime(seconds-before, nanos), nil
	case fitsAfter && (!fitsBefore || f.Repeated == Later):
		return unixTime(seconds-after, nanos), nil
	case fitsBefore:
		return 0, errors.New("occurs twice in " + f.Zone.String() + ", where the clocks go back; say which is meant with `time.repeated`, or add its UTC offset")
	}
	return 0, errors.New("does not exist in " + f.Zone.String() + ", where the clocks go forward; check `zone`")
}

// fromNamedClock is fromWallClock for a reading with an abbreviation such as CEST. Those
// are not unique, so only UTC's are known, and the ones that the zone used at the time.
func (f TimeFormat) fromNamedClock(seconds, nanos int64, name string) (Time, error) {
	if strings.EqualFold(name, "UTC") || strings.EqualFold(name, "GMT") {
		return unixTime(seconds, nanos), nil
	}
	if f.Zone == nil || f.Zone == time.UTC {
		return 0, fmt.Errorf("is in %s, and such names are ambiguous; set `zone` to the place that uses it, such as Europe/Berlin for CET", name)
	}
	before, after := f.offsetsAround(seconds)
	for _, offset := range []int64{before, after} {
		if used, actual := f.zoneAt(seconds - offset); actual == offset && strings.EqualFold(used, name) {
			return unixTime(seconds-offset, nanos), nil
		}
	}
	return 0, fmt.Errorf("is in %s, which %s did not use at that time; check `zone`, or give the UTC offset", name, f.Zone)
}

// fromSpreadsheetDays reads a count of local days, in which 1 March 1900 is 61.
func (f TimeFormat) fromSpreadsheetDays(days Number) (Time, error) {
	const daysTo1970, firstTrueDay = 25569, 61
	seconds, fits := days.Mul(Int(secondsPerDay)).Round(0, HalfEven).Int64()
	switch {
	case days.Cmp(Int(firstTrueDay)) < 0:
		return 0, errors.New("is before March 1900 as a spreadsheet's day, so it may be only a time of day")
	case !fits || seconds-daysTo1970*secondsPerDay >= lastSecond:
		return EndOfTime, nil
	}
	return f.fromWallClock(seconds-daysTo1970*secondsPerDay, 0)
}
