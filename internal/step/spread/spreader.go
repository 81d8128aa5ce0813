package spread

import (
	"slices"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

type spreader struct {
	*config
	times  record.TimeField
	grid   record.Grid
	editor record.Editor
	shares []share
}

func (s *spreader) Process(out *component.Emitter, r *record.Record) error {
	s.shares = s.shares[:0]
	for i, field := range s.counters {
		total, present, err := field.Number(r)
		if err != nil {
			return err
		} else if present {
			s.shares = append(s.shares, newShare(field, total, s.precision))
			s.shares[len(s.shares)-1].madeOf = s.madeOf[i]
		}
	}
	if len(s.shares) == 0 {
		out.Pass(component.Main, r)
		return nil
	}
	end, err := s.endOf(r)
	if err != nil {
		return err
	}
	from, err := s.findStarts(r, end)
	if err != nil {
		return err
	}
	for before := out.Held(); ; {
		to := min(s.cutAfter(from), end)
		if err := s.emitPart(out, r, from, to, end); err != nil || to == end {
			return err
		}
		if err := out.CheckExpansion(before); err != nil {
			return err
		}
		from = to
	}
}

func (s *spreader) cutAfter(t record.Time) record.Time {
	cut := s.grid.After(t)
	for _, bounds := range s.windows {
		if bounds.After != nil {
			cut = min(cut, bounds.After(t))
		}
	}
	return cut
}

func (s *spreader) emitPart(out *component.Emitter, r *record.Record, from, to, end record.Time) error {
	s.editor.Start(r)
	s.editor.Set(s.time, s.format.Value(from))
	wasCut := false
	for i := range s.shares {
		share := &s.shares[i]
		switch {
		case share.start >= to && to < end:
			s.editor.Remove(share.field)
		case share.start < from || to < end:
			part := share.next(int64(max(from, share.start)-share.start), int64(to-share.start), int64(end-share.start), s.remainder == "last")
			s.editor.Set(share.field, part.Value())
			wasCut = true
		}
	}
	if s.estimated != nil {
		s.editor.Set(s.estimated, record.Bool(wasCut))
	}
	part, err := out.EmitEdited(component.Main, &s.editor)
	if err == nil && s.until == nil {
		part.Time = from
	}
	return err
}

func (s *spreader) endOf(r *record.Record) (record.Time, error) {
	switch {
	case s.until == nil && s.endsSpans:
		return s.times.SpanEnd(r), nil
	case s.until == nil:
		return r.Time, nil
	}
	end, err := s.format.Parse(s.until.Get(r))
	if err == nil && end == record.EndOfTime {
		err = record.Faultf(record.BadTime, "%s is too far in the future; check its unit", s.until.Get(r).Excerpt())
	}
	if err != nil {
		return 0, record.Within(s.until.Name(), err)
	}
	return end, nil
}

// findStarts gives each share the start of its span, and returns the earliest.
func (s *spreader) findStarts(r *record.Record, end record.Time) (earliest record.Time, err error) {
	common, err := s.start(s.since, s.since.Get(r), end)
	if err != nil {
		return 0, err
	}
	var longer record.Value
	if s.starts != nil && r.Extra != nil {
		longer = s.starts.Peek(r)
	}
	earliest = end
	for i := range s.shares {
		share := &s.shares[i]
		share.start = common
		for name, own := range longer.Members() {
			if counter := name.String(); counter != share.field.Name() && !slices.Contains(share.madeOf, counter) {
				continue
			}
			start, err := s.start(s.starts, own, end)
			if err != nil {
				return 0, err
			}
			share.start = min(share.start, start)
		}
		earliest = min(earliest, share.start)
	}
	return earliest, nil
}

func (s *spreader) start(field *record.Field, v record.Value, end record.Time) (record.Time, error) {
	start, err := s.format.Parse(v)
	switch {
	case err != nil:
		err = record.Within(field.Name(), err)
	case start > end:
		err = record.Faultf(record.BadTime, "%s: %s is after the record's time, %s", field.Name(), v.Excerpt(), s.format.Spell(end))
	case start < end.Add(-s.maxSpan):
		remedy := "correct the time that is wrong"
		if start >= end.Add(-s.longestSpan()) {
			remedy = "raise `max_span` or " + remedy
		}
		err = record.Faultf(record.TooLarge, "the span from %s to %s is over %s; %s, and feed this reject back with --mended",
			s.format.Spell(start), s.format.Spell(end), s.maxSpan, remedy)
	}
	return start, err
}
