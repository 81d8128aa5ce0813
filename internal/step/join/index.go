package join

import "github.com/weir-stream/weir/internal/cpu"

// An index has one entry for each of some keys, by open addressing. Unlike a map, it can be fetched ahead.
type index struct {
	slots []indexSlot
	count int
}

type indexSlot struct {
	hash  uint64
	entry *entry
}

func (x *index) home(hash uint64) int { return int(hash) & (len(x.slots) - 1) }
func (x *index) after(at int) int     { return (at + 1) & (len(x.slots) - 1) }

// find returns the place of the entry that has e's key, or else the empty one where it would go.
func (x *index) find(e *entry) (at int, found *entry) {
	for at = x.home(e.hash); ; at = x.after(at) {
		slot := &x.slots[at]
		if slot.entry == nil || slot.hash == e.hash && string(slot.entry.key()) == string(e.key()) {
			return at, slot.entry
		}
	}
}

// put takes a place that find has just returned.
func (x *index) put(at int, e *entry) {
	slot := &x.slots[at]
	if slot.entry == nil {
		x.count++
	}
	slot.hash, slot.entry = e.hash, e
}

// remove moves later slots back, so that no gap breaks a search.
func (x *index) remove(gap int) {
	mask := len(x.slots) - 1
	for at := x.after(gap); x.slots[at].entry != nil; at = x.after(at) {
		if (at-x.home(x.slots[at].hash))&mask >= (at-gap)&mask {
			x.slots[gap], gap = x.slots[at], at
		}
	}
	x.slots[gap] = indexSlot{}
	x.count--
}

// isCrowded reports whether it must be rebuilt before a group of entries is added.
func (x *index) isCrowded() bool { return 3*(x.count+groupSize) > len(x.slots) }

// rebuild keeps some of the entries, and makes room for half as many again.
func (x *index) rebuild(keeps func(*entry) bool) {
	kept := x.slots[:0]
	for _, slot := range x.slots {
		if slot.entry != nil && keeps(slot.entry) {
			kept = append(kept, slot)
		}
	}
	size := 1
	for 2*size < 9*(len(kept)+groupSize) {
		size *= 2
	}
	x.slots, x.count = make([]indexSlot, size), len(kept)
	for _, slot := range kept {
		at := x.home(slot.hash)
		for x.slots[at].entry != nil {
			at = x.after(at)
		}
		x.slots[at] = slot
	}
}

// prefetch starts on what finding the keys of up to a group of entries will read.
func (x *index) prefetch(entries []*entry) {
	const usualProbes = 2
	var slots [2 * groupSize]uintptr
	for i, e := range entries {
		home := x.home(e.hash)
		slots[2*i], slots[2*i+1] = cpu.Address(x.slots, home), cpu.Address(x.slots, home+usualProbes)
	}
	cpu.PrefetchEach(slots[:2*len(entries)])
	var likely, seekers [groupSize]*entry
	count := 0
	for _, e := range entries {
		at := x.home(e.hash)
		for x.slots[at].hash != e.hash && x.slots[at].entry != nil {
			at = x.after(at)
		}
		likely[count], seekers[count] = x.slots[at].entry, e
		if likely[count] != nil {
			count++
		}
	}
	cpu.PrefetchPointed(likely[:count])
	prefetchBytes(seekers[:count])
	prefetchBytes(likely[:count])
}
