package record

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
	_ "time/tzdata" // zones work on machines that have no zone database
)

// Time is nanoseconds since 1970 UTC. Arithmetic on it saturates at the two ends.
type Time int64

const (
	// BeginningOfTime is a watermark that has not moved.
	BeginningOfTime Time = math.MinInt64
	// EndOfTime is reached only when a run finishes.
	EndOfTime Time = math.MaxInt64
)

// Times outside these years are taken as the beginning or the end of time.
const (
	firstSecond = -8_520_336_000 // 1700
	lastSecond  = 8_835_955_200  // 2250
)

// TimeOf converts a time.Time.
func TimeOf(t time.Time) Time { return unixTime(t.Unix(), int64(t.Nanosecond())) }

func unixTime(seconds, nanos int64) Time {
	switch {
	case seconds < firstSecond:
		return BeginningOfTime
	case seconds >= lastSecond:
		return EndOfTime
	}
	return Time(seconds*1e9 + nanos)
}

// UTC converts to a time.Time.
func (t Time) UTC() time.Time { return time.Unix(0, int64(t)).UTC() }

// Add returns t + d. The two ends of time stay where they are.
func (t Time) Add(d time.Duration) Time {
	sum := t + Time(d)
	switch {
	case t == BeginningOfTime || t == EndOfTime:
		return t
	case d > 0 && sum < t:
		return EndOfTime
	case d < 0 && sum > t:
		return BeginningOfTime
	}
	return sum
}

// Floor returns the last multiple of d that is not after t.
func (t Time) Floor(d time.Duration) Time {
	if t >= 0 {
		return t - Time(uint64(t)%uint64(d))
	}
	return t.Add(-((time.Duration(t)%d + d) % d))
}

func (t Time) String() string { return string(t.appendText(nil)) }

// appendText is AppendFormat with time.RFC3339Nano, at a third of the cost.
func (t Time) appendText(dst []byte) []byte {
	utc := t.UTC()
	year, month, day := utc.Date()
	hour, minute, second := utc.Clock()
	date := digitsOf(uint64(year*1e4+int(month)*100+day)) | '0'*eachByte
	clock := digitsOf(uint64(hour*1e4+minute*100+second)) | '0'*eachByte
	dst = append(dst, byte(date), byte(date>>8), byte(date>>16), byte(date>>24), '-', byte(date>>32), byte(date>>40), '-', byte(date>>48), byte(date>>56),
		'T', byte(clock>>16), byte(clock>>24), ':', byte(clock>>32), byte(clock>>40), ':', byte(clock>>48), byte(clock>>56))
	if nanos := utc.Nanosecond(); nanos != 0 {
		point := len(dst)
		dst = bytes.TrimRight(appendUint(dst, uint64(1e9+nanos)), "0")
		dst[point] = '.'
	}
	return append(dst, 'Z')
}

// A Unit is what a numeric time counts. The empty unit means times are text.
type Unit string

// Units lists the units that a time may have.
var Units = []string{"s", "ms", "us", "ns"}

// ParseUnit checks a unit's name.
func ParseUnit(name string) (Unit, error) {
	if !slices.Contains(Units, name) {
		return "", fmt.Errorf("unknown unit %q; use s, ms, us or ns", name)
	}
	return Unit(name), nil
}

// places returns the unit as a power of ten of nanoseconds.
func (u Unit) places() int32 {
	switch u {
	case "s":
		return 9
	case "ms":
		return 6
	case "us":
		return 3
	}
	return 0
}

// Recent times, in seconds: from 2001 to 2038.
const (
	recentStart = 1_000_000_000
	recentEnd   = 2_150_000_000
)

// likelyMeant returns the longer unit, if any, in which a time would be recent.
func (u Unit) likelyMeant(nanos int64) Unit {
	for _, name := range Units {
		if places := Unit(name).places() - u.places(); places > 0 {
			if seconds := nanos / int64(powersOfTen[9-places]); seconds >= recentStart && seconds < recentEnd {
				return Unit(name)
			}
		}
	}
	return ""
}

// A TimeFormat says how a stream spells its times.
type TimeFormat struct {
	Unit Unit
	// TrustsUnit accepts a number that looks as if it were in another unit.
	TrustsUnit bool
	// Layout is a strftime layout, or empty for any unambiguous spelling.
	Layout string
	// Zone applies to text without an offset. Nil is UTC.
	Zone     *time.Location
	Repeated Repeated
	// SpreadsheetDays reads numbers as days in Zone. Unit is then empty, since such times are written as text.
	SpreadsheetDays bool
}

// Value spells t like the stream's own times: a number in its unit, or RFC 3339 in UTC.
func (f TimeFormat) Value(t Time) Value {
	if f.Unit == "" {
		return t.Value()
	}
	places := f.Unit.places()
	if unit := int64(powersOfTen[places]); int64(t)/unit*unit == int64(t) {
		return Int(int64(t) / unit).Value()
	}
	return Scaled(int64(t), -places).Value()
}

// Append appends t as JSON, spelled as by Value.
func (f TimeFormat) Append(dst []byte, t Time) []byte { return f.Value(t).AppendJSON(dst) }

// Spell returns t for a message.
func (f TimeFormat) Spell(t Time) string { return f.Value(t).String() }

// Parse reads a time. One too far ahead to hold is EndOfTime. Errors are bad_time faults.
func (f TimeFormat) Parse(v Value) (Time, error) {
	if t := Time(v.size); v.form == formTime && t >= firstSecond*1e9 && t < lastSecond*1e9 {
		return t, nil
	}
	if v.IsNil() {
		return 0, Faultf(BadTime, "the time is missing")
	}
	t, err := f.parse(v)
	if err == nil && t == BeginningOfTime {
		err = errors.New("is before the year 1700")
	}
	if err != nil {
		return 0, Faultf(BadTime, "%s %v", v.Excerpt(), err)
	}
	return t, nil
}

func (f TimeFormat) parse(v Value) (Time, error) {
	text := v.Bytes()
	if f.Layout != "" {
		return f.parseLayout(string(text))
	}
	if f.Unit == "" {
		t, err := f.parseText(text)
		if err == nil || !IsNumber(text) {
			return t, err
		}
		if days, err := ParseNumber(text); err == nil && f.SpreadsheetDays {
			return f.fromSpreadsheetDays(days)
		}
		return 0, errors.New("is a number; say what it counts with `unit` (s, ms, us, ns, or excel for a spreadsheet's days), or give its `layout`")
	}
	n, present, err := v.Number()
	if err != nil || !present {
		return f.parseText(text)
	}
	nanos, fits := n.Mul(Scaled(1, f.Unit.places())).Round(0, Floor).Int64()
	switch meant := f.Unit.likelyMeant(nanos); {
	case fits && meant != "" && !f.TrustsUnit:
		return 0, fmt.Errorf("is in January 1970 as %s, but %s as %s; check `unit`", f.Unit, Time(nanos*int64(powersOfTen[meant.places()-f.Unit.places()])).UTC().Format(time.DateOnly), meant)
	case fits:
		return unixTime(nanos/1e9, nanos%1e9), nil
	case n.Sign() > 0:
		return EndOfTime, nil
	}
	return BeginningOfTime, nil
}
