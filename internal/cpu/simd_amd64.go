//go:build !purego

package cpu

// Prefetch asks to read 64 bytes at each of two addresses, and to own 128 at a third.
func Prefetch(first, second, toChange uintptr)

// PrefetchEach asks to read the cache line at each address.
//
//go:noescape
func PrefetchEach(addresses []uintptr)
