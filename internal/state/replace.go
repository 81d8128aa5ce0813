package state

import (
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// WasStored reports whether the store may have cells that memory does not. No shard may be in use.
func (st *Step) WasStored() bool { return st.Shards[0].partial }

// DeleteCells deletes all cells and their timers, between batches. They must all be in memory.
func (s *Shard) DeleteCells() {
	for _, page := range s.cells.pages {
		for i := range page {
			if e := &page[i]; e.Value != nil {
				s.touch(e).Value = nil
				s.Settle(nil, component.NoTimer, record.BeginningOfTime)
			}
		}
	}
	s.ranked = rankedTimers{}
}
