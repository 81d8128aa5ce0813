package engine

import (
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// shownTime follows a step that may have changed the time field. A record that shows
// a time there takes that time, so that it is never placed by one that nobody can see.
type shownTime struct {
	times     timeReader
	endsSpans bool
	next      []stage
	arena     *record.Arena
	records   []*record.Record
}

func newShownTime(timing *component.Timing, next []stage) *shownTime {
	return &shownTime{times: newTimeReader(timing), endsSpans: timing.EndsSpans, next: next, arena: record.NewArena(nil)}
}

func (s *shownTime) push(b *batch, p part) error {
	s.arena.Reset()
	s.records = append(s.records[:0], p.records...)
	for i, r := range s.records {
		if s.times.Field.Peek(r).IsNil() {
			continue
		}
		shown, fault := s.times.read(r, b.now)
		if fault == nil && shown != r.Time && (!s.endsSpans || shown != r.Time+1) {
			s.records[i] = s.arena.Copy(r)
			s.records[i].Time = shown
		}
	}
	return pushAll(s.next, b, part{records: s.records, marks: p.marks, last: p.last})
}
