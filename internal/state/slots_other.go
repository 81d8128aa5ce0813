//go:build !linux

package state

func makeSlots(n int) []uint64 { return make([]uint64, n) }
