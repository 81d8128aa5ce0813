package lookup

import (
	"encoding/binary"
	"math/bits"
	"sort"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/record"
)

// A table is never changed once it is loaded. It is flat, so that a match in a
// large one costs two cache misses and the garbage collector has nothing to follow.
type table struct {
	// A slot holds the top of a key's hash, and one more than the offset of its entry.
	slots []uint64
	// shift takes a slot to its home position.
	shift uint
	keys  int
	// entries has each key, with its length, then its number and the values of its first row.
	// The values of its other rows stand alone.
	entries []byte
	// histories holds each key's rows, earliest first, if the table has times.
	histories [][]row
	// lengths are those of the keys' last parts, longest first.
	lengths []int
}

type row struct {
	from, until record.Time
	line        int64
	// key is its key's number, and values an offset in entries.
	key, values int
}

const (
	offsetBits = 36
	offsetMask = 1<<offsetBits - 1
	numberSize = 4
	spanSize   = 8
)

func (t *table) home(hash uint64) uint64 { return hash &^ offsetMask >> t.shift }

// keyAt returns the key of a slot's entry, and the offset of what follows it.
func (t *table) keyAt(slot uint64) (key []byte, end int) {
	start := int(slot&offsetMask) - 1
	length, n := uint64(t.entries[start]), 1
	if length >= 0x80 {
		length, n = binary.Uvarint(t.entries[start:])
	}
	end = start + n + int(length)
	return t.entries[start+n : end], end
}

// find returns the offset of a key's number or, if there is none, the empty slot where the key belongs.
func (t *table) find(key []byte, hash uint64) (at int, found bool) {
	mask := uint64(len(t.slots) - 1)
	for i := t.home(hash); ; i = (i + 1) & mask {
		if slot := t.slots[i]; slot == 0 {
			return int(i), false
		} else if (slot^hash)>>offsetBits == 0 {
			if known, end := t.keyAt(slot); string(known) == string(key) {
				return end, true
			}
		}
	}
}

func (t *table) numberAt(at int) int { return int(binary.LittleEndian.Uint32(t.entries[at:])) }

// add returns a key's number, and begins an entry if the key is new.
func (t *table) add(key []byte) (number int) {
	if 2*t.keys >= len(t.slots) {
		t.grow()
	}
	hash := xxh3.Hash(key)
	at, found := t.find(key, hash)
	if found {
		return t.numberAt(at)
	}
	t.slots[at] = hash&^offsetMask | uint64(len(t.entries)+1)
	t.entries = binary.LittleEndian.AppendUint32(record.AppendBytes(t.entries, key), uint32(t.keys))
	t.keys++
	return t.keys - 1
}

func (t *table) grow() {
	old, size := t.slots, bits.Len(uint(t.keys))+1
	t.slots, t.shift = make([]uint64, 1<<size), uint(64-size)
	for _, slot := range old {
		if slot == 0 {
			continue
		}
		i := t.home(slot)
		for t.slots[i] != 0 {
			i = (i + 1) & (1<<size - 1)
		}
		t.slots[i] = slot
	}
}

// addValues appends a row's values, as a span for each and then their JSON, and returns their offset.
func (t *table) addValues(values []record.Value) (at int) {
	const typicalRow = 256
	at, t.entries = len(t.entries), withRoom(t.entries, typicalRow)
	t.entries = append(t.entries, make([]byte, spanSize*len(values))...)
	for i, v := range values {
		start := len(t.entries) - at
		t.entries = v.AppendJSON(t.entries)
		binary.LittleEndian.PutUint64(t.entries[at+spanSize*i:], uint64(record.SpanOf(t.entries[at:], start)))
	}
	return at
}

// withRoom doubles a list that lacks room for n more. Left to append, a large one is copied far more often.
func withRoom[T any](list []T, n int) []T {
	if cap(list)-len(list) >= n {
		return list
	}
	return append(make([]T, 0, 2*len(list)+n), list...)
}

// value returns one of the values at an offset.
func (t *table) value(at, i int) record.Value {
	return record.Span(binary.LittleEndian.Uint64(t.entries[at+spanSize*i:])).In(t.entries[at:])
}

// inForce returns the offset of the values that a key has at a time.
func (t *table) inForce(key []byte, now record.Time) (values int, found bool) {
	at, found := t.find(key, xxh3.Hash(key))
	if !found || t.histories == nil {
		return at + numberSize, found
	}
	rows := t.histories[t.numberAt(at)]
	// A row that has ended gives way to an earlier one that has not.
	for i := sort.Search(len(rows), func(i int) bool { return rows[i].from > now }) - 1; i >= 0; i-- {
		if now < rows[i].until {
			return rows[i].values, true
		}
	}
	return 0, false
}

// isLarge reports whether the table outgrows a processor's own cache.
func (t *table) isLarge() bool { return len(t.entries) > 256<<10 }

// warm reads the slots and entries of some hashes, which it overwrites. No read
// waits for the one before, so their cache misses overlap.
func (t *table) warm(hashes []uint64) {
	const typicalEntry = 48
	mask, last := uint64(len(t.slots)-1), uint64(len(t.entries)-1)
	for i, hash := range hashes {
		first, second := t.slots[t.home(hash)], t.slots[(t.home(hash)+1)&mask]
		if (first^hash)>>offsetBits != 0 {
			first = second
		}
		hashes[i] = first & offsetMask
	}
	for i, at := range hashes {
		hashes[i] = uint64(t.entries[min(at, last)] + t.entries[min(at+typicalEntry, last)])
	}
}
