//go:build !amd64 || purego

package cpu

// Prefetch does nothing on this processor.
func Prefetch(_, _, _ uintptr) {}

// PrefetchEach does nothing on this processor.
func PrefetchEach([]uintptr) {}
