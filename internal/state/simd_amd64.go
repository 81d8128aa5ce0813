//go:build !purego

package state

// prefetch asks to read 64 bytes at each of two addresses, and to own 128 at a
// third. The addresses need not be valid.
func prefetch(first, second, toChange uintptr)
