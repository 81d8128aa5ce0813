//go:build !linux

package cpu

// MakeLarge is make on this system.
func MakeLarge[T byte | uint64](n int) []T { return make([]T, n) }
