package window

import (
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A tumblingOperator runs windows that lie end to end, so that a window is its own pane.
type tumblingOperator struct{ *reporter }

func (o *tumblingOperator) Process(c *component.Context, r *record.Record, cell *component.Cell) error {
	end := record.Time(c.Sub.ID)
	if end <= c.Watermark {
		return o.processLate(c, r, cell, end)
	}
	if err := o.meter.Read(r); err != nil {
		return err
	}
	w, _ := cell.Value.(*window)
	if w == nil {
		w = new(window)
		cell.Value, cell.Due = w, end-1
	}
	if w.Records == 0 {
		w.spelling = o.key.Spelling(r)
	}
	if o.expectedClocks != nil {
		o.callRollByZone(c)
	} else if o.expected != nil && w.Records == 0 {
		o.callRoll(c, end)
	}
	o.meter.Add(c, &w.Pane, r.Time)
	return nil
}

func (o *tumblingOperator) processLate(c *component.Context, r *record.Record, cell *component.Cell, end record.Time) error {
	final := end.Add(o.corrections)
	if final <= c.Watermark {
		return o.late(c, end)
	}
	if err := o.meter.Read(r); err != nil {
		return err
	}
	w, _ := cell.Value.(*window)
	if w == nil {
		w = &window{spelling: o.key.Spelling(r), reported: true}
	}
	if err := o.correct(c, &w.Pane, w.spelling, end); err != nil {
		return err
	}
	cell.Value, cell.Due = w, final-1
	o.meter.Add(c, &w.Pane, r.Time)
	return nil
}

func (o *tumblingOperator) Timer(c *component.Context, cell *component.Cell) (err error) {
	if forget(c, cell) {
		return nil
	}
	w, end := cell.Value.(*window), record.Time(c.Sub.ID)
	if c.Sub.Kind == windowCell && !w.reported && (w.Records > 0 || o.isReached(c, end)) {
		err = o.report(c, w, o.grid.startOf(c.Key, end), end)
		if o.watchSilence(c, w, end); o.corrections > 0 && w.Records > 0 && !c.Finishing {
			w.reported, cell.Due = true, end.Add(o.corrections)-1
			return err
		}
	}
	cell.Value = nil
	o.meter.Release(c, &w.Pane)
	return err
}
