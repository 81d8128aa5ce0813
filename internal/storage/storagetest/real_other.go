//go:build !linux

package storagetest

// Real lists the other programs' servers, which are started only on Linux.
func Real() []Kind { return nil }
