package cpu

import (
	"slices"
	"testing"
)

func TestLargeListsAreEmptyAndSeparate(t *testing.T) {
	var lists [][]uint64
	for i, n := range []int{0, 1, 1 << 18, 1<<18 + 1, 3 << 18, 1 << 20, 1<<20 + 12345} {
		list := MakeLarge[uint64](n)
		if len(list) != n || cap(list) != n || slices.ContainsFunc(list, func(v uint64) bool { return v != 0 }) {
			t.Fatalf("a list of %d has length %d and capacity %d, or is not zero", n, len(list), cap(list))
		}
		for j := range list {
			list[j] = uint64(i)
		}
		lists = append(lists, list)
	}
	for i, list := range lists {
		if slices.ContainsFunc(list, func(v uint64) bool { return v != uint64(i) }) {
			t.Errorf("list %d was changed by making another", i)
		}
	}
}
