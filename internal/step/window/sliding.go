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
}

func (o *slidingOperator) Process(c *component.Context, r *record.Record, cell *component.Cell) error {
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

// gather merges a window's panes into w, and reports whether the next window has any of them.
func (o *slidingOperator) gather(c *component.Context, w *window, end record.Time) (shared bool) {
	start := end.Add(-o.size)
	for at := start; at < end; at = max(o.paneAfter(at), at+1) {
		if pane, ok := c.State.Peek(c.Key, component.Sub{Kind: paneCell, ID: int64(at)}).(*window); ok {
			if w.Records == 0 {
				w.spelling = pane.spelling
			}
			o.meter.Merge(&w.Pane, &pane.Pane)
			shared = at >= start.Add(o.hop)
		}
	}
	return shared
}

func (o *slidingOperator) Timer(c *component.Context, cell *component.Cell) error {
	w, end := cell.Value.(*window), record.Time(c.Sub.ID)
	if cell.Value = nil; c.Sub.Kind != windowCell {
		o.meter.Release(c, &w.Pane)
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
