package diff

import (
	"bytes"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

type operator struct {
	*config
	keepFirst, omitZero bool

	editor  record.Editor
	results []result
	// The lists of names for `suspect` and `reset`, and the text of a time.
	suspects, resets, timeText []byte
}

// A result is one counter's part in the current record.
type result struct {
	verdict       verdict
	reading, rise record.Number
}

func newOperator(c *config) *operator {
	return &operator{config: c, keepFirst: c.first == "keep", omitZero: c.zero == "omit", results: make([]result, len(c.counters))}
}

func (o *operator) Process(c *component.Context, r *record.Record, cell *component.Cell) error {
	s, known := cell.Value.(*series)
	if !known {
		s = o.newSeries()
	} else if r.Time < s.seen && o.last != nil {
		return record.Faultf(record.OutOfOrder, "this reading is from %s, and the key's last from %s; add an `order` step before this one",
			o.format.Spell(r.Time), o.format.Spell(s.seen))
	}
	for i, field := range o.counters {
		result := &o.results[i]
		value, present, err := field.Number(r)
		if result.verdict, result.reading = absent, value; present {
			result.verdict, result.rise, err = o.judge(&s.counters[i], reading{value, r.Time}, r)
		}
		if err != nil {
			return err
		}
	}
	if !known && !o.keepFirst {
		c.Drop("baseline")
	} else if err := o.emit(c, r, s, known); err != nil {
		return err
	}
	o.remember(s, r)
	if o.update(c, s, r.Time) || known || len(o.previous) > 0 {
		if cell.Value = s; o.expire > 0 {
			cell.Due = r.Time.Add(o.expire)
		}
	}
	return nil
}

func (o *operator) emit(c *component.Context, r *record.Record, s *series, known bool) error {
	o.editor.Start(r)
	o.suspects, o.resets = o.suspects[:0], o.resets[:0]
	since, written, omitted := s.based, 0, 0
	for i, field := range o.counters {
		result := &o.results[i]
		switch result.verdict {
		case absent:
			continue
		case suspected:
			o.suspects = appendToList(o.suspects, field)
		case restarted:
			since = s.counters[i].suspect.at
			fallthrough
		case zeroed:
			o.resets = appendToList(o.resets, field)
		}
		switch {
		case result.verdict == baselined || result.verdict == suspected:
			o.editor.Remove(field)
		case o.omitZero && result.rise.Sign() == 0:
			o.editor.Remove(field)
			omitted++
		default:
			o.editor.Set(field, result.rise.Value())
			written++
		}
	}
	if omitted > 0 && written+len(o.suspects)+len(o.resets) == 0 {
		c.Drop("zero")
		return nil
	}
	if known && o.last != nil {
		o.editor.Set(o.last, o.format.Value(since, &o.timeText))
	}
	for i, rest := 0, s.previous; len(rest) > 0; i++ {
		var value []byte
		value, rest, _ = bytes.Cut(rest, []byte{0})
		o.editor.Set(o.carried[i], record.JSON(value))
	}
	if len(o.suspects) > 0 {
		o.editor.Set(o.suspect, record.JSON(append(o.suspects, ']')))
	}
	if len(o.resets) > 0 {
		o.editor.Set(o.reset, record.JSON(append(o.resets, ']')))
	}
	out, err := c.EmitEdited(component.Main, &o.editor)
	if err == nil && len(o.suspects) > 0 {
		c.Pass(suspectSide, out)
	}
	return err
}

func (o *operator) remember(s *series, r *record.Record) {
	s.previous = s.previous[:0]
	for i := range o.previous {
		s.previous = append(o.previous[i].Value.Get(r).AppendJSON(s.previous), 0)
	}
}

// appendToList adds a field's name to a JSON array that is empty or lacks its end.
func appendToList(list []byte, field *record.Field) []byte {
	if len(list) == 0 {
		list = append(list, '[')
	}
	return record.Text(field.Name()).AppendJSON(record.AppendComma(list))
}

// update applies the results, and reports whether any set a baseline.
func (o *operator) update(c *component.Context, s *series, at record.Time) (based bool) {
	s.seen = at
	for i := range o.results {
		result, state := &o.results[i], &s.counters[i]
		switch result.verdict {
		case absent:
			continue
		case suspected:
			state.suspect = &reading{result.reading, at}
			c.Count("suspects", 1)
			continue
		case zeroed, restarted:
			c.Count("resets", 1)
		case wrapped:
			c.Count("wraps", 1)
		}
		*state = counter{baseline: reading{result.reading, at}, known: true}
		s.based, based = at, true
	}
	return based
}

// Timer forgets a key. The deadline is worked out again in case `expire` has been edited.
func (o *operator) Timer(c *component.Context, cell *component.Cell) error {
	switch due := cell.Value.(*series).seen.Add(o.expire); {
	case o.expire == 0 || c.Finishing:
	case due > c.Now:
		cell.Due = due
	default:
		cell.Value = nil
		c.Count("expired", 1)
	}
	return nil
}
