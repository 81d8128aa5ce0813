package postgres

import (
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// times reads the values for date and timestamp columns. The server would read
// their text in UTC and month first, and drop the offset for a `timestamp`.
type times struct {
	format record.TimeFormat
	// sources are the ways in which a record may have got its own time, the likeliest first.
	sources []component.Timing
}

func newTimes(b *component.Build) *times {
	t := &times{format: b.Timing.Format()}
	for _, timing := range []component.Timing{b.Timing} {
		if timing.Field != nil && timing.Field.InPayload() {
			t.sources = append(t.sources, timing)
		}
	}
	return t
}

// A message is a record as the outbox stores it, which is its payload. If the
// stream's format cannot tell the record's time from its field, the payload
// follows timeTag, that field's name with its length, and the time.
type message struct {
	payload, timeField []byte
	time               record.Time
}

const timeTag = '@'

func readMessage(stored []byte) message {
	if len(stored) == 0 || stored[0] != timeTag {
		return message{payload: stored}
	}
	r := record.NewReader(stored[1:])
	return message{timeField: r.Bytes(), time: record.Time(r.Int()), payload: r.Rest()}
}

func (t *times) appendMessage(dst []byte, r *record.Record) []byte {
	start := len(dst)
	dst = r.AppendPayload(dst)
	for _, source := range t.sources {
		v := record.JSON(dst[start:]).Member(source.Field.Name())
		if v.IsNil() {
			continue
		}
		if at, err := t.format.Parse(v); err == nil && isTimeOf(r, at) {
			break
		}
		if at, ok := readAsSource(source.Format(), v, r); ok {
			tag := record.AppendBytes([]byte{timeTag}, []byte(source.Field.Name()))
			return slices.Insert(dst, start, binary.AppendVarint(tag, int64(at))...)
		}
	}
	return dst
}

// isTimeOf allows for a difference, which is placed an instant before the time that it shows.
func isTimeOf(r *record.Record, at record.Time) bool { return at == r.Time || at == r.Time.Add(1) }

// readAsSource reports whether a value, in a source's format, can be the record's time.
func readAsSource(format record.TimeFormat, v record.Value, r *record.Record) (record.Time, bool) {
	// An hour that occurs twice has been settled, so the offset is that of the record's time.
	_, offset := r.Time.Add(1).UTC().In(cmp.Or(format.Zone, time.UTC)).Zone()
	format.Zone = time.FixedZone("", offset)
	at, err := format.Parse(v)
	return at, err == nil && isTimeOf(r, at)
}

func (t *times) appendValue(dst []byte, c *column, v record.Value) ([]byte, error) {
	text := v.Bytes()
	at, err := t.format.Parse(v)
	if err != nil && hasShape(text, "0000-00-00") {
		// A layout is that of the time field, and other fields may be in ISO's.
		at, err = record.TimeFormat{Zone: t.format.Zone}.Parse(v)
	}
	switch {
	case err == nil && at != record.EndOfTime:
		return t.appendInstant(dst, c, at), nil
	// The server's times reach further than Weir's, and these can be read in only one way.
	case string(text) == "infinity", string(text) == "-infinity",
		hasShape(text, "0000-00-00") && (string(text[:4]) <= "1700" || string(text[:4]) >= "2249"),
		c.Base == "date" && (len(text) == 10 && hasShape(text, "0000-00-00") || len(text) == 8 && hasShape(text, "00000000") && t.format.Unit == "" && t.format.Layout == ""):
		return v.AppendJSON(dst), nil
	case err == nil:
		err = record.Faultf(record.BadTime, "%s is after the year 2249; write such a time with its year first", v.Excerpt())
	}
	return nil, err
}

// appendInstant gives a `date` the day in the stream's zone, and a `timestamp` the time in UTC, in which no hour occurs twice.
func (t *times) appendInstant(dst []byte, c *column, at record.Time) []byte {
	dst = append(dst, '"')
	if c.Base == "date" {
		dst = at.UTC().In(cmp.Or(t.format.Zone, time.UTC)).AppendFormat(dst, time.DateOnly)
	} else {
		// The server would round to microseconds, and so carry a day's last instant into the next.
		dst = at.Floor(time.Microsecond).UTC().AppendFormat(dst, time.RFC3339Nano)
	}
	return append(dst, '"')
}

// hasShape reports whether text begins like a pattern, in which 0 stands for any digit.
func hasShape(text []byte, pattern string) bool {
	if len(text) < len(pattern) {
		return false
	}
	for i, wanted := range []byte(pattern) {
		if text[i] != wanted && (wanted != '0' || text[i]-'0' > 9) {
			return false
		}
	}
	return true
}
