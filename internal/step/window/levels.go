package window

import (
	"math"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/step/window/measure"
)

// An `integral` measures a level: a value that holds until the next. All its readings go to
// the levelCell of the user's key, without any zone or anchor, and each stretch of
// time belongs to the windows of the reading that began it.

// forLevel is the silence of a window that gets a row only if a level lasts into it.
const forLevel = math.MaxInt32 - 1

// splitKey parts the user's key from what a calendar added to it.
func (c *config) splitKey(key []byte) (own []byte, owner string) {
	if c.ownKeyParts == len(c.key) {
		return key, ""
	}
	rest := key
	for range c.ownKeyParts {
		_, rest = record.NextKeyPart(rest)
	}
	return key[:len(key)-len(rest)], string(rest)
}

// Area implements measure.Past.
func (r *reporter) Area(c *component.Context, t measure.Track, start, end record.Time) (_ record.Number, known bool) {
	key, owner := r.splitKey(c.Key)
	k := peekTrack(c, key, levelCell, t.ID)
	level, known := k.before(start + 1)
	if !known && start <= t.Since || level.unknown {
		return record.Number{}, false
	}
	var area record.Sum
	from := start
	holdUntil := func(to record.Time) {
		if level.owner == owner {
			area.AddProduct(level.Value, record.Int(int64(to-from)))
		}
		from = to
	}
	for p := range k.from(start + 1) {
		if p.Time >= end {
			break
		} else if p.unknown {
			return record.Number{}, false
		}
		holdUntil(p.Time)
		level = *p
	}
	holdUntil(end)
	return area.Number(), true
}

// setLevels takes the record that was last read, whose own windows are open. It begins the revision
// of any closed windows of another zone or anchor that this changes or, if one of them can no longer be revised, returns a fault.
func (r *reporter) setLevels(c *component.Context, spelling record.Spelling) error {
	if c.Now < c.Watermark {
		for _, check := range []bool{true, false} {
			if err := r.reviseLevels(c, spelling, check); err != nil {
				return err
			}
		}
	}
	r.insertLevels(c, spelling)
	return nil
}

func (r *reporter) insertLevels(c *component.Context, spelling record.Spelling) {
	key, owner := r.splitKey(c.Key)
	for _, t := range r.plan.Levels() {
		value, ok := r.meter.Number(t)
		if !ok {
			continue
		}
		k, cell := editTrack(c, key, levelCell, t.ID)
		k.insert(point{Mark: measure.Mark{Time: c.Now, Value: value}, owner: owner, spelling: spelling})
		if cell.Due == component.NoTimer {
			cell.Due = c.Now.Add(r.levelsKept())
		}
		if c.Now >= c.Watermark || value.Sign() == 0 {
			continue
		}
		if open, _ := r.grid.endsAround(c.Key, c.Watermark); k.nextAfter(c.Now) > r.grid.startOf(c.Key, open) {
			await(c, c.Key, open, spelling, forLevel)
		}
	}
}

// reviseLevels goes through the closed windows that the record's levels change, only to check them or to revise them.
func (r *reporter) reviseLevels(c *component.Context, spelling record.Spelling, check bool) error {
	whole := c.Key
	defer func() { c.Key = whole }()
	key, owner := r.splitKey(whole)
	for _, t := range r.plan.Levels() {
		value, ok := r.meter.Number(t)
		if !ok {
			continue
		}
		k := peekTrack(c, key, levelCell, t.ID)
		was, _ := k.before(c.Now + 1)
		until := k.nextAfter(c.Now)
		var changed []point
		if was.owner != owner && was.Value.Sign() != 0 {
			changed, was.Value = append(changed, was), record.Number{}
		}
		if was.unknown || was.Value.Cmp(value) != 0 {
			changed = append(changed, point{owner: owner, spelling: spelling})
		}
		for _, p := range changed {
			c.Key = append(key[:len(key):len(key)], p.owner...)
			first, _ := r.grid.endsAround(c.Key, c.Now)
			for end, count := first, 0; end <= c.Watermark && r.grid.startOf(c.Key, end) < until; end, count = r.grid.after(c.Key, end), count+1 {
				if end <= r.forgotten || !r.isCorrectable(c, end) || count == mostWindowsPerRecord {
					return r.lateLevel(c, first)
				} else if check {
					continue
				}
				if err := r.beginRevision(c, end, p.spelling, false); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// hasArea reports whether any level is other than 0 in a window.
func (r *reporter) hasArea(c *component.Context, start, end record.Time) bool {
	key, owner := r.splitKey(c.Key)
	counts := func(p *point) bool { return p.owner == owner && p.Value.Sign() != 0 }
	for _, t := range r.plan.Levels() {
		k := peekTrack(c, key, levelCell, t.ID)
		if level, _ := k.before(start + 1); counts(&level) {
			return true
		}
		for p := range k.from(start + 1) {
			if p.Time >= end {
				break
			} else if counts(p) {
				return true
			}
		}
	}
	return false
}

// followLevels gives the next window a row if a level lasts into it.
func (r *reporter) followLevels(c *component.Context, w *window, end record.Time) {
	key, owner := r.splitKey(c.Key)
	next := r.grid.after(c.Key, end)
	start := r.grid.startOf(c.Key, next)
	for _, t := range r.plan.Levels() {
		level, known := peekTrack(c, key, levelCell, t.ID).before(start)
		switch {
		case !known && w.Records > 0 && r.grid.startOf(c.Key, end) <= t.Since:
			k, _ := editTrack(c, key, levelCell, t.ID)
			k.insert(point{Mark: measure.Mark{Time: r.grid.startOf(c.Key, end)}, unknown: true})
		case level.owner == owner && level.Value.Sign() != 0 && next > end && r.isReached(c, next):
			await(c, c.Key, next, w.spelling, forLevel)
		}
	}
}

// levelsKept is how long after a time some window may still need it.
func (c *config) levelsKept() time.Duration { return c.grid.longest() + c.corrections.keep }

// tidyLevels is the timer of a levelCell. It forgets the readings that no window needs, and a key that has come to 0.
func (r *reporter) tidyLevels(c *component.Context, cell *component.Cell) {
	if c.Finishing {
		return
	}
	dropTracks(c, c.Key, levelCell, cell, func(k cursor) bool {
		if !hasTrack(r.plan.Levels(), k.id) {
			return true
		}
		horizon := c.Now.Add(-r.levelsKept())
		k.prune(horizon)
		last := k.latest.points[len(k.latest.points)-1]
		if last.Time >= horizon {
			cell.Due = c.Now.Add(r.grid.longest())
			if next := k.nextAfter(horizon - 1); next.Add(r.levelsKept()) > cell.Due && len(k.timeline.tracks) == 1 {
				cell.Due = next.Add(r.levelsKept()).Add(1)
			}
			return false
		}
		return last.Value.Sign() == 0 && !last.unknown
	})
}
