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
	view  measure.Window
	// hasMemory says that keys need a memoryCell.
	hasMemory, showsMoreOnFailure bool

	// closed returns a window of c.Key that has had its row, or would have. The operator sets it.
	closed func(c *component.Context, end record.Time, spelling record.Spelling) *window
	// revising holds the revisions that the current record has begun, and revisionAt their places there.
	revising   []revisionOf
	revisionAt map[revisionAddress]int
	// inherited is the last window of the last pane that a rebuild has dealt with.
	inherited revisionAddress

	// subject is the record that checks read, which is in rows, and levels has their results.
	subject *record.Record
	rows    *record.Arena
	levels  []expr.Level
	// row is the current row without its closing brace.
	row []byte
	// opening begins the rows of the window that has these bounds, which are mostly the last row's.
	opening []byte
	bounds  record.Period
}

func newReporter(c *config) *reporter {
	r := &reporter{
		config: c, meter: c.plan.NewMeter(), hasMemory: c.plan.Remembers() || c.alarms != nil,
		rows: record.NewArena(c.rowSchema), levels: make([]expr.Level, len(c.checks)), revisionAt: map[revisionAddress]int{},
	}
	r.showsMoreOnFailure = len(c.shown[measure.OnFailure]) > 0
	return r
}

// report emits a window's row, and what its checks call for.
func (r *reporter) report(c *component.Context, w *window, start, end record.Time) error {
	view := r.viewOf(c, w, start, end)
	if len(r.plan.Carries()) > 0 {
		view.Next = new(r.nextStart(c, end))
	}
	var past *memory
	if r.hasMemory {
		cell := c.State.Cell(c.Key, component.Sub{Kind: memoryCell})
		if past, _ = cell.Value.(*memory); past == nil {
			past = new(memory)
		}
		view.History = &past.history
		cell.Due = component.NoTimer
		if r.expire > 0 {
			cell.Due = c.Now.Add(r.expire)
		}
		defer past.storeIn(cell)
	}
	worst, err := r.compose(c, view, w.spelling)
	if err != nil {
		return err
	}
	if view.Next != nil {
		r.carryOn(c, start)
	}
	out, err := c.Emit(component.Main, append(append(c.Buffer(), r.row...), '}'))
	if err != nil || len(r.checks) == 0 {
		return err
	}
	for i, level := range r.levels {
		if level != expr.Pass {
			c.Count(r.checks[i].Value.Tally, 1)
			for _, measure := range r.checked[i] {
				r.meter.Unlearn(measure)
			}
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

// viewOf is valid until the next call. It is set a field at a time, since copying a new struct stalls the processor.
func (r *reporter) viewOf(c *component.Context, w *window, start, end record.Time) *measure.Window {
	view := &r.view
	view.Pane, view.Start, view.End = &w.Pane, start, end
	view.Context, view.Past = c, r
	view.Next, view.History, view.Partial = nil, nil, false
	return view
}

// compose sets row and levels, and returns the worst of them.
func (r *reporter) compose(c *component.Context, view *measure.Window, spelling record.Spelling) (worst expr.Level, err error) {
	if c.Lineage != nil {
		r.cite(c.Lineage, view)
	}
	if err := r.meter.Evaluate(view); err != nil {
		return worst, err
	}
	if bounds := (record.Period{Start: view.Start, End: view.End}); r.opening == nil || bounds != r.bounds {
		r.opening, r.bounds = r.appendBounds(append(r.opening[:0], '{'), view.Start, view.End), bounds
	}
	r.row = r.key.AppendMembers(append(r.row[:0], r.opening...), c.Key, spelling)
	r.row = r.appendMeasures(r.row, r.meter, measure.Always)
	if len(r.checks) == 0 {
		return worst, nil
	}
	r.rows.Reset()
	whole := r.appendMeasures(r.appendMeasures(append(r.rows.Buffer(), r.row...), r.meter, measure.OnFailure), r.meter, measure.Never)
	if r.subject, err = r.rows.Build(append(whole, '}'), c.Base); err != nil {
		return worst, err
	}
	for i := range r.checks {
		// A check that cannot be worked out, as when it divides by zero, is not true. The row must still go out.
		r.levels[i], _ = r.checks[i].Value.Judge(r.subject)
		r.row, worst = strconv.AppendBool(record.AppendName(r.row, r.checks[i].Name), r.levels[i] == expr.Pass), max(worst, r.levels[i])
	}
	return worst, nil
}

// commonTimer handles a timer if it is of a cell that any kind of window may have.
func (r *reporter) commonTimer(c *component.Context, cell *component.Cell) (handled bool, err error) {
	switch c.Sub.Kind {
	case memoryCell, sentCell:
		cell.Value = nil
	case carryCell:
		dropTracks(c, c.Key, carryCell, cell, func(cursor) bool { return true })
	case levelCell:
		r.tidyLevels(c, cell)
	case revisionCell:
		err = r.sendWaiting(c, cell)
	default:
		return false, nil
	}
	return true, err
}
