package window

import (
	"unsafe"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/cpu"
	"github.com/weir-stream/weir/internal/record"
)

// A tumblingOperator runs windows that lie end to end, so that a window is its own pane.
type tumblingOperator struct {
	*reporter
	// plain says that a record that is on time changes its own cell and nothing else.
	plain bool
	// spare has windows that have closed, to be used again.
	spare []*window
}

func newTumblingOperator(r *reporter) component.Operator {
	o := &tumblingOperator{reporter: r, plain: r.expected == nil && len(r.plan.Levels()) == 0}
	r.closed = o.closedWindow
	return o
}

func (o *tumblingOperator) Process(c *component.Context, r *record.Record, cell *component.Cell) error {
	end := record.Time(c.Sub.ID)
	if end <= c.Watermark {
		return o.processLate(c, r, cell, end)
	}
	if err := o.read(c, r); err != nil {
		return err
	}
	if !o.plain {
		return o.processAmongOthers(c, r, cell, end)
	}
	o.add(c, r, cell, end)
	return nil
}

func (o *tumblingOperator) add(c *component.Context, r *record.Record, cell *component.Cell, end record.Time) {
	w, _ := cell.Value.(*window)
	if w == nil {
		w = o.newWindow()
		w.spelling = o.key.Spelling(r)
		cell.Value, cell.Due = w, end-1
	} else if w.Records == 0 {
		w.spelling = o.key.Spelling(r)
	}
	o.addRead(c, w, r.Time)
}

func (o *tumblingOperator) newWindow() *window {
	const ahead = 4
	last := len(o.spare) - 1
	if last < 0 {
		return new(window)
	}
	if last >= ahead {
		next := uintptr(unsafe.Pointer(o.spare[last-ahead]))
		cpu.Prefetch(next, next+unsafe.Sizeof(window{})-1, next)
	}
	w := o.spare[last]
	o.spare[last], o.spare = nil, o.spare[:last]
	return w
}

// recycle keeps a closed window, up to a small share of the memory, since a key's next one mostly follows.
func (o *tumblingOperator) recycle(c *component.Context, w *window) {
	const memoryForEach = 16 << 10
	if o.plain && int64(len(o.spare)) < c.Memory/memoryForEach {
		w.Reset()
		w.spelling, w.silence, w.reported, w.partial = 0, 0, false, false
		o.spare = append(o.spare, w)
	}
}

// processAmongOthers takes a record that is on time, and may concern other windows or keys.
func (o *tumblingOperator) processAmongOthers(c *component.Context, r *record.Record, cell *component.Cell, end record.Time) error {
	if err := o.setLevels(c, o.key.Spelling(r)); err != nil {
		return err
	}
	o.add(c, r, cell, end)
	if o.expectedClocks != nil {
		o.callRollByZone(c)
	} else if o.expected != nil && cell.Value.(*window).Records == 1 {
		o.callRoll(c, end)
	}
	return o.sendRevisions(c)
}

func (o *tumblingOperator) processLate(c *component.Context, r *record.Record, cell *component.Cell, end record.Time) error {
	if !o.isCorrectable(c, end) {
		return o.tooLate(c, end)
	}
	if err := o.read(c, r); err != nil {
		return err
	}
	spelling := o.key.Spelling(r)
	if err := o.beginLate(c, spelling, end, end); err != nil {
		return err
	}
	w := o.closedWindow(c, end, spelling)
	cell.Value, cell.Due = w, max(cell.Due, end.Add(o.corrections.keep)-1)
	o.meter.Add(c, &w.Pane, r.Time)
	return o.sendRevisions(c)
}

func (o *tumblingOperator) closedWindow(c *component.Context, end record.Time, spelling record.Spelling) *window {
	if w, kept := c.State.Peek(c.Key, component.Sub{Kind: windowCell, ID: int64(end)}).(*window); kept {
		return w
	}
	return &window{spelling: spelling, reported: true, partial: end <= o.forgotten}
}

func (o *tumblingOperator) Timer(c *component.Context, cell *component.Cell) (err error) {
	if handled, err := o.commonTimer(c, cell); handled {
		return err
	}
	w, end := cell.Value.(*window), record.Time(c.Sub.ID)
	final := end.Add(o.corrections.keep) - 1
	switch {
	case c.Sub.Kind != windowCell:
	case w.reported && final > c.Now: // `corrections` has been raised
		cell.Due = final
		return nil
	case !w.reported && o.hasRow(c, w, end):
		err = o.report(c, w, o.grid.startOf(c.Key, end), end)
		o.awaitNext(c, w, end)
		if o.corrections.keep > 0 && w.Records > 0 && !c.Finishing {
			w.reported, cell.Due = true, final
			return err
		}
	}
	cell.Value = nil
	o.meter.Release(c, &w.Pane)
	o.recycle(c, w)
	return err
}
