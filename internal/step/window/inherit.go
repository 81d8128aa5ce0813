package window

import (
	"bytes"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/step/window/measure"
)

// A rebuild's rows go nowhere. So what it believes to have sent of a closed window gives way to what really was.

// Revises implements component.Reviser.
func (r *reporter) Revises() bool { return r.corrections.keep > 0 }

// Owes implements component.Reviser.
func (r *reporter) Owes(c *component.Context) bool {
	return c.Sub.Kind == revisionCell && owed(c, record.Time(c.Sub.ID)) != nil
}

// owed returns the revision of a window that is waiting to be sent, or nil.
func owed(c *component.Context, end record.Time) *revision {
	waiting, _ := c.State.Peek(c.Key, component.Sub{Kind: revisionCell, ID: int64(end)}).(*revision)
	if waiting == nil || waiting.previous == nil {
		return nil
	}
	return waiting
}

func (r *reporter) itself() *reporter { return r }

// Inherit implements component.Reviser.
func (r *reporter) Inherit(c *component.Context, former component.Reviser, theirs *component.Context) error {
	ran, at := former.(interface{ itself() *reporter }).itself(), record.Time(c.Sub.ID)
	first, last := at, at
	switch c.Sub.Kind {
	case paneCell:
		first, last = r.grid.endsAround(c.Key, at)
		// A key's panes come in order, and share most of their windows.
		if done := r.inherited; done.key == string(c.Key) && done.end >= first && done.end <= last {
			first = done.end
		}
		r.inherited = revisionAddress{string(c.Key), last}
	case windowCell, revisionCell, sentCell:
	default:
		return nil
	}
	for end := first; end <= min(last, c.Watermark) && !isOpen(c, end) && !isOpen(theirs, end); end = r.grid.after(c.Key, end) {
		if err := r.inheritWindow(c, ran, theirs, end); err != nil {
			return err
		}
	}
	return nil
}

func isOpen(c *component.Context, end record.Time) bool {
	w, _ := c.State.Peek(c.Key, component.Sub{Kind: windowCell, ID: int64(end)}).(*window)
	return w != nil && !w.reported
}

func (r *reporter) inheritWindow(c *component.Context, ran *reporter, theirs *component.Context, end record.Time) error {
	waitingSub := component.Sub{Kind: revisionCell, ID: int64(end)}
	if end <= ran.forgotten {
		return nil // its partial rows say nothing of the whole
	}
	if waiting := owed(theirs, end); waiting != nil {
		cell := c.State.Cell(c.Key, waitingSub)
		cell.Value, cell.Due = new(*waiting), c.Watermark
		if r.corrections.every > 0 {
			cell.Due = min(r.nextRound(c.Watermark), r.lastChance(end))
		}
		return nil
	}
	if owed(c, end) != nil {
		c.State.Cell(c.Key, waitingSub).Value = nil
	}
	if min(r.lastChance(end), ran.lastChance(end)) < c.Watermark {
		return nil
	}
	sent, err := ran.lastSent(theirs, end, 0)
	if err != nil {
		return err
	}
	if _, err := r.measureClosed(c, end, 0); err != nil {
		return err
	}
	for i := range r.measures {
		if !bytes.Equal(r.meter.Recall(sent, i), r.meter.Values[i]) {
			cell := c.State.Cell(c.Key, component.Sub{Kind: sentCell, ID: int64(end)})
			cell.Value, cell.Due = &revision{previous: sent}, r.lastChance(end).Add(1)
			break
		}
	}
	return nil
}

// lastSent returns a closed window's measures as they were last sent, if no revised row is waiting.
func (r *reporter) lastSent(c *component.Context, end record.Time, spelling record.Spelling) ([]measure.Sent, error) {
	if sent, isNoted := c.State.Peek(c.Key, component.Sub{Kind: sentCell, ID: int64(end)}).(*revision); isNoted {
		return sent.previous, nil
	}
	return r.measureClosed(c, end, spelling)
}
