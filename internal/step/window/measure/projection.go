package measure

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A reading is what one source takes from the current record.
type reading struct {
	present bool
	number  record.Number
	value   record.Value
	// other is the time or the second field, in a source of pairs.
	other record.Number
	// scratch may back value, and spelled backs the result of identity.
	scratch, spelled []byte
}

// A projection turns a field's value into a reading.
type projection struct {
	// id is part of the state's shape. Projections with one id must do the same.
	id string
	// take fills in the number or the value. It is nil for the field's own number.
	take func(in *reading, v record.Value) error
	// numeric says that missing values include the usual spellings, such as "N/A",
	// and that take finds the number already read.
	numeric bool
	// seesNulls passes missing values to take whatever `nulls` says.
	seesNulls bool
	// payload takes the record's payload when there is no field.
	payload bool
}

// A projector makes a measure's projection from its settings.
type projector func(m *Measure) (projection, error)

func always(p projection) projector { return func(*Measure) (projection, error) { return p, nil } }

func keepValue(in *reading, v record.Value) error {
	in.value = v
	return nil
}

func ofDigits(id string, take func(whole, fraction []byte) int) projector {
	return always(projection{id: id, numeric: true, take: func(in *reading, _ record.Value) error {
		in.scratch = in.number.Abs().Append(in.scratch[:0])
		whole, fraction, _ := bytes.Cut(in.scratch, []byte("."))
		in.number = record.Int(int64(take(whole, fraction)))
		return nil
	}})
}

var (
	numbers       = always(projection{id: "numbers", numeric: true})
	values        = always(projection{id: "values", take: keepValue})
	wholeValues   = always(projection{id: "whole values", take: keepValue, payload: true})
	numericValues = always(projection{id: "numeric values", numeric: true, take: func(in *reading, v record.Value) error {
		in.value = v
		if !v.IsNil() {
			in.value = in.number.Value()
		}
		return nil
	}})
	presence = always(projection{id: "presence", take: func(in *reading, _ record.Value) error {
		return keepValue(in, record.Null())
	}})
	textLengths = always(projection{id: "lengths", take: func(in *reading, v record.Value) error {
		in.number = record.Int(int64(utf8.RuneCount(v.Bytes())))
		return nil
	}})
	integerLengths  = ofDigits("integer lengths", func(whole, _ []byte) int { return len(whole) })
	fractionLengths = ofDigits("fraction lengths", func(_, fraction []byte) int { return len(fraction) })
	firstDigits     = ofDigits("first digits", func(whole, fraction []byte) int {
		if whole[0] == '0' && len(fraction) > 0 {
			whole = bytes.TrimLeft(fraction, "0")
		}
		return int(whole[0] - '0')
	})
	roundedNumbers = always(projection{id: "three digits", numeric: true, take: func(in *reading, _ record.Value) error {
		in.scratch = in.number.Abs().Append(in.scratch[:0])
		in.number = record.Int(int64(in.number.Sign()) * roundedBucket(in.scratch))
		return nil
	}})
)

// A rounded number's bucket is its exponent, made positive, and then its three
// digits, so that buckets sort as the numbers do.
const (
	bucketsPerDecade = 10_000
	lowestDecade     = -2 * record.MaxDigits
)

func roundedBucket(magnitude []byte) int64 {
	whole, _, _ := bytes.Cut(magnitude, []byte("."))
	digits, exp := int64(0), len(whole)
	for _, c := range magnitude {
		if c != '.' && digits < 1000 {
			digits, exp = digits*10+int64(c-'0'), exp-1
		}
	}
	for digits != 0 && digits < 1000 {
		digits, exp = digits*10, exp-1
	}
	return int64(exp+1-lowestDecade)*bucketsPerDecade + (digits+5)/10
}

func roundedNumber(bucket int64) record.Number {
	size := max(bucket, -bucket)
	if size == 0 {
		return record.Number{}
	}
	return record.Scaled(bucket%bucketsPerDecade, int32(size/bucketsPerDecade+lowestDecade))
}

func histogramBuckets(m *Measure) (projection, error) {
	return projection{id: fmt.Sprint("buckets ", m.bounds), numeric: true, take: func(in *reading, _ record.Value) error {
		bucket, onBound := slices.BinarySearchFunc(m.bounds, in.number, record.Number.Cmp)
		if onBound {
			bucket++
		}
		in.number = record.Int(int64(bucket))
		return nil
	}}, nil
}

