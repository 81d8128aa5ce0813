package resample

import (
	"cmp"
	"strconv"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/step/held"
)

type operator struct {
	*config
	times record.TimeField
	grid  record.Grid
	shelf held.Shelf
	// values is those of a reading or a row, value one of them, and nulls those of a row in a long gap.
	values, value, nulls []byte
}

// mostPerTimer bounds the rows of one firing of a timer. If there are more, it fires again.
const mostPerTimer = 1024

var filledName = record.NameOf("filled")

func (c *config) newOperator() *operator {
	o := &operator{config: c, times: record.NewTimeField(c.timing.Field, c.format), shelf: held.Shelf{Kind: pageCell}}
	o.grid = record.Grid{Every: c.every, Zone: cmp.Or(c.windowZone, c.format.Zone, time.UTC)}
	for range c.fields {
		o.nulls = record.AppendBytes(o.nulls, []byte("null"))
	}
	return o
}

func (o *operator) Process(c *component.Context, r *record.Record, cell *component.Cell) error {
	at := r.Time
	if o.timing.EndsSpans {
		at = o.times.SpanEnd(r)
	}
	if r.Time < c.Watermark {
		return record.Faultf(record.Late, "this reading is from %s, and those before %s have been resampled; raise `lateness`",
			o.format.Spell(at), o.format.Spell(c.Watermark))
	}
	isReading, err := o.read(r)
	if err != nil {
		return err
	}
	if !isReading {
		c.Drop("no reading")
		return nil
	}
	s, known := cell.Value.(*series)
	if !known {
		s = &series{spelling: o.key.Spelling(r)}
		cell.Value = s
	}
	if s.before.exists() && at <= s.before.at {
		return record.Faultf(record.OutOfOrder, "this reading is from %s, and the key's rows have been given up to %s", o.format.Spell(at), o.format.Spell(s.before.at))
	}
	o.shelf.Context = c
	s.waiting.Push(&o.shelf, held.Position{Time: at, Sequence: c.Sequence}, nil, func(dst []byte) []byte { return append(dst, o.values...) })
	s.setTimer(cell)
	return nil
}

// read fills values, and reports whether the record has any.
func (o *operator) read(r *record.Record) (hasAny bool, err error) {
	o.values = o.values[:0]
	for _, f := range o.fields {
		v := f.Get(r)
		if o.fill == linear {
			n, present, err := f.Number(r)
			if err != nil {
				return false, record.Faultf(record.BadValue, "%v; `fill: hold` takes values of any type", err)
			}
			if !present {
				v = record.Null()
			} else if v.Kind() != record.KindNumber {
				v = n.Value()
			}
		}
		hasAny = hasAny || !v.IsNil()
		o.value = v.AppendJSON(o.value[:0])
		o.values = record.AppendBytes(o.values, o.value)
	}
	return hasAny, nil
}

func (s *series) setTimer(cell *component.Cell) {
	switch first := s.waiting.First(); {
	case s.after.exists():
		cell.Due = s.after.at
	case s.waiting.IsEmpty():
		cell.Due, s.rank = component.NoTimer, 0
	default:
		cell.Due, s.rank = first.Time, first.Sequence+1
	}
}

// Timer gives the rows up to the reading that the watermark has passed.
func (o *operator) Timer(c *component.Context, cell *component.Cell) error {
	s := cell.Value.(*series)
	o.shelf.Context = c
	if !s.after.exists() {
		o.beginGap(c, s)
	}
	for rows := 0; s.next <= s.after.at && rows < mostPerTimer; rows++ {
		o.emitRow(c, s)
		s.next = o.grid.After(s.next)
	}
	if s.next > s.after.at {
		s.before, s.after = s.after, reading{values: s.before.values[:0]}
	}
	s.setTimer(cell)
	return nil
}

// beginGap takes the next reading, and finds the first instant that is left up to it.
func (o *operator) beginGap(c *component.Context, s *series) {
	at := s.waiting.First().Time
	var last held.Record
	for !s.waiting.IsEmpty() && s.waiting.First().Time == at {
		last = s.waiting.Pop(&o.shelf)
	}
	s.after = reading{at, append(s.after.values, last.Body...)}
	s.next = o.grid.After(at.Add(-1))
	switch {
	case !s.before.exists():
	case s.gap()/uint64(o.every) > mostRows:
		o.reject(c, s, record.Faultf(record.TooLarge, "the gap from %s to this reading has over %d instants, so it got no rows; check the two times, or raise `every`",
			o.format.Spell(s.before.at), mostRows))
	default:
		s.next = o.grid.After(s.before.at)
	}
}

// gap is in nanoseconds, of which there may be too many for a Duration.
func (s *series) gap() uint64 { return uint64(s.after.at - s.before.at) }

func (o *operator) emitRow(c *component.Context, s *series) {
	if c.Lineage != nil {
		c.Lineage.Cite(component.Basis{Period: s.readingsOfNext()})
	}
	values := s.before.values
	switch {
	case s.next == s.after.at:
		values = s.after.values
	case o.maxGap > 0 && s.gap() > uint64(o.maxGap):
		values = o.nulls
	case o.fill == linear:
		values = o.interpolate(s)
	}
	row := o.appendReading(o.beginRow(c, s), s.next, values)
	row = append(strconv.AppendBool(filledName.Append(row), s.next != s.after.at), '}')
	r, err := c.Emit(component.Main, row)
	if err != nil {
		o.reject(c, s, record.Faultf(record.TooLarge, "the row for %s: %v", o.format.Spell(s.next), err))
		return
	}
	r.Time = s.next
}

// readingsOfNext has the readings that the next row comes from. That of a difference is placed just before its time.
func (s *series) readingsOfNext() record.Period {
	if s.next == s.after.at {
		return record.Period{Start: s.after.at - 1, End: s.after.at + 1}
	}
	return record.Period{Start: s.before.at - 1, End: s.after.at + 1}
}

func (o *operator) beginRow(c *component.Context, s *series) []byte {
	return o.key.AppendMembers(append(c.Buffer(), '{'), c.Key, s.spelling)
}

// reject reports a fault with the key and the time of the reading at the gap's end.
func (o *operator) reject(c *component.Context, s *series, fault *record.Fault) {
	row := append(o.appendReading(o.beginRow(c, s), s.after.at, o.nulls), '}')
	if r, err := c.Arena.Build(row, c.Base); err == nil {
		r.Time = s.after.at
		c.Reject(r, fault)
	}
}

func (o *operator) interpolate(s *series) []byte {
	elapsed, whole := inLowestTerms(uint64(s.next-s.before.at), s.gap())
	before, after := record.NewReader(s.before.values), record.NewReader(s.after.values)
	o.values = o.values[:0]
	for range o.fields {
		from, hasFrom, _ := record.JSON(before.Bytes()).Number() // what is no number, after `fill` was edited, is absent
		to, hasTo, _ := record.JSON(after.Bytes()).Number()
		v := record.Null()
		if hasFrom && hasTo {
			// One division, so that the result is rounded once.
			v = from.Mul(whole).Add(to.Sub(from).Mul(elapsed)).Quo(whole).Value()
		}
		o.value = v.AppendJSON(o.value[:0])
		o.values = record.AppendBytes(o.values, o.value)
	}
	return o.values
}

// inLowestTerms keeps products small enough for the quick arithmetic.
func inLowestTerms(part, whole uint64) (record.Number, record.Number) {
	divisor := part
	for rest := whole; rest != 0; {
		divisor, rest = rest, divisor%rest
	}
	return record.Int(int64(part / divisor)), record.Int(int64(whole / divisor))
}
