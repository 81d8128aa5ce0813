package state

import (
	"math/bits"
	"slices"
	"sync"
)

// sortByAddress orders timers that are due together. It is a radix sort on the bits in which their prefixes differ.
func sortByAddress(list []queued) {
	s := spareSorters.Get().(*timerSorter)
	defer spareSorters.Put(s)
	s.sort(list)
}

type timerSorter struct {
	keys, spare []sortKey
	unsorted    []queued
}

var spareSorters = sync.Pool{New: func() any { return new(timerSorter) }}

func (s *timerSorter) sort(list []queued) {
	const few = 256
	if len(list) <= few || !s.findKeys(list) {
		sortByComparing(list)
		return
	}
	keys := s.keys
	s.spare = slices.Grow(s.spare[:0], len(keys))[:len(keys)]
	radixSort(keys, s.spare)
	s.unsorted = append(s.unsorted[:0], list...)
	for i, key := range keys {
		list[i] = s.unsorted[key.start]
	}
	clear(s.unsorted)
	for start, end := 0, 1; start < len(list); start, end = end, end+1 {
		for end < len(list) && keys[end].word == keys[start].word {
			end++
		}
		if end-start > 1 {
			sortByAddress(list[start:end])
		}
	}
}

func sortByComparing(list []queued) {
	slices.SortFunc(list, func(a, b queued) int {
		if a.before(&b) {
			return -1
		}
		return 1
	})
}

// findKeys takes each timer's index, with the first bits in which the prefixes may differ. It reports false if there are none.
func (s *timerSorter) findKeys(list []queued) bool {
	var differing [2]uint64
	for i := range list {
		differing[0] |= list[i].prefix.high ^ list[0].prefix.high
		differing[1] |= list[i].prefix.low ^ list[0].prefix.low
	}
	if differing[0]|differing[1] == 0 {
		return false
	}
	keys := slices.Grow(s.keys[:0], len(list))[:len(list)]
	s.keys = keys
	const cached = 256
	for start := 0; start < len(list); start += cached {
		end := min(start+cached, len(list))
		for i := start; i < end; i++ {
			keys[i] = sortKey{start: i}
		}
		appendDiffering(keys[start:end], list[start:end], differing)
	}
	return true
}

func appendDiffering(keys []sortKey, list []queued, differing [2]uint64) {
	// Four passes mostly leave few ties.
	room := 4 * longestDigit
	for position := 0; position < 16 && room > 0; position++ {
		half, shift := position/8, 56-8*(position%8)
		width := bits.Len8(uint8(differing[half] >> shift))
		taken := min(width, room)
		if taken > 0 {
			appendBits(keys, list, half, uint(shift+width-taken), uint(taken))
			room -= taken
		}
	}
}

func appendBits(keys []sortKey, list []queued, half int, shift, width uint) {
	unit := uint64(1) << width
	for i := range list[:len(keys)] {
		word := list[i].prefix.high
		if half == 1 {
			word = list[i].prefix.low
		}
		keys[i].word = keys[i].word*unit | word>>(shift&63)&(unit-1)
	}
}
