package spread

import (
	"math/bits"

	"github.com/weir-stream/weir/internal/record"
)

// A share hands out one counter. Rounding the running total, not each part,
// keeps every part within one last digit of its true value, and of one sign.
type share struct {
	field        *record.Field
	total, given record.Number
	places       int32
	// start is when the counter's span began.
	start  record.Time
	madeOf []string
}

func newShare(field *record.Field, total record.Number, precision *int) share {
	s := share{field: field, total: total, places: defaultPlaces}
	if precision != nil {
		s.places = int32(*precision)
		return s
	}
	for s.places < record.MaxDigits && total.Round(s.places, record.Down).Cmp(total) != 0 {
		s.places++
	}
	return s
}

// next returns the part that lies between two points of span. If alone, it is rounded by itself.
func (s *share) next(from, to, span int64, alone bool) record.Number {
	before := s.given
	if alone && to < span {
		s.given = before.Add(s.upTo(to-from, span))
	} else {
		s.given = s.upTo(to, span)
	}
	return s.given.Sub(before)
}

func (s *share) upTo(elapsed, span int64) record.Number {
	if elapsed == span {
		return s.total
	}
	if units, fits := s.total.Abs().Mul(record.Scaled(1, s.places)).Int64(); fits {
		high, low := bits.Mul64(uint64(units), uint64(elapsed))
		quotient, _ := bits.Div64(high, low, uint64(span))
		return record.Scaled(int64(quotient)*int64(s.total.Sign()), -s.places)
	}
	return s.total.Mul(record.Int(elapsed)).Quo(record.Int(span)).Round(s.places, record.Down)
}
