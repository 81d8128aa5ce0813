package storage

import (
	"cmp"
	"sync"
)

// EachAtOnce overlaps calls that wait for a disk or a server, which can then serve them together. It returns one of their errors.
func EachAtOnce[T any](items []T, f func(T) error) error {
	const atOnce = 16
	if len(items) == 1 {
		return f(items[0])
	}
	var group sync.WaitGroup
	errs := make([]error, atOnce)
	for lane := range min(atOnce, len(items)) {
		group.Go(func() {
			for i := lane; i < len(items) && errs[lane] == nil; i += atOnce {
				errs[lane] = f(items[i])
			}
		})
	}
	group.Wait()
	return cmp.Or(errs...)
}
