//go:build !amd64 || purego

package state

func prefetch(_, _, _ uintptr) {}
