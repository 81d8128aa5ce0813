package xlsx

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/weir-stream/weir/internal/record"
)

// valueOf returns what a stored number is in this style. It may be spelled in buffer.
func (s style) valueOf(stored, buffer []byte, from1904 bool) record.Value {
	if s.kind == quantity && isTidy(stored) {
		return record.JSON(stored)
	}
	f, err := strconv.ParseFloat(string(stored), 64)
	if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
		return record.TextBytes(bytes.ToValidUTF8(stored, []byte("\ufffd")))
	}
	if text, isTime := s.appendTime(buffer, f, from1904); isTime {
		return record.TextBytes(text)
	}
	digits := stored
	if !isTidy(stored) {
		digits = appendNumber(buffer, f)
	}
	if missing := int(s.digits) - len(digits); missing > 0 && !bytes.ContainsAny(digits, "-.e") {
		return record.TextBytes(append(bytes.Repeat([]byte("0"), missing), digits...))
	}
	return record.JSON(digits)
}

// Excel works to exactDigits, and stores 17.
const exactDigits = 15

// isTidy is true of a number that is spelled as JSON would, and is whole or has no noise.
func isTidy(stored []byte) bool {
	if !record.IsNumber(stored) || bytes.ContainsAny(stored, "eE") {
		return false
	}
	return bytes.IndexByte(stored, '.') < 0 || len(stored) <= exactDigits && stored[len(stored)-1] != '0'
}

// appendNumber drops the noise that binary arithmetic leaves, as in 0.30000000000000004, but no digit that could be meant.
func appendNumber(dst []byte, f float64) []byte {
	const noisyDigits = 2
	rounded := func(digits int) float64 {
		near, _ := strconv.ParseFloat(string(strconv.AppendFloat(dst, f, 'e', digits-1, 64)), 64)
		return near
	}
	if shown := rounded(exactDigits); f != math.Trunc(f) && shown != f && shown == rounded(exactDigits-noisyDigits) {
		f = shown
	}
	if size := math.Abs(f); size != 0 && (size < 1e-12 || size >= 1e21) {
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, 64)
}

const (
	dayMilliseconds = 24 * 60 * 60 * 1000
	// Days from 1900 count a 29 February that never was, as leapDay. Those from 1904 start at day1904, and both end at lastDay.
	leapDay, day1904, lastDay = 60, 1462, 2_958_465
	// unixDay is 1 January 1970.
	unixDay = 25_569
)

// appendTime spells a number of days, to the millisecond, if the style has it as a time and it can be one.
func (s style) appendTime(dst []byte, days float64, from1904 bool) (_ []byte, isTime bool) {
	if s.kind < date || math.Abs(days) > lastDay {
		return nil, false
	}
	milliseconds := int64(math.Round(days * dayMilliseconds))
	day, sinceMidnight := milliseconds/dayMilliseconds, milliseconds%dayMilliseconds
	switch {
	case s.kind == elapsed, s.kind == clock && day <= leapDay, !from1904 && days > 0 && day == 0:
		return appendDuration(dst, milliseconds), true
	case from1904:
		day += day1904
	case day == leapDay || days == 0:
		return nil, false
	case day < leapDay && days > 0:
		day++
	}
	layout := "2006-01-02T15:04:05.999"
	if s.kind == date && sinceMidnight == 0 {
		layout = time.DateOnly
	}
	at := time.UnixMilli((day-unixDay)*dayMilliseconds + sinceMidnight).UTC()
	return at.AppendFormat(dst, layout), at.Year() > 0 && at.Year() <= 9999
}

func appendDuration(dst []byte, milliseconds int64) []byte {
	const hour = dayMilliseconds / 24
	if milliseconds < 0 {
		dst, milliseconds = append(dst, '-'), -milliseconds
	}
	return time.UnixMilli(milliseconds).UTC().AppendFormat(fmt.Appendf(dst, "%02d", milliseconds/hour), ":04:05.999")
}
