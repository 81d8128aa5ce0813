package state

import (
	"unsafe"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/cpu"
	"github.com/weir-stream/weir/internal/record"
)

// An Item is a record with its route.
type Item struct {
	Record *record.Record
	// Entry is set by the time that the item is next.
	Entry *Entry
	Key   []byte
	Sub   component.Sub
	Hash  uint64
	Index int32
	// entryHash finds its cell.
	entryHash uint32
}

// Set fills in an item for the record at an index of its batch.
func (it *Item) Set(r *record.Record, index int32, key []byte, hash uint64, sub component.Sub) {
	it.Record, it.Entry, it.Index, it.Key, it.Hash, it.Sub = r, nil, index, key, hash, sub
	it.entryHash = entryHash(hash, subkey{id: sub.ID, kind: sub.Kind})
}

// Reaching a record's state takes reads that each depend on the last and each miss the cache: slot, entry, value, its parts.
// Each is started for a block of records at once, so that they wait together, and a block ahead of the next, so that nothing waits for them.
const (
	block = 16
	// blocksAhead is how far ahead the first of them is.
	blocksAhead = 4
)

// stride is how far ahead a loop over entries fetches them.
const stride = 4

// cachedEntries is how many entries stay in the cache, so that only their values need fetching.
const cachedEntries = 2048

// Resolve begins a batch. If its state may be on disk, all of it is loaded now, together.
func (s *Shard) Resolve(items []Item) {
	s.items, s.resolved = items, 0
	switch {
	case s.step.codec == nil:
		s.set.reserve(len(items))
	case s.partial || s.cells.count <= cachedEntries:
		s.resolveTo(len(items))
		s.markHot()
		s.loadMissing()
	}
	for next := -blocksAhead * block; next <= 0; next += block {
		s.fetchAhead(next)
	}
}

// markHot notes which of the batch's cells were in memory already.
func (s *Shard) markHot() {
	if !s.partial {
		return
	}
	for i := range s.items {
		if e := s.items[i].Entry; e.flags&live != 0 {
			e.flags |= hot
		}
	}
}

func (s *Shard) resolveTo(end int) {
	items := s.items[s.resolved:end]
	s.resolved = end
	for i := range items {
		it := &items[i]
		sk := subkeyOf(it.Sub, cellPage)
		if it.Entry == nil {
			it.Entry = s.cells.likely(it.entryHash)
		}
		if it.Entry != nil && it.Entry.isAt(it.Key, sk) {
			continue
		}
		if it.Entry != nil {
			it.Entry = s.cells.find(it.Key, it.entryHash, sk)
		}
		if it.Entry == nil {
			it.Entry = s.create(it.Key, it.entryHash, sk)
		}
	}
}

// Begin starts the event for the batch's item number i, after those before it.
func (s *Shard) Begin(i int, watermark record.Time) {
	s.item, s.watermark = &s.items[i], watermark
	if s.watchesValues() {
		s.before = s.touchOf(s.item.Entry)
	}
	if i%block == block-1 {
		s.fetchAhead(i + 1)
	}
}

// Absorb offers the items from number i on to their cells' values, for as long as no timer is due and each is taken. It returns the number of the next.
func (s *Shard) Absorb(i int, combiner component.Combiner) int {
	const settled = live | dirty
	for items := s.items; i < len(items); i++ {
		it := &items[i]
		if it.Entry.flags&settled != settled || s.NextDue < it.Record.Watermark {
			break
		}
		if !combiner.Absorb(it.Entry.Value, it.Record, it.Index, it.Sub) {
			break
		}
		if i%block == block-1 {
			s.fetchAhead(i + 1)
		}
	}
	return i
}

// fetchAhead is called just before the block that starts at an item's number.
func (s *Shard) fetchAhead(next int) {
	if s.step.codec == nil {
		s.fetchMembers(s.blockAt(next + 2*block))
		return
	}
	if s.resolved < len(s.items) {
		s.fetchSlots(s.blockAt(next + blocksAhead*block))
		s.fetchEntries(s.blockAt(next + 3*block))
		s.resolveTo(min(max(next+3*block, s.resolved), len(s.items)))
	}
	coming := s.blockAt(next + 2*block)
	for i := range coming {
		// The value is wanted for writing, and another core may have changed it last.
		value := coming[i].Entry.valueAddress()
		cpu.Prefetch(value, value, value)
	}
	const depths = 3
	for depth := 0; depth < depths && s.step.locator != nil && s.fetchParts(s.blockAt(next+block), depth); {
		depth++
	}
}

// blockAt returns nothing for a block that is outside the batch.
func (s *Shard) blockAt(first int) []Item {
	if first < 0 || first >= len(s.items) {
		return nil
	}
	return s.items[first:min(first+block, len(s.items))]
}

// fetchMembers starts on what the set will read for some keys.
func (s *Shard) fetchMembers(items []Item) {
	t := &s.set
	const typicalProbes = 3
	var lines [2 * block]uintptr
	for i := range items {
		home := int(items[i].Hash << refBits >> t.shift)
		lines[2*i], lines[2*i+1] = cpu.Address(t.slots, home), cpu.Address(t.slots, home+typicalProbes)
	}
	cpu.PrefetchEach(lines[:2*len(items)])
	for _, r := range t.runs {
		for i := range items {
			lines[i] = uintptr(unsafe.Pointer(r.filter.block(items[i].Hash)))
		}
		cpu.PrefetchEach(lines[:len(items)])
	}
}

func (s *Shard) fetchSlots(items []Item) {
	var lines [block]uintptr
	slots := s.cells.slots
	for i := range items {
		lines[i] = cpu.Address(slots, int(items[i].entryHash)&(len(slots)-1))
	}
	cpu.PrefetchEach(lines[:len(items)])
}

// fetchEntries guesses at some items' entries, and starts on those.
func (s *Shard) fetchEntries(items []Item) {
	var lines [2 * block]uintptr
	for i := range items {
		it := &items[i]
		it.Entry = s.cells.likely(it.entryHash)
		entry := uintptr(unsafe.Pointer(it.Entry))
		lines[2*i], lines[2*i+1] = entry, entry+unsafe.Offsetof(it.Entry.flags)
	}
	cpu.PrefetchEach(lines[:2*len(items)])
}

// fetchParts starts on what lies at a depth in some items' values. It reports false if the first few have nothing there.
func (s *Shard) fetchParts(items []Item, depth int) (found bool) {
	const few = 4
	for i := 0; i < len(items) && (found || i < few); i++ {
		v := items[i].Entry.Value
		if v == nil {
			continue
		}
		if toRead, alsoToRead, toChange := s.step.locator.Locate(v, depth); toRead|toChange != 0 {
			cpu.Prefetch(toRead, alsoToRead, toChange)
			found = true
		}
	}
	return found
}

// BeginTimer clears an entry's timer, and starts its event.
func (s *Shard) BeginTimer(e *Entry, watermark record.Time) {
	s.item, s.watermark = nil, watermark
	if s.source != nil {
		s.source.timers.move(e, e.Due, component.NoTimer, component.NoTimer)
	}
	e.Due = component.NoTimer
	if s.watchesValues() {
		s.before = s.touchOf(e)
	}
}
