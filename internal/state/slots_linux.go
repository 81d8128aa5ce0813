package state

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// makeSlots asks for huge pages under a large index, whose probes otherwise
// miss the TLB as often as the cache.
func makeSlots(n int) []uint64 {
	const hugePage = 2 << 20
	slots := make([]uint64, n)
	if size := 8 * n; size >= 2*hugePage {
		_ = unix.Madvise(unsafe.Slice((*byte)(unsafe.Pointer(&slots[0])), size), unix.MADV_HUGEPAGE) // only advice
	}
	return slots
}
