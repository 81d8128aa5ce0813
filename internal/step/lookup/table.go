package lookup

import (
	"encoding/binary"
	"math/bits"
	"sort"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/cpu"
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
	// text is its rows as JSON Lines, if a journal keeps them.
	text []byte
}

// Rows implements component.TableVersion.
func (t *table) Rows() []byte { return t.text }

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
)

func (t *table) home(hash uint64) uint64 { return hash &^ offsetMask >> t.shift }

// bytesAt returns a key or a row's values, and the offset of what follows.
func (t *table) bytesAt(start int) (_ []byte, end int) {
	length, n := uint64(t.entries[start]), 1
	if length >= 0x80 {
		length, n = binary.Uvarint(t.entries[start:])
	}
	end = start + n + int(length)
	return t.entries[start+n : end], end
}

// find returns the offset of a key's number or, if there is none, the empty slot where the key belongs.
func (t *table) find(key []byte, hash uint64) (at int, found bool) {
	for i := t.home(hash); ; i++ {
		if i = t.likely(i, hash); t.slots[i] == 0 {
			return int(i), false
		}
		if known, end := t.bytesAt(int(t.slots[i]&offsetMask) - 1); string(known) == string(key) {
			return end, true
		}
	}
}

// likely returns the first slot from i on that has a hash, or is empty.
func (t *table) likely(i, hash uint64) uint64 {
	mask := uint64(len(t.slots) - 1)
	for i &= mask; t.slots[i] != 0 && (t.slots[i]^hash)>>offsetBits != 0; {
		i = (i + 1) & mask
	}
	return i
}

func (t *table) numberAt(at int) int { return int(binary.LittleEndian.Uint32(t.entries[at:])) }

// add returns a key's number and the offset of its first values, and begins an entry if the key is new.
func (t *table) add(key []byte) (number, values int, isNew bool) {
	if 2*t.keys >= len(t.slots) {
		t.grow()
	}
	hash := xxh3.Hash(key)
	at, found := t.find(key, hash)
	if found {
		return t.numberAt(at), at + numberSize, false
	}
	t.slots[at] = hash&^offsetMask | uint64(len(t.entries)+1)
	t.entries = binary.LittleEndian.AppendUint32(record.AppendBytes(t.entries, key), uint32(t.keys))
	t.keys++
	return t.keys - 1, len(t.entries), true
}

func (t *table) grow() {
	old, size := t.slots, bits.Len(uint(t.keys))+1
	t.slots, t.shift = cpu.MakeLarge[uint64](1<<size), uint(64-size)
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

// addValues appends a row's values, and returns their offset.
func (t *table) addValues(values record.Packed) (at int) {
	const typicalKey = 64
	// Left to append, a large table would be copied far more often.
	if at = len(t.entries); cap(t.entries)-at < len(values)+typicalKey {
		t.entries = append(cpu.MakeLarge[byte](1 << bits.Len(uint(at+len(values)+typicalKey)))[:0], t.entries...)
	}
	t.entries = record.AppendBytes(t.entries, values)
	return at
}

func (t *table) values(at int) record.Packed {
	values, _ := t.bytesAt(at)
	return values
}

// inForce returns the offset of the values that a key has at a time.
func (t *table) inForce(key []byte, hash uint64, now record.Time) (values int, found bool) {
	at, found := t.find(key, hash)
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

// A probe is a key that is about to be looked up.
type probe struct {
	key   []byte
	hash  uint64
	whole bool
}

// prefetch starts on the entry of a key that comes soon after the first, and on the slot of a later one.
func (t *table) prefetch(coming []probe) {
	const stride, typicalEntry, typicalProbes = 6, 36, 3
	if len(coming) <= 2*stride {
		return
	}
	hash, later := coming[stride].hash, int(t.home(coming[2*stride].hash))
	entry := cpu.Address(t.entries, int(t.slots[t.likely(t.home(hash), hash)]&offsetMask))
	cpu.PrefetchEach([]uintptr{entry - 1, entry + typicalEntry, cpu.Address(t.slots, later), cpu.Address(t.slots, later+typicalProbes)})
}
