package state

import (
	"unsafe"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// An Item is a record with its route.
type Item struct {
	Record *record.Record
	// Entry is certain by the time that the item before has begun, and until then a guess.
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
	it.entryHash = entryHash(hash, place{id: sub.ID, kind: sub.Kind})
}

// Reaching a record's state takes three reads that each depend on the last and
// each miss the cache: slot, entry, value. They are started for later records,
// a stride apart, while the present one is being processed.
const stride = 4

// Resolve begins a batch. If its state may be in Pebble, all of it is loaded now, in key order.
func (s *Shard) Resolve(items []Item) {
	s.items, s.resolved = items, 0
	switch {
	case s.step.codec == nil:
		s.set.reserve(len(items))
	case s.partial:
		s.resolveTo(len(items))
		s.loadMissing()
	default:
		s.resolveTo(min(stride, len(items)))
	}
}

func (s *Shard) resolveTo(end int) {
	for ; s.resolved < end; s.resolved++ {
		it := &s.items[s.resolved]
		p := placeOf(it.Sub, cellPage)
		if it.Entry = s.cells.find(it.Key, it.entryHash, p); it.Entry == nil {
			it.Entry = s.create(it.Key, it.entryHash, p)
		}
	}
}

// Begin starts the event for the batch's item number i, after those before it.
func (s *Shard) Begin(i int, watermark record.Time) {
	items := s.items
	s.item, s.watermark = &items[i], watermark
	if s.step.codec == nil {
		if t := &s.set; i+3*stride < len(items) {
			hash := items[i+3*stride].Hash
			slot := uintptr(unsafe.Pointer(&t.slots[hash<<refBits>>t.shift]))
			prefetch(slot, slot, slot)
			for _, r := range t.runs {
				prefetch(uintptr(unsafe.Pointer(r.filter.block(hash))), slot, slot)
			}
		}
		return
	}
	if i+stride >= len(items) {
		return
	}
	if it := &items[i+stride]; s.resolved == i+stride && it.Entry != nil && it.Entry.isAt(it.Key, placeOf(it.Sub, cellPage)) {
		s.resolved++
	} else {
		s.resolveTo(i + stride + 1)
	}
	// The value is wanted for writing, and another core may have changed it last.
	value := (*[2]uintptr)(unsafe.Pointer(&items[i+stride].Entry.Value))[1]
	if value == 0 {
		value = uintptr(unsafe.Pointer(s))
	}
	slot, entry := value, value
	if t := &s.cells; i+3*stride < len(items) {
		slot = uintptr(unsafe.Pointer(&t.slots[items[i+3*stride].entryHash&uint32(len(t.slots)-1)]))
		if it := &items[i+2*stride]; it.Entry == nil {
			it.Entry = t.likely(it.entryHash)
			entry = uintptr(unsafe.Pointer(it.Entry))
		}
	}
	prefetch(slot, entry, value)
	if s.step.locator != nil {
		s.fetchParts(items[i+1 : i+stride])
	}
}

// fetchParts reaches deeper into a value the sooner its record comes.
func (s *Shard) fetchParts(coming []Item) {
	for i := range coming {
		if v := coming[i].Entry.Value; v != nil {
			prefetch(s.step.locator.Locate(v, len(coming)-1-i))
		}
	}
}

// BeginTimer starts a timer's event.
func (s *Shard) BeginTimer(watermark record.Time) { s.item, s.watermark = nil, watermark }
