package join

import (
	"unsafe"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/step/held"
)

// A shortcut is what the two kinds of component.Shortcut share. It sorts the records of all keys by time, and
// takes them in that order as the watermark passes them. Each then needs one look in an index, and no timer.
type shortcut struct {
	*operator
	// ahead has, by port, the records that the watermark has not passed.
	ahead [2]sorter
	// passed has, in order, those that it has, until they are decided.
	passed fifo[*entry]
	index  index
	// unused entries are taken in the order in which they were freed, which keeps neighbours in time together in memory.
	unused [2]fifo[*entry]
	size   size
}

// A size counts entries, and the memory of their bytes.
type size struct {
	records int
	bytes   int64
}

// mostBytesAtOnce ends a call of Decide early.
const mostBytesAtOnce = 1 << 20

func (c *config) newShortcut() component.Shortcut {
	s := shortcut{operator: c.newShared()}
	if c.asOf != nil {
		return &asOfShortcut{shortcut: s, reached: record.BeginningOfTime}
	}
	return &oneToOneShortcut{shortcut: s}
}

// pass takes the records before a watermark. Of those with one time, one port's come first.
func (s *shortcut) pass(watermark record.Time, firstPort int) {
	s.passed.tidy()
	first, second := s.ahead[firstPort].takeBefore(watermark), s.ahead[right-firstPort].takeBefore(watermark)
	s.passed.items = appendMerged(s.passed.items, first, second)
}

// reachedBy returns the time before which every record has been dealt with. remaining has the passed ones that have not.
func reachedBy(remaining []*entry, watermark record.Time) record.Time {
	if len(remaining) == 0 {
		return watermark
	}
	return min(remaining[0].time, watermark)
}

// free leaves an entry as it is until the next Admit, so it may still be read in this call of Decide.
func (s *shortcut) free(e *entry) { s.unused[e.port].push(e) }

// Size implements component.Shortcut.
func (s *shortcut) Size() (records int, bytes int64) {
	const inListsAndIndex = 96
	return s.size.records, s.size.bytes + int64(s.size.records)*(int64(unsafe.Sizeof(entry{}))+inListsAndIndex)
}

// store puts some passed entries, and all that are ahead, into their keys' queues. It calls added after each.
// Entries of one port and time must be in order of arrival, wherever that can change a result.
func (s *shortcut) store(passed []*entry, contextOf func([]byte) *component.Context, added func(*component.Cell, *waiting)) {
	entries := appendMerged(passed, s.ahead[left].all(), s.ahead[right].all())
	for i, e := range entries {
		c := contextOf(e.key())
		cell := c.State.Cell(c.Key, component.Sub{Kind: waitingCell})
		w := s.begin(c, cell)
		at := held.Position{Time: e.time, Sequence: uint64(i)}
		w.queues[e.port].Push(&s.shelves[e.port], at, e.origin, func(dst []byte) []byte { return append(dst, e.body()...) })
		added(cell, w)
	}
}
