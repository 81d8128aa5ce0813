package state

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/weir-stream/weir/internal/cpu"
)

// A runBuffer gathers one step's changes in a commit, and sorts them into a run.
type runBuffer struct {
	runs *runSet
	// data has each change as the length of its key and that of its value plus one, in 4 bytes each, and then the two.
	data []byte
	// The two tables are sorted apart, so that each one's keys share a head.
	timers, cells, spare []sortKey
	// growth is how many more keys have a value afterwards.
	growth int64
}

var runBuffers = sync.Pool{New: func() any { return new(runBuffer) }}

func (b *runBuffer) release() {
	*b = runBuffer{data: b.data[:0], timers: b.timers[:0], cells: b.cells[:0], spare: b.spare}
	runBuffers.Put(b)
}

func (b *runBuffer) add(key, value []byte) {
	list := &b.cells
	if key[0] == timerTable {
		list = &b.timers
	}
	*list = append(doubled(*list, 1), sortKey{start: len(b.data)})
	size := uint64(0)
	if value != nil {
		size = uint64(len(value)) + 1
	}
	b.data = binary.LittleEndian.AppendUint64(doubled(b.data, 8+len(key)+len(value)), uint64(len(key))|size<<32)
	b.data = append(append(b.data, key...), value...)
}

// doubled makes room for more. Left to append, a long list would be copied many times over.
func doubled[T any](list []T, more int) []T {
	if more <= cap(list)-len(list) {
		return list
	}
	return slices.Grow(list, max(more, len(list)))
}

func (b *runBuffer) key(start int) []byte {
	return b.data[start+8:][:binary.LittleEndian.Uint32(b.data[start:])]
}

func (b *runBuffer) value(start int) []byte {
	lengths := binary.LittleEndian.Uint64(b.data[start:])
	if lengths>>32 == 0 {
		return nil
	}
	return b.data[start+8+int(uint32(lengths)):][:lengths>>32-1]
}

// writeTo gives a writer the last change to each key, in order.
func (b *runBuffer) writeTo(w *runWriter) error {
	for _, list := range [][]sortKey{b.timers, b.cells} {
		b.spare = slices.Grow(b.spare[:0], len(list))
		b.sort(list, 0)
		for i, change := range list {
			if i+4*stride < len(list) {
				coming := cpu.Address(b.data, list[i+4*stride].start)
				cpu.Prefetch(coming, coming+64, coming)
			}
			key := b.key(change.start)
			if i+1 == len(list) || list[i+1].word != change.word || !bytes.Equal(key, b.key(list[i+1].start)) {
				w.add(key, b.value(change.start))
			}
		}
	}
	return nil
}

// sort orders changes whose keys agree in their first depth bytes, and keeps those to one key in their order.
func (b *runBuffer) sort(list []sortKey, depth int) {
	const few = 48
	if len(list) < 2 {
		return
	}
	first := b.key(list[0].start)[depth:]
	shared, shortest := len(first), len(first)
	for _, change := range list[1:] {
		rest := b.key(change.start)[depth:]
		shared, shortest = sharedHead(first[:shared], rest), min(shortest, len(rest))
	}
	depth += shared
	if shortest < shared+8 {
		// Every key ends in a longer subkey, so only cells under one key come to this.
		b.sortByComparing(list)
		return
	}
	for i := range list {
		list[i].word = binary.BigEndian.Uint64(b.key(list[i].start)[depth:])
	}
	if len(list) <= few {
		insertionSort(list)
	} else {
		radixSort(list, b.spare[:len(list)])
	}
	for len(list) > 1 {
		tied := 1
		for tied < len(list) && list[tied].word == list[0].word {
			tied++
		}
		b.sort(list[:tied], depth+8)
		list = list[tied:]
	}
}

func (b *runBuffer) sortByComparing(list []sortKey) {
	slices.SortFunc(list, func(x, y sortKey) int {
		return cmp.Or(bytes.Compare(b.key(x.start), b.key(y.start)), cmp.Compare(x.start, y.start))
	})
}

func insertionSort(list []sortKey) {
	for i, moved := range list {
		for ; i > 0 && list[i-1].word > moved.word; i-- {
			list[i] = list[i-1]
		}
		list[i] = moved
	}
}
