package measure

import (
	"strings"

	"github.com/weir-stream/weir/internal/expr"
	"github.com/weir-stream/weir/internal/record"
)

// A source is the readings that some measures share.
type source struct {
	// field is nil for whole records.
	field *record.Field
	needs needs
	// plain says that the reading is the field's own number, and nothing else.
	plain bool
	projection

	where      *expr.Expr
	countNulls bool
	pairing    pairing
	// other is the field that pairing reads. For a time it may be nil.
	other *record.Field
	clock clock
	// examples is the most that any of the source's measures shows.
	examples int
	billed   []billed

	identity string
	index    int
}

// A pairing says what goes with each value.
type pairing uint8

const (
	unpaired pairing = iota
	withTime
	withNumber
	// withValue makes the reading's value a list of the two.
	withValue
)

// identify spells everything that decides the source's readings.
func (s *source) identify(where string) {
	parts := []string{s.id, "of", wholeRecord}
	if s.field != nil {
		parts[2] = s.field.Name()
	}
	if s.countNulls {
		parts = append(parts, "and its nulls")
	}
	if s.pairing != unpaired {
		parts = append(parts, [...]string{withTime: "by time", withNumber: "with numbers", withValue: "with values"}[s.pairing])
	}
	if s.other != nil {
		parts = append(parts, "from", s.other.Name())
	}
	if where != "" {
		parts = append(parts, "where", where)
	}
	s.identity = strings.Join(parts, " ")
	s.plain = s.take == nil && s.where == nil
}

func (s *source) wants(r *record.Record) (bool, error) {
	if s.where == nil {
		return true, nil
	}
	return s.where.Test(r)
}

// read takes the reading of a source that is not plain.
func (s *source) read(r *record.Record, in *reading) (err error) {
	in.present = false
	if wanted, err := s.wants(r); !wanted {
		return err
	}
	v := record.Bool(true)
	if s.field != nil {
		v = s.field.Get(r)
	} else if s.payload {
		v = record.JSON(r.Payload(&in.scratch))
	}
	if s.numeric {
		var present bool
		if in.number, present, err = v.Number(); err != nil {
			return record.Within(s.field.Name(), err)
		} else if !present {
			v = record.Null()
		}
	}
	if v.IsNil() && !s.countNulls && !s.seesNulls {
		return nil
	}
	if s.take != nil {
		if err := s.take(in, v); err != nil {
			return err
		}
	}
	in.present, err = s.pair(r, in)
	return err
}

// pair adds the other half of a reading, and reports whether the record has it.
func (s *source) pair(r *record.Record, in *reading) (present bool, err error) {
	switch {
	case s.pairing == unpaired:
		return true, nil
	case s.other == nil:
		in.other = s.clock.number(r.Time)
		return true, nil
	}
	v := s.other.Get(r)
	if s.pairing == withValue {
		in.scratch = append(in.scratch[:0], '[')
		for _, half := range [...]record.Value{in.value, v} {
			in.scratch = record.AppendQuoted(record.AppendComma(in.scratch), bytesOrNone(in, half))
		}
		in.scratch = append(in.scratch, ']')
		in.value = record.JSON(in.scratch)
		return !v.IsNil(), nil
	}
	if in.other, present, err = v.Number(); err != nil && s.pairing == withTime {
		var t record.Time
		t, err = s.clock.format.Parse(v)
		in.other, present = s.clock.number(t), true
	}
	if err != nil {
		return false, record.Within(s.other.Name(), err)
	}
	return present, nil
}

func bytesOrNone(in *reading, v record.Value) []byte {
	if v.IsNil() {
		return nil
	}
	return in.identity(v)
}

// A clock turns times into numbers in the stream's unit, or seconds if its times are text.
type clock struct {
	format record.TimeFormat
	// exp is the power of ten that a nanosecond is of the unit.
	exp int32
}

func newClock(format record.TimeFormat) clock {
	return clock{format, map[record.Unit]int32{"": -9, "s": -9, "ms": -6, "us": -3, "ns": 0}[format.Unit]}
}

func (c clock) number(t record.Time) record.Number {
	// Shorter coefficients keep products of times out of arbitrary-precision arithmetic.
	if millis := int64(t) / 1e6; millis*1e6 == int64(t) {
		return record.Scaled(millis, c.exp+6)
	}
	return record.Scaled(int64(t), c.exp)
}

// time reverses number. What does not fit is the end of time.
func (c clock) time(n record.Number) record.Time {
	nanos, fits := n.Mul(record.Scaled(1, -c.exp)).Round(0, record.Floor).Int64()
	if !fits {
		return record.EndOfTime
	}
	return record.Time(nanos)
}
