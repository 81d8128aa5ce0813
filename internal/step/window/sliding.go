package window

import (
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A slidingOperator adds each record to one pane, and merges a window's panes
// when it closes. A new pane awaits the first open window that it is in, and
// each window awaits the next while they share records.
type slidingOperator struct {
	*reporter
	steady
	blocks []steady
}

func newSlidingOperator(r *reporter) component.Operator {
	g := r.grid.(steady)
	o := &slidingOperator{r, g, blockGrids(g)}
	r.closed = o.closedWindow
	return o
}

func (o *slidingOperator) Process(c *component.Context, r *record.Record, cell *component.Cell) error {
	pane, _ := cell.Value.(*window)
	if pane == nil || r.Time < c.Watermark || len(o.plan.Levels()) > 0 {
		return o.processInFull(c, r, cell)
	}
	err := o.read(c, r)
	if err == nil {
		o.addRead(c, pane, r.Time)
	}
	return err
}

func (o *slidingOperator) processInFull(c *component.Context, r *record.Record, cell *component.Cell) error {
	firstEnd, lastEnd := o.endsAround(c.Key, r.Time)
	if lastEnd <= r.Time {
		c.Drop("between windows")
		return nil
	} else if lastEnd <= c.Watermark && !o.isCorrectable(c, lastEnd) {
		return o.tooLate(c, lastEnd)
	}
	if err := o.read(c, r); err != nil {
		return err
	}
	spelling := o.key.Spelling(r)
	if firstEnd > c.Watermark {
		if err := o.setLevels(c, spelling); err != nil {
			return err
		}
	} else {
		if err := o.beginLate(c, spelling, o.firstCorrectable(c, firstEnd), lastEnd); err != nil {
			return err
		}
		if !o.isCorrectable(c, firstEnd) {
			c.Count("records that missed some of their windows", 1)
		}
		o.forgetBlocks(c, r.Time)
		firstEnd = o.firstEndAfter(c.Watermark)
	}
	pane, _ := cell.Value.(*window)
	if pane == nil {
		pane = &window{spelling: spelling}
		cell.Value, cell.Due = pane, lastEnd.Add(o.corrections.keep)-1
		if firstEnd <= lastEnd {
			await(c, c.Key, firstEnd, spelling, 0)
			if o.expected != nil {
				o.callRoll(c, firstEnd)
			}
		}
	}
	o.addRead(c, pane, r.Time)
	return o.sendRevisions(c)
}

// firstCorrectable returns the first end, from one on, of a window that is open or can be revised.
func (o *slidingOperator) firstCorrectable(c *component.Context, from record.Time) record.Time {
	if o.corrections.unread {
		return o.firstEndAfter(c.Watermark)
	}
	return max(from, o.firstEndAfter(c.Watermark.Add(-o.corrections.keep)))
}

func (o *slidingOperator) closedWindow(c *component.Context, end record.Time, spelling record.Spelling) *window {
	w := &window{spelling: spelling, partial: end <= o.forgotten}
	o.gather(c, w, end)
	return w
}

func (o *slidingOperator) Timer(c *component.Context, cell *component.Cell) error {
	if handled, err := o.commonTimer(c, cell); handled {
		return err
	}
	w, at := cell.Value.(*window), record.Time(c.Sub.ID)
	if c.Sub.Kind == paneCell {
		if final := o.lastStart(at).Add(o.size).Add(o.corrections.keep) - 1; final > c.Now { // `corrections` has been raised
			cell.Due = final
			return nil
		}
		o.meter.Release(c, &w.Pane)
	}
	cell.Value = nil
	if c.Sub.Kind != windowCell {
		return nil
	}
	if o.gather(c, w, at) {
		await(c, c.Key, at.Add(o.hop), w.spelling, 0)
	} else if !o.hasRow(c, w, at) {
		return nil
	}
	o.awaitNext(c, w, at)
	return o.report(c, w, at.Add(-o.size), at)
}
