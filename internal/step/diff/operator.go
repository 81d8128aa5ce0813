package diff

import (
	"bytes"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

type operator struct {
	*config
	dropFirst, omitZero bool

	times      record.TimeField
	periods    periods
	judgements []judgement
	editor     record.Editor
	// held has the records of rises in doubt while they are rejected.
	held *record.Arena
	// The lists of names for `suspect` and `reset`, and the object for `$meta.since`.
	suspects, resets, spans []byte
}

func newOperator(c *config) *operator {
	o := &operator{
		config: c, dropFirst: c.first == dropFirst, omitZero: c.zero == "omit",
		times: record.NewTimeField(c.timing.Field, c.format), judgements: make([]judgement, len(c.counters)), held: record.NewArena(c.schema),
	}
	for i := range o.judgements {
		o.judgements[i].rules = &c.rules
	}
	return o
}

func (o *operator) Process(c *component.Context, r *record.Record, cell *component.Cell) error {
	if r.Origin != nil && r.Origin.Refused == record.Unconfirmed && r.Origin.Resume == o.name {
		c.Pass(component.Main, r)
		return nil
	}
	at := r.Time
	if o.timing.EndsSpans {
		at = o.times.SpanEnd(r)
	}
	if err := o.read(r, at); err != nil {
		return err
	}
	s, known := cell.Value.(*series)
	isOlder := known && at < s.seen && o.rules.timed
	switch {
	case !known:
		s = o.newSeries()
		s.seen, s.based = at, at
	case isOlder:
		if s = o.takeOlder(c, r, s, at); s == nil {
			return nil
		}
	case o.followsSortedResets(s, at):
		o.rejectIfCountedTwice(c, r, s)
		s, known = o.newSeries(), false
		s.seen, s.based = at, at
	}
	if err := o.judge(s, r); err != nil {
		return err
	}
	if c.Lineage != nil {
		o.cite(c.Lineage)
	}
	if !known && o.dropFirst {
		c.Drop("baseline")
	} else if err := o.emit(c, r, s, known); err != nil {
		return err
	}
	if isOlder {
		c.Count("clocks set back", 1)
	}
	if o.keep(c, r, s, at) || known || len(o.previous) > 0 || o.first == zeroFirst {
		cell.Value = s
		o.setTimer(cell, s)
	}
	return nil
}

// read gives each judgement its reading.
func (o *operator) read(r *record.Record, at record.Time) error {
	for i, field := range o.counters {
		value, present, err := field.Number(r)
		if err != nil {
			return err
		}
		j := &o.judgements[i]
		j.now, j.verdict = reading{value, at}, absent
		if present {
			j.verdict = baselined
		}
	}
	return nil
}

func (o *operator) judge(s *series, r *record.Record) (err error) {
	for i := range o.judgements {
		j := &o.judgements[i]
		if j.verdict == absent {
			continue
		}
		j.begin(&s.counters[i], j.now)
		if !j.known {
			j.known, j.baseline = true, j.now
			j.inPeriod = j.restarts != nil && j.now.at > o.periods.startOf(j.restarts, j.now.at)
			if o.first != zeroFirst {
				continue
			}
			j.baseline = reading{at: s.based}
		}
		if j.decrease == wrap && !j.isOrdinary() {
			if j.modulus, err = o.modulusOf(r); err != nil {
				return err
			}
		}
		if j.restarts != nil {
			j.judgeByCalendar(&o.periods)
		} else {
			j.judge()
		}
	}
	return nil
}

// modulusOf returns 0, through which nothing wraps, for a record that has none.
func (o *operator) modulusOf(r *record.Record) (record.Number, error) {
	v, err := o.modulus.Eval(r)
	if err != nil {
		return record.Number{}, err
	}
	modulus, present, err := v.Number()
	switch {
	case err != nil:
		return modulus, record.Within("modulus", err)
	case present && modulus.Sign() <= 0:
		return modulus, record.Faultf(record.BadValue, "the modulus is %s, and must be above zero", modulus)
	}
	return modulus, nil
}

func (o *operator) emit(c *component.Context, r *record.Record, s *series, known bool) error {
	o.editor.Start(r)
	written, omitted := o.writeCounters()
	if omitted > 0 && written+len(o.suspects)+len(o.resets) == 0 {
		c.Drop("zero")
		return nil
	}
	endsSpan := o.rules.timed && (known || written > 0)
	if endsSpan {
		o.writeSpans(s)
	}
	if len(o.previous) > 0 {
		o.writePrevious(s)
	}
	if len(o.suspects) > 0 {
		o.editor.Set(o.suspect, record.JSON(append(o.suspects, ']')))
	}
	if len(o.resets) > 0 {
		o.editor.Set(o.reset, record.JSON(append(o.resets, ']')))
	}
	out, err := c.EmitEdited(component.Main, &o.editor)
	if err != nil {
		return err
	}
	if endsSpan {
		out.Time = o.judgements[0].now.at - 1
	}
	if len(o.suspects) > 0 {
		c.Pass(suspectSide, out)
	}
	return nil
}

func (o *operator) writePrevious(s *series) {
	for i, rest := 0, s.previous; len(rest) > 0; i++ {
		var value []byte
		value, rest, _ = bytes.Cut(rest, []byte{0})
		o.editor.Set(o.carried[i], record.JSON(value))
	}
}

func (o *operator) writeCounters() (written, omitted int) {
	o.suspects, o.resets = o.suspects[:0], o.resets[:0]
	for i, field := range o.counters {
		j := &o.judgements[i]
		switch j.verdict {
		case absent:
			continue
		case suspected:
			o.suspects = appendToList(o.suspects, field)
		case restarted:
			o.resets = appendToList(o.resets, field)
		}
		switch {
		case !j.bills():
			o.editor.Remove(field)
		case o.omitZero && j.rise.Sign() == 0:
			o.editor.Remove(field)
			omitted++
		default:
			o.editor.Set(field, j.rise.Value())
			written++
		}
	}
	return written, omitted
}

func (j *judgement) bills() bool {
	return j.verdict != absent && j.verdict != baselined && j.verdict != suspected
}

// writeSpans says when the latest of the differences' spans began, and when each that is longer did.
func (o *operator) writeSpans(s *series) {
	latest, earliest := record.BeginningOfTime, record.EndOfTime
	for i := range o.judgements {
		if j := &o.judgements[i]; j.bills() {
			latest, earliest = max(latest, j.since), min(earliest, j.since)
		}
	}
	if latest == record.BeginningOfTime {
		latest = s.based
	}
	o.editor.Set(o.last, o.format.Value(latest))
	if earliest >= latest {
		return
	}
	o.spans = append(o.spans[:0], '{')
	for i, field := range o.counters {
		if j := &o.judgements[i]; j.bills() && j.since < latest {
			o.spans = o.format.Append(record.AppendName(o.spans, field.Name()), j.since)
		}
	}
	o.editor.Set(o.since, record.JSON(append(o.spans, '}')))
}

// appendToList adds a field's name to a JSON array that is empty or lacks its end.
func appendToList(list []byte, field *record.Field) []byte {
	if len(list) == 0 {
		list = append(list, '[')
	}
	return record.Text(field.Name()).AppendJSON(record.AppendComma(list))
}

// keep applies the judgements, and reports whether the record had any counter.
func (o *operator) keep(c *component.Context, r *record.Record, s *series, at record.Time) (counted bool) {
	if o.rules.timed {
		s.noteTime(at, o.timing.MaxJump)
	}
	s.seen = at
	if len(o.previous) > 0 {
		o.keepPrevious(r, s)
	}
	for i := range o.judgements {
		j := &o.judgements[i]
		if j.verdict == absent {
			continue
		}
		if figure := figures[j.verdict]; figure != "" {
			c.Count(figure, 1)
		}
		if j.unconfirmed.Sign() > 0 {
			o.rejectRise(c, r, i, j.unconfirmed, s.counters[i].baseline.at, j.lostBecause())
		}
		if j.verdict == suspected {
			j.trouble.doubt.record = r.AppendBinary(nil)
		} else {
			s.based = at
		}
		j.keep(&s.counters[i])
		counted = true
	}
	return counted
}

func (o *operator) keepPrevious(r *record.Record, s *series) {
	s.previous = s.previous[:0]
	for i := range o.previous {
		s.previous = append(o.previous[i].Value.Get(r).AppendJSON(s.previous), 0)
	}
}

var figures = [suspected + 1]string{suspected: "suspects", restarted: "resets", wrapped: "wraps", returned: "returns to an earlier series"}

func (o *operator) setTimer(cell *component.Cell, s *series) {
	switch {
	case o.expire > 0:
		cell.Due = s.seen.Add(o.expire)
	case s.isInDoubt():
		cell.Due = component.AtFinish
	default:
		cell.Due = component.NoTimer
	}
}

// Timer ends a key's doubts, and forgets it. The deadline is worked out again in case `expire` has been edited.
func (o *operator) Timer(c *component.Context, cell *component.Cell) error {
	s := cell.Value.(*series)
	switch {
	case c.Finishing:
		o.rejectDoubts(c, s, "the run finished before later readings could confirm it")
	case o.expire == 0 || s.seen.Add(o.expire) > c.Now:
		o.setTimer(cell, s)
	default:
		o.rejectDoubts(c, s, "the key expired before later readings could confirm it")
		cell.Value = nil
		c.Count("expired", 1)
	}
	return nil
}
