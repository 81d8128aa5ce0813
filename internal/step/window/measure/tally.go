package measure

import (
	"bytes"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/record"
)

// A tally counts values, or one share of them. It is emptied at no cost for its past size.
type tally struct {
	items []occurrence
	// slots is an open-addressed table of positions in items, counted from 1.
	slots []uint32
	// copies says that identities go to text, so that a value does not keep its whole chunk in memory.
	copies   bool
	text     []byte
	textSize int64

	share, shares uint64
}

func (t *tally) reset(share, shares uint64, copies bool) {
	t.copies = copies
	t.items, t.text, t.textSize, t.share, t.shares = t.items[:0], t.text[:0], 0, share, shares
	t.resize(256)
}

// size is about the memory that the tally, and a row made from it, take.
func (t *tally) size() int64 { return int64(len(t.items))*bytesPerOccurrence + 2*t.textSize }

func (t *tally) resize(size int) {
	t.slots = slices.Grow(t.slots[:0], size)[:size]
	clear(t.slots)
	for i := range t.items {
		identity := t.items[i].identity
		*t.find(identity, xxh3.Hash(identity)) = uint32(i + 1)
	}
}

func (t *tally) find(identity []byte, hash uint64) *uint32 {
	for i := hash; ; i++ {
		if slot := &t.slots[i&uint64(len(t.slots)-1)]; *slot == 0 || bytes.Equal(t.items[*slot-1].identity, identity) {
			return slot
		}
	}
}

func (t *tally) addStored(chunk []byte) {
	for r := record.NewReader(chunk); r.More(); {
		o := readOccurrence(r)
		hash := xxh3.Hash(o.identity)
		if hash>>32*t.shares>>32 != t.share {
			continue
		}
		slot := t.find(o.identity, hash)
		if *slot != 0 {
			t.items[*slot-1].count += o.count
			continue
		}
		if t.copies {
			o.identity = t.keep(o.identity)
		}
		t.items = append(t.items, o)
		*slot = uint32(len(t.items))
		if 2*len(t.items) > len(t.slots) {
			t.resize(4 * len(t.slots))
		}
	}
}

func (t *tally) keep(identity []byte) []byte {
	const blockSize = 32 << 10
	if len(identity) > cap(t.text)-len(t.text) {
		t.text = make([]byte, 0, max(len(identity), blockSize))
	}
	t.text, t.textSize = append(t.text, identity...), t.textSize+int64(len(identity))
	return t.text[len(t.text)-len(identity):]
}

// countFrequencies adds, for each number of occurrences, how many values have it.
func (t *tally) countFrequencies(into *buckets) {
	var once int64 // most do
	for i := range t.items {
		if count := t.items[i].count; count == 1 {
			once++
		} else {
			into.addTo(count, 1)
		}
	}
	if once > 0 {
		into.addTo(1, once)
	}
}
