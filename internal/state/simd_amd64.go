//go:build !purego

package state

// prefetchToRead asks for the 64 bytes at each address, which need not be valid.
//
//go:noescape
func prefetchToRead(addresses []uintptr)

// prefetchToWrite asks to own the 128 bytes at each address.
//
//go:noescape
func prefetchToWrite(addresses []uintptr)
