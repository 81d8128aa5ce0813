// Package cpu asks the processor for memory that will soon be wanted. These are
// only hints: they change no result, and their addresses need not be valid.
package cpu

import "unsafe"

// Address returns the address of a list's item, without checking that it has one.
func Address[T any](list []T, i int) uintptr {
	var item T
	return uintptr(unsafe.Pointer(unsafe.SliceData(list))) + uintptr(i)*unsafe.Sizeof(item)
}

// PrefetchPointed asks to read the cache line at each pointer.
func PrefetchPointed[T any](pointers []*T) {
	PrefetchEach(unsafe.Slice((*uintptr)(unsafe.Pointer(unsafe.SliceData(pointers))), len(pointers)))
}
