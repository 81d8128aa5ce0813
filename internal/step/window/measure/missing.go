package measure

import (
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/expr"
	"github.com/weir-stream/weir/internal/record"
)

// A billed is a measure that is billed from, so that a value it lacks is a loss.
type billed struct {
	*Measure
	fact component.Fact
	// skipped names its count in the summary.
	skipped string
}

// watchTotal has a source answer for the values that one of its totals lacks.
func (s *source) watchTotal(m *Measure, field *record.Field, known component.Facts) error {
	if known.Lacks(field) && m.missing != "skip" {
		return m.at.Errorf("the records that reach this step have no field %s%s", field.Name(), component.Suggest(field.Name(), known.Names()))
	}
	t := billed{m, known.Of(field), "values skipped by " + m.name}
	t.fact.WantNotes()
	s.billed = append(s.billed, t)
	return nil
}

// noteMissing takes a record in which a source that has totals found no number.
func (m *Meter) noteMissing(r *record.Record, s *source) error {
	if wanted, _ := s.wants(r); !wanted { // reading it has met any error
		return nil
	}
	for _, t := range s.billed {
		cause := expr.WhyFieldIsNil(s.field, t.fact, r)
		// A step that computes a field always writes it, if only as null.
		isComputed := len(t.fact.Notes) > 0 && s.field.Peek(r).Kind() == record.KindNull
		switch {
		case cause.Held:
		case cause.Missing == "" || t.missing == "skip" || t.missing == "" && !isComputed:
			m.skipped = append(m.skipped, t.skipped)
		case cause.Missing == s.field.Name() || !isComputed:
			return record.Faultf(record.BadValue, "%s has no value; give it one in this reject, or set `missing: skip` on the measure %s", s.field.Name(), t.name)
		default:
			return record.Faultf(record.BadValue, "%s is nil because %s is missing; give %[1]s its value in this reject. "+
				"For other records, write (%[2]s ?? 0) in the `set`, or `missing: skip` on the measure %s", s.field.Name(), cause.Missing, t.name)
		}
	}
	return nil
}
