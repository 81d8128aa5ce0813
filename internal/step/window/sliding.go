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
	return &slidingOperator{r, g, blockGrids(g)}
}

func (o *slidingOperator) Process(c *component.Context, r *record.Record, cell *component.Cell) error {
	pane, _ := cell.Value.(*window)
	if pane == nil || r.Time < c.Watermark {
		return o.processNewOrLate(c, r, cell)
	}
	err := o.meter.Read(r)
	if err == nil {
		o.meter.Add(c, &pane.Pane, r.Time)
	}
	return err
}

func (o *slidingOperator) processNewOrLate(c *component.Context, r *record.Record, cell *component.Cell) error {
	firstEnd, lastEnd := o.firstEndAfter(r.Time), o.lastStart(r.Time).Add(o.size)
	final := lastEnd.Add(o.corrections)
	if lastEnd <= r.Time {
		c.Drop("between windows")
		return nil
	} else if final <= c.Watermark {
		return o.late(c, lastEnd)
	}
	if err := o.meter.Read(r); err != nil {
		return err
	}
	if firstEnd <= c.Watermark {
		if err := o.correctClosed(c, r, firstEnd, lastEnd); err != nil {
			return err
		}
		o.forgetBlocks(c, r.Time)
		firstEnd = o.firstEndAfter(c.Watermark)
	}
	pane, _ := cell.Value.(*window)
	if pane == nil {
		pane = &window{spelling: o.key.Spelling(r)}
		if cell.Value, cell.Due = pane, final-1; firstEnd <= lastEnd {
			if await(c, c.Key, firstEnd, pane.spelling, 0); o.expected != nil {
				o.callRoll(c, firstEnd)
			}
		}
	}
	o.meter.Add(c, &pane.Pane, r.Time)
	return nil
}

// correctClosed revises those of a record's windows that have closed and can still be corrected.
func (o *slidingOperator) correctClosed(c *component.Context, r *record.Record, firstEnd, lastEnd record.Time) error {
	for end := max(firstEnd, o.firstEndAfter(c.Watermark.Add(-o.corrections))); end <= min(lastEnd, c.Watermark); end = end.Add(o.hop) {
		w := window{spelling: o.key.Spelling(r)}
		o.gather(c, &w, end)
		if err := o.correct(c, &w.Pane, w.spelling, end); err != nil {
			return err
		}
	}
	return nil
}

func (o *slidingOperator) Timer(c *component.Context, cell *component.Cell) error {
	if forget(c, cell) {
		return nil
	}
	w, end := cell.Value.(*window), record.Time(c.Sub.ID)
	if cell.Value = nil; c.Sub.Kind == paneCell {
		o.meter.Release(c, &w.Pane)
	}
	if c.Sub.Kind != windowCell {
		return nil
	}
	if o.gather(c, w, end) {
		await(c, c.Key, end.Add(o.hop), w.spelling, 0)
	} else if w.Records > 0 || o.isReached(c, end) {
		o.watchSilence(c, w, end)
	} else {
		return nil
	}
	return o.report(c, w, end.Add(-o.size), end)
}
