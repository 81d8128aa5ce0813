package parquet

import (
	"bytes"
	"time"

	"github.com/weir-stream/weir/internal/record"
)

// A survey is what has been seen of a column's values, from which its type follows.
type survey struct {
	request
	kinds uint8 // a bit for each record.Kind
	// whole and scale are the most digits before and after the point. needed is scale without final zeros and quotients.
	whole, scale, needed int
	// wide says that a whole number is not an int64, and hasQuotients that a number has been rounded by division.
	wide, hasQuotients bool
	// notTime says that a text is not a time in UTC, and misfit that a value cannot be read as the type that was asked for.
	notTime, misfit bool
	spelling        spelling
}

// A request is what the pipeline says of a column.
type request struct {
	asked string
	isKey bool
	times *record.TimeFormat
}

// A spelling tells whether a key's numbers could be different texts of one value, such as 1.1 and 1.10.
type spelling struct {
	// Scales has a bit for each number of decimals.
	Scales uint64 `json:"scales,omitempty"`
	// Padded is set by a final zero, and Unusual by an exponent or -0.
	Padded  bool `json:"padded,omitempty"`
	Unusual bool `json:"unusual,omitempty"`
}

func (s spelling) merged(other spelling) spelling {
	return spelling{s.Scales | other.Scales, s.Padded || other.Padded, s.Unusual || other.Unusual}
}

func (s spelling) mayCollide() bool { return s.Unusual || s.Padded && s.Scales&(s.Scales-1) != 0 }

func (s *survey) add(v record.Value) {
	kind := v.Kind()
	s.kinds |= 1 << kind
	switch {
	case s.asked != "" && !v.IsNil():
		s.addAsked(v)
	case kind == record.KindNumber:
		s.addNumber(v.Bytes())
	case kind == record.KindText && !s.notTime:
		s.notTime = !s.isTime(v.Bytes())
	}
}

func (s *survey) addAll(values []record.Value) {
	for _, v := range values {
		s.add(v)
	}
}

// mayLearnFrom reports false if a column's values would change nothing, as with most text and most whole numbers.
func (s *survey) mayLearnFrom(c *blockColumn) bool {
	const isText, isNumber = 1 << record.KindText, 1 << record.KindNumber
	if s.asked != "" || c.kinds&^s.kinds != 0 || c.kinds&isText != 0 && !s.notTime {
		return true
	}
	return c.kinds&isNumber != 0 && (s.isKey || c.longest > min(s.whole, int64Digits) || c.hasMarks)
}

func (s *survey) addAsked(v record.Value) {
	s.notTime = true
	typed, ok := s.read(v)
	s.misfit = s.misfit || !ok
	if v.Kind() == record.KindNumber {
		s.addNumber(v.Bytes())
	} else if ok && s.asked != timestampType && typed.Kind() == record.KindNumber {
		s.addNumber(typed.Bytes())
	}
}

// read takes a value for the type that was asked for, as a step would: "007" is a number, and "N/A" is none. A time becomes microseconds.
func (r *request) read(v record.Value) (_ record.Value, ok bool) {
	switch r.asked {
	case integerType, decimalType, doubleType:
		n, present, err := v.Number()
		if !present {
			return record.Null(), err == nil
		}
		return n.Value(), true
	case booleanType:
		text := v.Bytes()
		isTrue := bytes.EqualFold(text, []byte("true"))
		return record.Bool(isTrue), isTrue || bytes.EqualFold(text, []byte("false"))
	case timestampType:
		if micros, isUTC := microsOf(v.Bytes()); isUTC {
			return record.Int(micros).Value(), true
		}
		format := *r.times
		t, err := format.Parse(v)
		if err != nil {
			format.Layout = ""
			t, err = format.Parse(v)
		}
		return record.Int(t.UTC().UnixMicro()).Value(), err == nil && t != record.EndOfTime
	}
	return v, true
}

const (
	int64Digits   = 18
	decimalDigits = 38
	// quotientDigits is how many a quotient has even if it happens to end in zeros.
	quotientDigits = record.QuotientDigits - 8
)

func (s *survey) addNumber(text []byte) {
	point, hasExponent := record.ShapeOfNumber(text)
	whole, scale := point, max(len(text)-point-1, 0)
	if text[0] == '-' {
		whole--
	}
	if s.isKey {
		isNegativeZero := text[0] == '-' && len(bytes.Trim(text, "-0.")) == 0
		s.spelling = s.spelling.merged(spelling{1 << min(scale, 63), scale > 0 && text[len(text)-1] == '0', hasExponent || isNegativeZero})
	}
	if hasExponent || whole > int64Digits {
		n, err := record.ParseNumber(text)
		if _, fits := n.Int64(); err != nil || !fits {
			s.wide = true
		}
		whole = record.MaxDigits
		if err == nil {
			text = n.Abs().Append(nil)
			before, after, _ := bytes.Cut(text, []byte{'.'})
			whole, scale = len(before), len(after)
		}
	}
	s.whole, s.scale = max(s.whole, whole), max(s.scale, scale)
	if scale > s.needed {
		s.addDecimals(text, scale)
	}
}

func (s *survey) addDecimals(text []byte, scale int) {
	significant := bytes.TrimRight(text, "0")
	needed := scale - (len(text) - len(significant))
	if !s.isKey && needed > sharedScales[0] && len(bytes.TrimLeft(significant, "-0.")) >= quotientDigits {
		s.hasQuotients = true
	} else {
		s.needed = max(s.needed, needed)
	}
}

func (s *survey) merge(other *survey) {
	s.kinds |= other.kinds
	s.whole, s.scale, s.needed = max(s.whole, other.whole), max(s.scale, other.scale), max(s.needed, other.needed)
	s.wide, s.hasQuotients = s.wide || other.wide, s.hasQuotients || other.hasQuotients
	s.notTime, s.misfit = s.notTime || other.notTime, s.misfit || other.misfit
	s.spelling = s.spelling.merged(other.spelling)
}

// isTime takes a key for a time only if writing it again would give the same text.
func (s *survey) isTime(text []byte) bool {
	_, ok := microsOf(text)
	return ok && (!s.isKey || len(text) == len(wholeSeconds) || text[len(text)-2] != '0' && text[len(wholeSeconds)-1] == '.')
}

const wholeSeconds = "2006-01-02T15:04:05Z"

// microsOf reads RFC 3339 in UTC, if it is whole microseconds.
func microsOf(text []byte) (int64, bool) {
	var t time.Time
	if len(text) < len(wholeSeconds) || len(text) > len(wholeSeconds)+len(".999999999") || text[len(text)-1] != 'Z' || text[13] != ':' || t.UnmarshalText(text) != nil {
		return 0, false
	}
	return t.UnixMicro(), t.Nanosecond()%1000 == 0
}
