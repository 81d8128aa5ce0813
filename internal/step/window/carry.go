package window

import (
	"slices"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/step/window/measure"
)

// Some measures start from the value that a key had before the window. A key's carryCell
// therefore has the last reading before each window's start, for as long as that window
// can have a row. It is written as windows close, so records that are on time cost nothing.

// Opening implements measure.Past.
func (r *reporter) Opening(c *component.Context, t measure.Track, start record.Time) (measure.Mark, bool) {
	p, ok := peekTrack(c, c.Key, carryCell, t.ID).before(start)
	return p.Mark, ok
}

// nextStart returns the time before which the next window takes its opening values.
func (r *reporter) nextStart(c *component.Context, end record.Time) record.Time {
	if r.grid == nil {
		return end + 1 // a session's bounds are its own records' times
	}
	return r.grid.startOf(c.Key, r.grid.after(c.Key, end))
}

// carryOn keeps what later windows need of the one that was just evaluated.
func (r *reporter) carryOn(c *component.Context, start record.Time) {
	oldest := start // of the starts of the windows that can still have a row
	if r.corrections.keep > 0 {
		oldest = start.Add(-r.corrections.keep).Add(-r.grid.longest())
	}
	for _, last := range r.meter.Lasts {
		r.carry(c, last.Track, last.Mark).prune(oldest)
	}
	if r.expire > 0 {
		if cell := c.State.Cell(c.Key, component.Sub{Kind: carryCell}); cell.Value != nil {
			cell.Due = c.Now.Add(r.expire)
		}
	}
}

func (r *reporter) carry(c *component.Context, t measure.Track, mark measure.Mark) cursor {
	k, cell := editTrack(c, c.Key, carryCell, t.ID)
	k.insert(point{Mark: mark})
	dropTracks(c, c.Key, carryCell, cell, func(k cursor) bool { return !hasTrack(r.plan.Carries(), k.id) })
	if r.expire > 0 && cell.Due == component.NoTimer {
		cell.Due = c.Watermark.Add(r.expire)
	}
	return k
}

func hasTrack(tracks []measure.Track, id uint64) bool {
	return slices.ContainsFunc(tracks, func(t measure.Track) bool { return t.ID == id })
}

// carryLate takes the record that was last read, which missed a window. It begins
// the revision of the closed windows that have values, and now start from this one.
func (r *reporter) carryLate(c *component.Context, at record.Time, spelling record.Spelling) error {
	_, end := r.grid.endsAround(c.Key, at)
	own := record.Period{Start: r.grid.startOf(c.Key, end), End: end}
	// The readings of windows that are still open are on no track yet.
	open, _ := r.grid.endsAround(c.Key, c.Watermark)
	for _, t := range r.plan.Carries() {
		mark, ok := r.meter.Mark(t, own)
		if !ok {
			continue
		}
		next := min(peekTrack(c, c.Key, carryCell, t.ID).nextAfter(mark.Time), r.grid.startOf(c.Key, open))
		first, last := r.grid.endsAround(c.Key, next)
		// The next point is the last reading of its hop, so the window before those that hold it may have others.
		for end := r.grid.before(c.Key, first); end <= min(last, c.Watermark); end = r.grid.after(c.Key, end) {
			if r.grid.startOf(c.Key, end) > mark.Time && r.isCorrectable(c, end) && r.closed(c, end, spelling).Records > 0 {
				if err := r.beginRevision(c, end, spelling, false); err != nil {
					return err
				}
			}
		}
	}
	for _, t := range r.plan.Carries() {
		if mark, ok := r.meter.Mark(t, own); ok {
			r.carry(c, t, mark)
		}
	}
	return nil
}
