package state

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"unsafe"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/cpu"
	"github.com/weir-stream/weir/internal/record"
)

// An Entry is a cell or a list's page in memory. It stays where it is until it is freed.
type Entry struct {
	// What a lookup reads comes first.
	component.Cell
	id     int64
	inline [inlineKey]byte
	page   uint32
	kind   uint8
	size   uint8 // of an inline key, or longKey
	flags  flags

	long       *byte
	longSize   uint32
	hash       uint32
	number     uint32
	queuedAt   int32 // position in the timer queue, from 1, or isReady
	storedDue  record.Time
	storedRank uint64
}

const (
	inlineKey = 24
	longKey   = 255
)

type flags uint8

const (
	used       flags = 1 << iota
	live             // has a value
	dirty            // differs from what was last flushed
	stored           // was flushed with a value
	vacated          // is listed for the next sweep
	tombstoned       // was flushed as deleted, by a commit that may not be complete
	packed           // is stored in a run
	hot              // has been used again since it was loaded
)

// Key returns the entry's encoded key, which is valid until the entry is freed.
func (e *Entry) Key() []byte {
	if e.size == longKey {
		return unsafe.Slice(e.long, e.longSize)
	}
	return e.inline[:e.size]
}

// Sub returns the entry's Sub.
func (e *Entry) Sub() component.Sub { return component.Sub{Kind: e.kind, ID: e.id} }

func (e *Entry) subkey() subkey { return subkey{e.id, e.page, e.kind} }

func (e *Entry) isAt(key []byte, sk subkey) bool {
	if e.subkey() != sk {
		return false
	}
	// Three words cover most keys, with no call.
	if last := len(key) - 8; last >= 0 && len(key) <= inlineKey {
		differs := func(at int) uint64 { return wordAt(&key[0], at) ^ wordAt(&e.inline[0], at) }
		return int(e.size) == len(key) && differs(0)|differs(last/2)|differs(last) == 0
	}
	return string(e.Key()) == string(key)
}

func wordAt(start *byte, at int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(start), at))[:])
}

// valueAddress is where the value lies or, if there is none, the entry: it is only for fetching ahead.
func (e *Entry) valueAddress() uintptr {
	if e.Value == nil {
		return uintptr(unsafe.Pointer(e))
	}
	return (*[2]uintptr)(unsafe.Pointer(&e.Value))[1]
}

// prefetch starts on an entry that is about to be changed.
func (e *Entry) prefetch() {
	address := uintptr(unsafe.Pointer(e))
	cpu.Prefetch(address, address, address)
}

func (e *Entry) compare(other *Entry) int {
	if order := bytes.Compare(e.Key(), other.Key()); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(e.kind, other.kind), cmp.Compare(e.id, other.id), cmp.Compare(e.page, other.page))
}

// A table finds entries by open addressing. A slot is an entry's hash and its
// number plus one, so that growing never reads an entry.
type table struct {
	slots []uint64
	pages []*[entriesPerPage]Entry
	free  []uint32
	count int
}

const entriesPerPage = 256

func entryHash(keyHash uint64, sk subkey) uint32 {
	const golden = 0x9e3779b97f4a7c15
	return uint32(keyHash ^ (uint64(sk.id)^uint64(sk.id)>>29+uint64(sk.page)<<8+uint64(sk.kind))*golden>>32)
}

func (t *table) entry(slot uint64) *Entry {
	number := uint32(slot) - 1
	// Indexing the page would read it, to see that it is there.
	page := unsafe.Pointer(t.pages[number/entriesPerPage])
	return (*Entry)(unsafe.Add(page, uintptr(number%entriesPerPage)*unsafe.Sizeof(Entry{})))
}

func (t *table) find(key []byte, hash uint32, sk subkey) *Entry {
	if len(t.slots) == 0 {
		return nil
	}
	mask := uint32(len(t.slots) - 1)
	for i := hash & mask; t.slots[i] != 0; i = (i + 1) & mask {
		if slot := t.slots[i]; uint32(slot>>32) == hash {
			if e := t.entry(slot); e.isAt(key, sk) {
				return e
			}
		}
	}
	return nil
}

// insert adds an empty entry, which must not exist.
func (t *table) insert(key []byte, hash uint32, sk subkey) *Entry {
	// A sparse index saves mispredicted branches, and while it is small costs little.
	const small = 1 << 15
	if t.count >= len(t.slots)/2 || t.count >= len(t.slots)/8 && len(t.slots) < small {
		old := t.slots
		t.slots = cpu.MakeLarge[uint64](max(2*len(old), 64))
		clear(t.slots) // a new page that is read first faults twice
		for _, slot := range old {
			if slot != 0 {
				t.put(slot)
			}
		}
	}
	number := uint32(t.count)
	if last := len(t.free) - 1; last >= 0 {
		number, t.free = t.free[last], t.free[:last]
		if last > stride {
			t.entry(uint64(t.free[last-stride]) + 1).prefetch()
		}
	} else if t.count == len(t.pages)*entriesPerPage {
		t.pages = append(t.pages, new([entriesPerPage]Entry))
	}
	t.count++
	slot := uint64(hash)<<32 | uint64(number+1)
	t.put(slot)

	e := t.entry(slot)
	e.id, e.page, e.kind, e.hash, e.number, e.flags = sk.id, sk.page, sk.kind, hash, number, used
	e.Due, e.storedDue = component.NoTimer, component.NoTimer
	if len(key) <= inlineKey {
		e.size = uint8(copy(e.inline[:], key))
	} else {
		e.size, e.long, e.longSize = longKey, &bytes.Clone(key)[0], uint32(len(key))
	}
	return e
}

func (t *table) put(slot uint64) {
	mask := uint32(len(t.slots) - 1)
	i := uint32(slot>>32) & mask
	for t.slots[i] != 0 {
		i = (i + 1) & mask
	}
	t.slots[i] = slot
}

// remove frees an entry, moving later slots back so that no gap breaks a probe.
func (t *table) remove(e *Entry) {
	mask := uint32(len(t.slots) - 1)
	gap := e.hash & mask
	for uint32(t.slots[gap]) != e.number+1 {
		gap = (gap + 1) & mask
	}
	for i := (gap + 1) & mask; t.slots[i] != 0; i = (i + 1) & mask {
		if home := uint32(t.slots[i]>>32) & mask; (i-home)&mask >= (i-gap)&mask {
			t.slots[gap], gap = t.slots[i], i
		}
	}
	t.slots[gap] = 0
	t.free = append(t.free, e.number)
	t.count--
	*e = Entry{}
}

// prefetchRemoval starts on what removing the first few of some entries will need.
func (t *table) prefetchRemoval(coming []*Entry) {
	if len(coming) > 4*stride {
		slot := cpu.Address(t.slots, int(coming[2*stride].hash)&(len(t.slots)-1))
		cpu.Prefetch(slot, slot, uintptr(unsafe.Pointer(coming[4*stride])))
	}
}

// likely returns the first entry with a hash, without reading it.
func (t *table) likely(hash uint32) *Entry {
	mask := uint32(len(t.slots) - 1)
	for i := hash & mask; uint(i) < uint(len(t.slots)) && t.slots[i] != 0; i = (i + 1) & mask {
		if uint32(t.slots[i]>>32) == hash {
			return t.entry(t.slots[i])
		}
	}
	return nil
}
