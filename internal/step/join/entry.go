package join

import (
	"github.com/weir-stream/weir/internal/cpu"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/step/held"
)

// An entry is a record in a shortcut. It fills one cache line, and keeps its memory for the next record.
type entry struct {
	time   record.Time
	origin *record.Origin
	// bytes has the key, and then the body of a held.Record.
	bytes []byte
	hash  uint64
	// link is as the standing says.
	link     *entry
	keySize  uint32
	port     uint8
	standing standing
}

func (e *entry) key() []byte  { return e.bytes[:e.keySize] }
func (e *entry) body() []byte { return e.bytes[e.keySize:] }

func (e *entry) held() *held.Record {
	return &held.Record{Time: e.time, Origin: e.origin, Body: e.body()}
}

// groupSize is how many entries have their memory fetched together. Each read on the way
// to a record depends on the one before, and misses the cache.
const groupSize = 128

// firstGroup returns up to a group of some entries.
func firstGroup(entries []*entry) []*entry { return entries[:min(len(entries), groupSize)] }

// prefetchBytes starts on the bytes of up to a group of entries. The processor finds the middle of long ones itself.
func prefetchBytes(entries []*entry) {
	var lines [groupSize * 3]uintptr
	for i, e := range entries {
		last := len(e.bytes) - 1
		lines[3*i], lines[3*i+1], lines[3*i+2] = cpu.Address(e.bytes, 0), cpu.Address(e.bytes, last/2), cpu.Address(e.bytes, last)
	}
	cpu.PrefetchEach(lines[:3*len(entries)])
}

// A fifo gives items back in the order in which they were added.
type fifo[T any] struct {
	items []T
	start int
}

// all is valid until the next tidy.
func (f *fifo[T]) all() []T { return f.items[f.start:] }

func (f *fifo[T]) push(item T)    { f.items = append(f.items, item) }
func (f *fifo[T]) drop(count int) { f.start += count }

// tidy makes room of what has been dropped, once that is most of it.
func (f *fifo[T]) tidy() {
	if f.start > len(f.items)/4*3 {
		f.items, f.start = append(f.items[:0], f.all()...), 0
	}
}
