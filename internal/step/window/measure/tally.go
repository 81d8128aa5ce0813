package measure

import (
	"bytes"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/record"
)

// A tally counts values. It borrows their bytes, and is emptied at no cost for its past size.
type tally struct {
	items []occurrence
	// slots is an open-addressed table of positions in items, counted from 1.
	slots []uint32
}

func (t *tally) reset() {
	t.items = t.items[:0]
	t.resize(256)
}

func (t *tally) resize(size int) {
	t.slots = slices.Grow(t.slots[:0], size)[:size]
	clear(t.slots)
	for i := range t.items {
		*t.find(t.items[i].identity) = uint32(i + 1)
	}
}

func (t *tally) find(identity []byte) *uint32 {
	for i := xxh3.Hash(identity); ; i++ {
		if slot := &t.slots[i&uint64(len(t.slots)-1)]; *slot == 0 || bytes.Equal(t.items[*slot-1].identity, identity) {
			return slot
		}
	}
}

func (t *tally) addStored(chunk []byte) {
	for r := record.NewReader(chunk); r.More(); {
		o := readOccurrence(r)
		slot := t.find(o.identity)
		if *slot != 0 {
			t.items[*slot-1].count += o.count
			continue
		}
		t.items = append(t.items, o)
		if *slot = uint32(len(t.items)); 2*len(t.items) > len(t.slots) {
			t.resize(4 * len(t.slots))
		}
	}
}
