package state

import (
	"math/bits"
	"slices"
)

// sortByAddress orders timers that are due together. It is a radix sort on the bits in which their prefixes differ.
func sortByAddress(list []queued) {
	const few = 256
	var keys []sortKey
	if len(list) > few {
		keys = sortKeysOf(list)
	}
	if keys == nil {
		sortByComparing(list)
		return
	}
	radixSort(keys, make([]sortKey, len(keys)))
	unsorted := slices.Clone(list)
	for i, key := range keys {
		list[i] = unsorted[key.start]
	}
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

// sortKeysOf returns each timer's index, with the first bits in which the prefixes may differ. It returns nil if there are none.
func sortKeysOf(list []queued) []sortKey {
	var differing [2]uint64
	for i := range list {
		differing[0] |= list[i].prefix[0] ^ list[0].prefix[0]
		differing[1] |= list[i].prefix[1] ^ list[0].prefix[1]
	}
	if differing[0]|differing[1] == 0 {
		return nil
	}
	keys := make([]sortKey, len(list))
	for i := range keys {
		keys[i].start = i
	}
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
	return keys
}

func appendBits(keys []sortKey, list []queued, half int, shift, width uint) {
	unit := uint64(1) << width
	for i := range list[:len(keys)] {
		keys[i].word = keys[i].word*unit | list[i].prefix[half&1]>>(shift&63)&(unit-1)
	}
}
