package measure

import "slices"

// A run sums up each pane's readings in a batch, where they are whole numbers of one unit.
// Each list begins with an item for NoPane, which saves testing for it.
type run struct {
	counts, sums, squares []int64
	ranges                []unitRange
}

type unitRange struct{ least, greatest int64 }

// blank returns so many of an item, in the memory of a list.
func blank[T any](list []T, size int, item T) []T {
	list = slices.Grow(list[:0], size)[:size]
	for i := range list {
		list[i] = item
	}
	return list
}

func countEach(counts []int64, panes []int32) []int64 {
	for _, pane := range panes {
		counts[uint32(pane+1)]++
	}
	return counts
}

func sumEach(sums []int64, panes []int32, units []int64) []int64 {
	for row, n := range units[:len(panes)] {
		sums[uint32(panes[row]+1)] += n
	}
	return sums
}

func sumSquares(sums []int64, panes []int32, units []int64) []int64 {
	for row, n := range units[:len(panes)] {
		sums[uint32(panes[row]+1)] += n * n
	}
	return sums
}

func widenEach(ranges []unitRange, panes []int32, units []int64) {
	for row, n := range units[:len(panes)] {
		r := &ranges[uint32(panes[row]+1)]
		r.least, r.greatest = min(r.least, n), max(r.greatest, n)
	}
}
