package diff

import (
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

func (j *judgement) lostBecause() string {
	switch {
	case j.verdict == rose:
		return "it only made up for an earlier fall"
	case j.maxRate != nil:
		return "that is beyond `max_rate`, as after a change of meter"
	}
	return "the counter restarted before later readings could confirm it"
}

// rejectDoubts gives up on a key's rises that are still in doubt.
func (o *operator) rejectDoubts(c *component.Context, s *series, why string) {
	for i := range s.counters {
		t := s.counters[i].trouble
		if t == nil || t.doubt.owed().Sign() <= 0 {
			continue
		}
		o.held.Reset()
		if r := record.NewReader(t.doubt.record).Record(o.held); r != nil {
			o.rejectRise(c, r, i, t.doubt.owed(), s.counters[i].baseline.at, why)
		}
		t.doubt = doubt{}
	}
}

// rejectRise rejects the record that would have billed one counter's rise. Fed back, it passes the step as it is.
func (o *operator) rejectRise(c *component.Context, r *record.Record, counter int, rise record.Number, since record.Time, why string) {
	field := o.counters[counter]
	fault := record.Faultf(record.Unconfirmed, "%s rose by %s to %s, which was not billed because %s; "+
		"if that was really used, feed this reject back with --mended", field.Name(), rise, field.Get(r).Excerpt(), why)
	o.editor.Start(r)
	for _, other := range o.counters {
		if other != field {
			o.editor.Remove(other)
		}
	}
	o.editor.Set(field, rise.Value())
	if o.rules.timed {
		o.editor.Set(o.last, o.format.Value(since))
	}
	if difference, err := o.editor.Build(o.held); err == nil {
		r = difference
	}
	r = o.held.Copy(r)
	if o.rules.timed {
		r.Time = o.times.SpanEnd(r) - 1
	}
	c.Reject(r, fault)
	o.held.Reset()
}