func placeholderIndexes(m *Measure) (projection, error) {
	set := newValueSet(m.listed)
	return projection{id: "which of " + set.id, take: func(in *reading, v record.Value) error {
		in.number = record.Int(int64(set.index(in, v)))
		return nil
	}}, nil
}

// A predicate tests a value. In a numeric projection, in.number is the value's.
type predicate func(in *reading, v record.Value) bool

// A tester makes a measure's predicate, and a projection that lacks only take.
type tester func(m *Measure) (predicate, projection, error)

// matching projects to 1 or 0, so that a count is a sum.
func matching(test tester) projector {
	return func(m *Measure) (projection, error) {
		accepts, p, err := test(m)
		p.take = func(in *reading, v record.Value) error {
			matched := accepts(in, v)
			in.number = (record.Number{})
			if matched {
				in.number = record.Int(1)
			}
			return nil
		}
		return p, err
	}
}

// preparing keeps the predicate for when the window closes.
func preparing(test tester, reads projector) projector {
	return func(m *Measure) (_ projection, err error) {
		if m.accepts, _, err = test(m); err != nil {
			return projection{}, err
		}
		return reads(m)
	}
}

func isMissing(m *Measure) (predicate, projection, error) {
	set := newValueSet(m.disguised)
	return func(in *reading, v record.Value) bool {
		return v.IsNil() || v.Kind() == record.KindText && len(v.Bytes()) == 0 || len(set.members) > 0 && set.index(in, v) > 0
	}, projection{id: "missing or " + set.id, seesNulls: true}, nil
}

func isListed(m *Measure) (predicate, projection, error) {
	set := newValueSet(m.listed)
	return func(in *reading, v record.Value) bool { return set.index(in, v) > 0 }, projection{id: "in " + set.id}, nil
}

func isInRange(m *Measure) (predicate, projection, error) {
	within := func(order int, inclusive bool) bool { return order > 0 || order == 0 && inclusive }
	spell := func(bound *record.Number, inclusive bool) string {
		switch {
		case bound == nil:
			return "any"
		case inclusive:
			return bound.String() + " inclusive"
		}
		return bound.String()
	}
	return func(in *reading, v record.Value) bool {
		return !v.IsNil() && (m.low == nil || within(in.number.Cmp(*m.low), m.inclusiveLow)) &&
			(m.high == nil || within(m.high.Cmp(in.number), m.inclusiveHigh))
	}, projection{id: "from " + spell(m.low, m.inclusiveLow) + " to " + spell(m.high, m.inclusiveHigh), numeric: true}, nil
}

func matchesRegex(m *Measure) (predicate, projection, error) {
	// The pattern is compiled alone first, so that a stray bracket cannot close the wrapper.
	pattern, err := regexp.Compile(m.regex.Value)
	if err == nil {
		pattern, err = regexp.Compile(`\A(?:` + pattern.String() + `)`)
	}
	if err != nil {
		return nil, projection{}, m.regex.At.Errorf("`regex` is not a valid RE2 pattern: %v", err)
	}
	return func(_ *reading, v record.Value) bool { return !v.IsNil() && pattern.Match(v.Bytes()) },
		projection{id: "matching " + m.regex.Value}, nil
}

// identity returns the text by which values are told apart: 1, 1.0 and "1" are one value.
// It is valid until the next call.
func (in *reading) identity(v record.Value) []byte {
	switch v.Kind() {
	case record.KindText:
		return v.Bytes()
	case record.KindMissing, record.KindNull:
		return nullIdentity
	case record.KindNumber:
		if n, _, err := v.Number(); err == nil {
			in.spelled = n.Append(in.spelled[:0])
			return in.spelled
		}
	}
	in.spelled = v.AppendCanonical(in.spelled[:0])
	return in.spelled
}

// nullIdentity is not UTF-8, so no text has it.
var nullIdentity = []byte{math.MaxUint8}

// A valueSet is a list of values from the pipeline.
type valueSet struct {
	id      string
	members map[string]int
}

func newValueSet(list *component.Node) valueSet {
	set := valueSet{members: map[string]int{}}
	var identities []string
	if list != nil {
		for _, item := range list.List() {
			identities = append(identities, string(new(reading).identity(record.JSON(item.AppendJSON(nil)))))
		}
	}
	slices.Sort(identities)
	identities = slices.Compact(identities)
	for i, identity := range identities {
		set.members[identity] = i + 1
	}
	set.id = fmt.Sprintf("%q", identities)
	return set
}

// index returns a member's number, from 1, or 0 for any other value.
func (s valueSet) index(in *reading, v record.Value) int { return s.members[string(in.identity(v))] }
