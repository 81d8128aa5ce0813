package window

import (
	"strconv"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/expr"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/step/window/measure"
)

// A reporter turns one shard's windows into rows. Every kind of operator has one.
type reporter struct {
	*config
	meter *measure.Meter
	// hasMemory says that keys need a memoryCell.
	hasMemory, showsMoreOnFailure bool

	// rows holds the record that checks read, and levels their results.
	rows   *record.Arena
	levels []expr.Level
	// row is the current row without its closing brace.
	row, previous []byte
	// opening begins the rows of the window that has these bounds, which are mostly the last row's.
	opening []byte
	bounds  [2]record.Time
}

func newReporter(c *config) *reporter {
	r := &reporter{
		config: c, meter: c.plan.NewMeter(), hasMemory: c.plan.Remembers() || c.alarms != nil,
		rows: record.NewArena(c.rowSchema), levels: make([]expr.Level, len(c.checks)),
	}
	for i := range c.measures {
		r.showsMoreOnFailure = r.showsMoreOnFailure || c.measures[i].Value.Show() == measure.OnFailure
	}
	return r
}

// report emits a window's row, and what its checks call for.
func (r *reporter) report(c *component.Context, w *window, start, end record.Time) error {
	view := measure.Window{Pane: &w.Pane, Start: start, End: end, Context: c}
	var past *memory
	if r.hasMemory {
		cell := c.State.Cell(c.Key, component.Sub{Kind: memoryCell})
		if past, _ = cell.Value.(*memory); past == nil {
			past = new(memory)
		}
		view.History = &past.history
		if cell.Due = component.NoTimer; r.expire > 0 {
			cell.Due = c.Now.Add(r.expire)
		}
		defer past.storeIn(cell)
	}
	worst, err := r.compose(c, view, w.spelling)
	if err != nil {
		return err
	}
	out, err := c.Emit(component.Main, append(append(c.Buffer(), r.row...), '}'))
	if err != nil || len(r.checks) == 0 {
		return err
	}
	for i, level := range r.levels {
		if level != expr.Pass {
			c.Count(r.checks[i].Value.Tally, 1)
		}
	}
	r.row = r.appendMeasures(r.row, r.meter, measure.OnFailure)
	switch side := [...]component.Side{expr.Warn: warnedSide, expr.Fail: failedSide}[worst]; {
	case worst == expr.Pass:
	case r.showsMoreOnFailure:
		_, err = c.Emit(side, append(append(c.Buffer(), r.row...), '}'))
	default:
		c.Pass(side, out)
	}
	if err != nil || r.alarms == nil {
		return err
	}
	return r.soundAlarms(c, past, end)
}

// compose sets row and levels, and returns the worst of them.
func (r *reporter) compose(c *component.Context, view measure.Window, spelling record.Spelling) (worst expr.Level, err error) {
	if err := r.meter.Evaluate(view); err != nil {
		return worst, err
	}
	if bounds := [2]record.Time{view.Start, view.End}; r.opening == nil || bounds != r.bounds {
		r.opening, r.bounds = r.appendBounds(append(r.opening[:0], '{'), view.Start, view.End), bounds
	}
	r.row = r.key.AppendMembers(append(r.row[:0], r.opening...), c.Key, spelling)
	if r.row = r.appendMeasures(r.row, r.meter, measure.Always); len(r.checks) == 0 {
		return worst, nil
	}
	r.rows.Reset()
	whole := r.appendMeasures(r.appendMeasures(append(r.rows.Buffer(), r.row...), r.meter, measure.OnFailure), r.meter, measure.Never)
	subject, err := r.rows.Build(append(whole, '}'), c.Base)
	if err != nil {
		return worst, err
	}
	for i := range r.checks {
		// A check that cannot be worked out, as when it divides by zero, is not true. The row must still go out.
		r.levels[i], _ = r.checks[i].Value.Judge(subject)
		r.row, worst = strconv.AppendBool(record.AppendName(r.row, r.checks[i].Name), r.levels[i] == expr.Pass), max(worst, r.levels[i])
	}
	return worst, nil
}

// correct emits the revised row of a closed window, as it would be with the record that was last read.
func (r *reporter) correct(c *component.Context, before *measure.Pane, spelling record.Spelling, end record.Time) error {
	view := measure.Window{Pane: before, Start: r.grid.startOf(c.Key, end), End: end, Context: c}
	if err := r.meter.Evaluate(view); err != nil {
		return err
	}
	r.previous = r.appendMeasures(append(r.previous[:0], '{'), r.meter, measure.Always)

	view.Pane = r.meter.With(before)
	if _, err := r.compose(c, view, spelling); err != nil {
		return err
	}
	row := append(record.AppendName(append(c.Buffer(), r.row...), "previous"), r.previous...)
	out, err := c.Emit(correctionsSide, append(row, "}}"...))
	if err == nil {
		out.Time = c.Watermark // so that it is not late for the next step
	}
	return err
}

func (r *reporter) late(c *component.Context, end record.Time) error {
	advice := "raise `time.lateness`"
	if r.corrections > 0 {
		advice += " or `corrections`"
	}
	return record.Faultf(record.Late, "its window ended at %s and the watermark is %s; %s", r.format.Spell(end), r.format.Spell(c.Watermark), advice)
}
