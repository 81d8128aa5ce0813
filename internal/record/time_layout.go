package record

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"
)

var (
	directive = regexp.MustCompile(`%:*.`)
	// compounds are the directives that stand for several.
	compounds = strings.NewReplacer("%%", "", "%F", "%Y%m%d", "%D", "%m%d%y", "%x", "%m%d%y", "%v", "%e%b%Y", "%s", "%Y%m%d%H",
		"%c", "%b%e%H%Y", "%+", "%b%e%H%Y", "%T", "%H%M%S", "%X", "%H%M%S", "%R", "%H%M", "%r", "%I%M%S%p")
)

// CheckLayout refuses a layout for reading that would have part of each time made up.
// Its errors read as the rest of a sentence about the layout.
func CheckLayout(layout string) error {
	var letters string
	for _, d := range directive.FindAllString(compounds.Replace(layout), -1) {
		letters += d[len(d)-1:]
	}
	has := func(oneOf string) bool { return strings.ContainsAny(letters, oneOf) }
	hasMonth, hasClock := has("mbBh"), has("HkIlMS")
	hasDate := hasMonth && has("de") || has("j") || has("UWV") && has("aAuw")
	// A month, a week or a year stands for its start.
	isPeriod := has("YyGg") && !hasClock && !has("de")
	switch {
	case strings.Trim(letters, "YyGgCmbBhAawuVUWdejHkIlpPMSfZztn") != "":
		return errors.New("has a directive that cannot be read; %d, %m and %H read one digit or two, with no flag")
	case !hasDate && !isPeriod:
		return errors.New(`lacks the date (%Y, %m and %d); if that is in another field, join the two with set, as in date + " " + clock, before a time step`)
	case !has("YyGg"):
		return errors.New(`lacks the year; add one with set, as in "2024-" + at, before a time step whose layout starts with %Y-`)
	case has("Il") && !has("pP"):
		return errors.New("has a 12-hour clock and no %p for AM or PM; %H reads hours up to 24")
	}
	return nil
}

// unzoned marks a parsed time whose text gave no offset.
var unzoned = time.FixedZone("unzoned", 0)

// spacePadded respells a layout for days and hours that have a space in place of a zero.
var spacePadded = strings.NewReplacer("%%", "%%", "%d", "%e", "%H", "%k", "%I", "%l")

func (f TimeFormat) parseLayout(text string) (Time, error) {
	layout := f.Layout
	t, err := timefmt.ParseInLocation(text, layout, unzoned)
	if err != nil {
		// Weir's own steps write RFC 3339, whatever the layout.
		if t, err := time.Parse(time.RFC3339, text); err == nil {
			return TimeOf(t), nil
		}
		layout = spacePadded.Replace(layout)
		t, err = timefmt.ParseInLocation(text, layout, unzoned)
	}
	var later time.Duration
	if err != nil {
		text, t, err = parseHour24(text, layout)
		later = time.Hour
	}
	switch {
	case err != nil:
		return 0, errors.New("does not fit the layout " + f.Layout)
	case rolledOver(text, layout, t):
		return 0, errNoSuchDay
	}
	return f.placeParsed(t.Add(later))
}

// parseHour24 reads 24:00, which ends a day in meter data, as 23:00, and returns the text that says so.
func parseHour24(text, layout string) (string, time.Time, error) {
	for i := range len(text) {
		if !strings.HasPrefix(text[i:], "24") {
			continue
		}
		earlier := text[:i] + "23" + text[i+2:]
		t, err := timefmt.ParseInLocation(earlier, layout, unzoned)
		if err == nil && t.Hour() == 23 && t.Minute()+t.Second()+t.Nanosecond() == 0 {
			return earlier, t, nil
		}
	}
	return text, time.Time{}, errNotTime
}

// placeParsed finds the zone of what the library has read. It takes any zone that is only named for UTC.
func (f TimeFormat) placeParsed(t time.Time) (Time, error) {
	seconds, nanos := t.Unix(), int64(t.Nanosecond())
	if t.Location() == unzoned {
		if f.Zone == nil || f.Zone == time.UTC || impliesUTC(f.Layout) {
			return unixTime(seconds, nanos), nil
		}
		return f.fromWallClock(seconds, nanos)
	}
	if strings.Contains(f.Layout, "%z") || strings.Contains(f.Layout, ":z") {
		return TimeOf(t), nil
	}
	name, _ := t.Zone()
	return f.fromNamedClock(seconds, nanos, name)
}

// impliesUTC reports whether a layout counts seconds since 1970, or ends by naming UTC in plain letters.
func impliesUTC(layout string) bool {
	return strings.Contains(layout, "%s") || strings.HasSuffix(layout, "Z") || strings.HasSuffix(layout, "UTC") || strings.HasSuffix(layout, "GMT")
}

// rolledOver reports whether t came from a day that its month lacks, which the
// library carries into the next: 31 February as 2 March. It finds out by
// putting 28 wherever the text has that day's number.
func rolledOver(text, layout string, t time.Time) bool {
	const shortestMonth, longestMonth = 28, 31
	if t.Day() > longestMonth-shortestMonth {
		return false
	}
	day := t.AddDate(0, 0, -t.Day()).Day() + t.Day()
	for i := 0; day <= longestMonth && i+2 <= len(text); i++ {
		if text[i:i+2] == strconv.Itoa(day) {
			other, err := timefmt.ParseInLocation(text[:i]+"28"+text[i+2:], layout, unzoned)
			if err == nil && other.Day() == shortestMonth && other.AddDate(0, 0, day-shortestMonth).Equal(t) {
				return true
			}
		}
	}
	return false
}
