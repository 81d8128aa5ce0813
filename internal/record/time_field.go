package record

import (
	"encoding/binary"
)

// A TimeField reads records' times from a field, for one goroutine.
type TimeField struct {
	Field  *Field
	Format TimeFormat
	// nanos is the length of the unit. The counts from least to least+span need no check. All are 0 for text.
	nanos, least, span uint64

	// date and offset are the two ends of the last ISO time that was parsed in full, and midnight began its day.
	date     [len("2006-01-02T")]byte
	offset   string
	midnight Time

	counts Decimals
}

// NewTimeField returns the reader of a field.
func NewTimeField(field *Field, format TimeFormat) TimeField {
	t := TimeField{Field: field, Format: format}
	if format.Unit != "" && format.Layout == "" {
		t.nanos = powersOfTen[format.Unit.places()]
		t.least = recentEnd * 1e6 / t.nanos
		t.span = lastSecond*1e9/t.nanos - t.least
	}
	return t
}

// Read is Format.Parse of the field, with short cuts for whole numbers and for ISO times on the same day as the last.
func (t *TimeField) Read(r *Record) (Time, error) {
	if t.nanos != 0 {
		if n, ok := t.Field.ShortNumber(r); ok && n.exp == 0 && uint64(n.coef)-t.least < t.span {
			return Time(uint64(n.coef) * t.nanos), nil
		}
	}
	v := t.Field.Get(r)
	if v.form == formDecimal && v.exp == 0 && uint64(v.size)-t.least < t.span {
		return Time(uint64(v.size) * t.nanos), nil
	}
	if v.form != FormPlain || t.Format.Layout != "" {
		return t.Format.Parse(v)
	}
	text := v.bytes()
	sinceMidnight, offset, isISO := splitISO(text)
	if isISO && string(text[:len(t.date)]) == string(t.date[:]) && string(offset) == t.offset {
		return t.midnight + sinceMidnight, nil
	}
	at, err := t.Format.Parse(v)
	// In a named zone, a day's times may have two offsets.
	hasOneOffset := len(offset) > 0 || t.Format.Zone == nil || isSteadyAround(t.Format.Zone, at)
	if isISO && err == nil && hasOneOffset && at > (firstSecond+2*86400)*1e9 && at < (lastSecond-2*86400)*1e9 {
		t.midnight = at - sinceMidnight
		copy(t.date[:], text)
		if t.offset != string(offset) {
			t.offset = string(offset)
		}
	}
	return at, err
}

// Place gives each record its time. Those that have a fault, or no time up to latest, go to other instead.
func (t *TimeField) Place(records []*Record, latest Time, other func(*Record)) {
	if t.nanos != 0 {
		t.counts.Read(t.Field, records)
	}
	for row := 0; row < len(records); row++ {
		if t.nanos != 0 {
			row += t.placeCounted(records[row:], t.counts.Coefs[row:], t.counts.Exps[row:], latest)
		} else if span := t.Field.span(records[row]); span.form() == formColumn {
			row += records[row].view.columns[span.start()].placeTyped(records[row:], latest)
		}
		if row < len(records) && !t.place(records[row], latest) {
			other(records[row])
		}
	}
}

// placeCounted places the first records, for as long as their times are usual whole numbers, and counts them.
func (t *TimeField) placeCounted(records []*Record, counts []int64, exps []int32, latest Time) int {
	counts, exps = counts[:len(records)], exps[:len(records)]
	least, span, nanos := t.least, t.span, t.nanos
	for i, r := range records {
		count := uint64(counts[i])
		at := Time(count * nanos)
		if exps[i] != 0 || count-least >= span || at > latest {
			return i
		}
		r.Time = at
	}
	return len(records)
}

// placeTyped is placeCounted for records that share a view, and so a column, if that is one of times.
func (c *Column) placeTyped(records []*Record, latest Time) int {
	if !c.Times {
		return 0
	}
	shared := records[0].view
	for i, r := range records {
		if r.view != shared {
			return i
		}
		index := c.indexOf(int(r.row))
		at := Time(c.Numbers[index])
		if c.isNull(index) || at < firstSecond*1e9 || at > latest {
			return i
		}
		r.Time = at
	}
	return len(records)
}

func (t *TimeField) place(r *Record, latest Time) bool {
	if r.Fault != nil {
		return false
	}
	at, err := t.Read(r)
	r.Time = at
	return err == nil && at <= latest
}

// SpanEnd returns the time that a record shows, if it has been placed just before that, as a
// difference is. Otherwise it returns the record's own.
func (t *TimeField) SpanEnd(r *Record) Time {
	shown, err := t.Read(r)
	if err == nil && shown == r.Time+1 {
		return shown
	}
	return r.Time
}

// splitISO reads the time of day in text shaped like 2006-01-02T15:04:05.999Z, and returns what follows it.
func splitISO(text []byte) (sinceMidnight Time, offset []byte, ok bool) {
	const start, end = len("2006-01-02T"), len("2006-01-02T15:04:05")
	if len(text) < end || text[4] != '-' || text[7] != '-' || text[start-1] != 'T' && text[start-1] != ' ' {
		return 0, nil, false
	}
	// With its colons turned to zeros, the time of day is one number.
	const colons, places = (':' ^ '0') * (1<<16 | 1<<40), 0xff<<16 | 0xff<<40
	word := binary.LittleEndian.Uint64(text[start:]) ^ colons
	clock := wordValue(word)
	hour, minute, second := clock/1e6, clock/1e3%1e3, clock%1e3
	if nonDigits(word) != 0 || word&places != '0'*eachByte&places || hour > 23 || minute > 59 || second > 59 {
		return 0, nil, false
	}
	nanos, i := (hour*3600+minute*60+second)*1e9, end
	if i+1 < len(text) && text[i] == '.' {
		for i++; i < len(text) && i <= end+9 && text[i]-'0' < 10; i++ {
			nanos += uint64(text[i]-'0') * powersOfTen[end+9-i]
		}
	}
	offset = text[i:]
	return Time(nanos), offset, len(offset) == 0 || offset[0] == 'Z' || offset[0] == '+' || offset[0] == '-'
}
