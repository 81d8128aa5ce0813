package parquet

import (
	"encoding/binary"
	"math/bits"

	"github.com/zeebo/xxh3"
)

// A dictionary numbers the distinct texts of a column. Most are short, and are told apart by two words alone.
type dictionary struct {
	// entries has each text after its length, as a page does.
	entries []byte
	members []member
	// slots has each member's code, plus one.
	slots []int32
}

type member struct {
	fingerprint
	// start is where its text is in the entries.
	start int32
}

// A fingerprint has all of a text of up to exactSize bytes, and the hash of a longer one.
type fingerprint struct {
	first, last uint64
	size        int
}

const exactSize = 16

func fingerprintOf(text []byte) fingerprint {
	switch size := len(text); {
	case size > exactSize:
		return fingerprint{xxh3.Hash(text), 0, size}
	case size >= 8:
		return fingerprint{binary.LittleEndian.Uint64(text), binary.LittleEndian.Uint64(text[size-8:]), size}
	case size >= 4:
		return fingerprint{uint64(binary.LittleEndian.Uint32(text)), uint64(binary.LittleEndian.Uint32(text[size-4:])), size}
	case size > 0:
		return fingerprint{uint64(text[0]) | uint64(text[size/2])<<8, uint64(text[size-1]), size}
	}
	return fingerprint{}
}

func (f fingerprint) hash() uint {
	const golden = 0x9e3779b97f4a7c15
	high, low := bits.Mul64(f.first^golden, f.last^(golden>>1))
	return uint((high ^ low) * golden >> 32)
}

func (d *dictionary) reset() {
	d.entries, d.members = d.entries[:0], d.members[:0]
	clear(d.slots)
}

func (d *dictionary) codeOf(text []byte) (code int32, isNew bool) {
	const slotsEach = 4
	if slotsEach*len(d.members) >= len(d.slots) {
		d.grow()
	}
	f, mask := fingerprintOf(text), uint(len(d.slots)-1)
	at := f.hash() & mask
	for ; d.slots[at] != 0; at = (at + 1) & mask {
		code := d.slots[at] - 1
		m := &d.members[code]
		if m.fingerprint == f && (f.size <= exactSize || string(d.entries[m.start:][:f.size]) == string(text)) {
			return code, false
		}
	}
	d.entries = appendSized(d.entries, text)
	d.members = append(d.members, member{f, int32(len(d.entries) - len(text))})
	d.slots[at] = int32(len(d.members))
	return d.slots[at] - 1, true
}

func (d *dictionary) grow() {
	d.slots = make([]int32, max(2*len(d.slots), 64))
	mask := uint(len(d.slots) - 1)
	for code, m := range d.members {
		at := m.hash() & mask
		for d.slots[at] != 0 {
			at = (at + 1) & mask
		}
		d.slots[at] = int32(code + 1)
	}
}
