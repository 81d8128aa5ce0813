package journal

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"
)

const (
	placeBits   = 12
	mostEntries = 1 << placeBits / 2
)

// A dictionary numbers a column's distinct values.
type dictionary struct {
	entries []span
	keys    []entryKey
	// places has, by hash, one more than each entry's number.
	places [1 << placeBits]uint16
}

// An entryKey is a short value with line feeds after it, or the hash of a longer one with a line feed before it.
type entryKey struct{ first, second uint64 }

const shortValue = 16

// within has, for each size of a short value, the bits of a key that it fills.
var within = func() (masks [shortValue + 1]entryKey) {
	for size := range masks {
		masks[size] = entryKey{1<<(8*size) - 1, 1<<(8*max(size-8, 0)) - 1}
	}
	return masks
}()

// number writes the numbers of a group's values to two lanes, and reports whether there was room for all.
func (d *dictionary) number(text []byte, values []span, low, high *lane) (fits bool) {
	const filler, golden = '\n' * everyByte, 0x9e3779b97f4a7c15
	for i, v := range values {
		var key entryKey
		if v.size <= shortValue {
			both, mask := text[v.start:v.start+shortValue], &within[v.size]
			key.first = (binary.LittleEndian.Uint64(both)^filler)&mask.first ^ filler
			key.second = (binary.LittleEndian.Uint64(both[8:])^filler)&mask.second ^ filler
		} else {
			key = entryKey{'\n', xxh3.Hash(v.in(text))}
		}
		var n int
		for place := (bits.RotateLeft64(key.first*golden, 32) ^ key.second) * golden >> (64 - placeBits); ; place++ {
			found := &d.places[place%uint64(len(d.places))]
			if n = int(*found) - 1; n < 0 {
				if n = len(d.entries); n == mostEntries {
					return false
				}
				d.entries, d.keys, *found = append(d.entries, v), append(d.keys, key), uint16(n+1)
				break
			}
			if d.keys[n] == key && (v.size <= shortValue || bytes.Equal(v.in(text), d.entries[n].in(text))) {
				break
			}
		}
		*low.at(i), *high.at(i) = byte(n), byte(n>>8)
	}
	return true
}

func (w *columnCoder) writeDictionary(values []span) (fits bool) {
	d, numbers := &w.dictionary, w.lanes[:2]
	*d = dictionary{entries: d.entries[:0], keys: d.keys[:0]}
	for some := range slices.Chunk(values, groupSize) {
		clear(numbers)
		if !d.number(w.lines, some, &numbers[0], &numbers[1]) {
			return false
		}
		w.planes = appendLanes(w.planes, numbers, len(some))
	}
	w.writeText(d.entries)
	return true
}

func (c *storedColumn) readNumbered(spare *lanes) (ok bool) {
	if len(c.entries) == 0 {
		count := min(bytes.Count(c.text, []byte{'\n'}), mostEntries)
		c.entries = slices.Grow(c.entries, count)[:count]
		c.readText(c.entries)
	}
	if c.planes, ok = readLanes(c.planes, spare[:2], len(c.values)); !ok {
		return false
	}
	values, entries := c.values, c.entries
	for i := range values {
		n := int(*spare[0].at(i)) | int(*spare[1].at(i))<<8
		if n >= len(entries) {
			return false
		}
		values[i] = entries[n]
	}
	return true
}
