package engine

import (
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A timeReader takes records' times from a field.
type timeReader struct {
	record.TimeField
	maxAhead time.Duration
}

func newTimeReader(timing *component.Timing) timeReader {
	format := timing.Format()
	if format.Repeated == component.InOrder {
		format.Repeated = record.Earlier // until its passing is settled
	}
	return timeReader{record.NewTimeField(timing.Field, format), timing.MaxAhead}
}

func (t *timeReader) read(r *record.Record, now record.Time) (record.Time, *record.Fault) {
	at, err := t.Read(r)
	if err != nil {
		return 0, record.Faultf(record.BadTime, "%s: %v", t.Field.Name(), err)
	}
	if at > now.Add(t.maxAhead) || at == record.EndOfTime {
		hint := "check the sender's clock, or raise `max_ahead`"
		if t.Format.Unit != "" {
			hint = "check that `unit` is " + string(t.Format.Unit) + ", or raise `max_ahead`"
		}
		return 0, record.Faultf(record.Future, "%s: %s is over %s ahead of the wall clock; %s", t.Field.Name(), t.Field.Get(r).Excerpt(), t.maxAhead, hint)
	}
	return at, nil
}
