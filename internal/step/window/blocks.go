package window

import (
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A sliding window of many hops is put together from blocks: the merged panes
// of 8 hops, 64 hops and so on. A row then costs a few dozen merges at most,
// however short the hop. A block is made when a closing window first needs it,
// and is forgotten if a late record changes one of its panes. Its lists belong
// to those panes.
const blockGrowth = 8

// blockGrids returns the bounds of each size of block, smallest first.
func blockGrids(g steady) (grids []steady) {
	for span := g.hop; span <= g.size/(2*blockGrowth); {
		span *= blockGrowth
		grids = append(grids, steady{span, span, g.offset})
	}
	return grids
}

func blockAt(level int, start record.Time) component.Sub {
	return component.Sub{Kind: blockCell + uint8(level), ID: int64(start)}
}

// gather merges a window's panes into w, and reports whether the next window has any of them.
func (o *slidingOperator) gather(c *component.Context, w *window, end record.Time) (shared bool) {
	start := end.Add(-o.size)
	next := min(start.Add(o.hop), end)
	o.mergeRange(c, w, start, next, 0)
	own := w.Records
	o.mergeRange(c, w, next, end, len(o.blocks))
	return w.Records > own
}

// mergeRange merges the panes between two times, using the smallest few sizes of block.
func (o *slidingOperator) mergeRange(c *component.Context, into *window, from, to record.Time, sizes int) {
	for from < to {
		level := sizes - 1
		for level >= 0 && (o.blocks[level].lastStart(from) != from || from.Add(o.blocks[level].size) > to) {
			level--
		}
		var part *window
		if level >= 0 {
			part, from = o.block(c, level, from), from.Add(o.blocks[level].size)
		} else {
			part, _ = c.State.Peek(c.Key, component.Sub{Kind: paneCell, ID: int64(from)}).(*window)
			from = max(o.paneAfter(from), from+1)
		}
		if part == nil || part.Records == 0 {
			continue
		}
		if into.Records == 0 {
			into.spelling = part.spelling
		}
		o.meter.Merge(&into.Pane, &part.Pane)
	}
}

func (o *slidingOperator) block(c *component.Context, level int, start record.Time) *window {
	block, made := c.State.Peek(c.Key, blockAt(level, start)).(*window)
	if !made {
		block = new(window)
		o.mergeRange(c, block, start, start.Add(o.blocks[level].size), level)
		cell := c.State.Cell(c.Key, blockAt(level, start))
		cell.Value, cell.Due = block, start.Add(o.size).Add(o.corrections.keep)
	}
	return block
}

// forgetBlocks deletes the blocks that cover a time.
func (o *slidingOperator) forgetBlocks(c *component.Context, t record.Time) {
	for level, grid := range o.blocks {
		c.State.Cell(c.Key, blockAt(level, grid.lastStart(t))).Value = nil
	}
}
