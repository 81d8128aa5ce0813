package replay

import (
	"bytes"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
)

// totals adds up the amounts in one pipeline's rows.
type totals struct {
	// other is the pipeline that it is compared with. What adds up in either is added up in both.
	own, other *pipeline.Pipeline
	// fields has those that are numbers in some row.
	fields map[string]*fieldTotal
	// latest has each window's last row. It is nil unless rows may be revised, when a later one takes the place of an earlier.
	latest map[string][]byte
}

type fieldTotal struct {
	// addsUp is so of the pipeline's own field, and isSummed of either's.
	addsUp, isSummed bool
	// isChange marks what is worked out from `previous`, which is already only what a row changed.
	isChange bool
	sum      record.Sum
}

func lastStep(plan *pipeline.Pipeline) *pipeline.Step { return &plan.Steps[len(plan.Steps)-1] }

func newTotals(own, other *pipeline.Pipeline) *totals {
	t := &totals{own: own, other: other, fields: map[string]*fieldTotal{}}
	if lastStep(own).PassesRevisions() {
		t.latest = map[string][]byte{}
	}
	return t
}

func addsUp(plan *pipeline.Pipeline, field *record.Field) bool {
	isTime := slices.ContainsFunc(plan.Inputs, func(input pipeline.Input) bool {
		return input.Timing.Field != nil && input.Timing.Field.Name() == field.Name()
	})
	known := lastStep(plan).Known()
	figure := known.Of(field).Figure
	return figure == component.Total || figure == component.Amount && !isTime && !known.Lacks(field)
}

func (t *totals) of(name string) *fieldTotal {
	total := t.fields[name]
	if total == nil {
		name = strings.Clone(name) // it may be borrowed
		field := record.NewSchema().Literal(name)
		total = &fieldTotal{addsUp: addsUp(t.own, field), isChange: lastStep(t.own).Known().Of(field).Previous}
		total.isSummed = total.addsUp || addsUp(t.other, field)
		t.fields[name] = total
	}
	return total
}

// add takes a row, and the key of the window that it is of.
func (t *totals) add(window, row []byte) {
	t.eachAmount(row, func(total *fieldTotal, n record.Number) { total.sum.Add(n) })
	if t.latest == nil {
		return
	}
	t.eachAmount(t.latest[string(window)], func(total *fieldTotal, n record.Number) {
		if !total.isChange {
			total.sum.Add(n.Neg())
		}
	})
	t.latest[string(window)] = bytes.Clone(row)
}

func (t *totals) eachAmount(row []byte, visit func(*fieldTotal, record.Number)) {
	for name, v := range record.JSON(row).Members() {
		if v.Kind() != record.KindNumber {
			continue
		}
		total := t.of(name.Borrowed())
		if !total.isSummed {
			continue
		}
		if n, isNumber := numberIn(v); isNumber {
			visit(total, n)
		}
	}
}
