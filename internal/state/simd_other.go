//go:build !amd64 || purego

package state

func prefetchToRead([]uintptr)  {}
func prefetchToWrite([]uintptr) {}
