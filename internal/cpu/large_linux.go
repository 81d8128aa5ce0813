package cpu

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// MakeLarge is make, but asks for huge pages under a long list. Reads all over one
// otherwise miss the TLB as often as the cache, and filling it takes a fault for every 4 KiB.
func MakeLarge[T byte | uint64](n int) []T {
	const hugePage = 2 << 20
	itemSize := int(unsafe.Sizeof(T(0)))
	size, spare := n*itemSize, 0
	if size < hugePage {
		return make([]T, n)
	} else if size < 4*hugePage {
		spare = hugePage // with which to begin at a huge page, since it has few
	}
	list := make([]T, n+spare/itemSize)
	skip := int(-Address(list, 0) % hugePage)
	pages := unsafe.Slice((*byte)(unsafe.Pointer(&list[skip/itemSize])), (size+spare-skip)/hugePage*hugePage)
	// Both are only advice. If make had to clear the list it now has small pages, which hold nothing but zeros.
	if unix.Madvise(pages, unix.MADV_HUGEPAGE) == nil {
		_ = unix.Madvise(pages, unix.MADV_DONTNEED)
	}
	return list[min(skip, spare)/itemSize:][:n:n]
}
