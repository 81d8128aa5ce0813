//go:build !linux

package disk

// StartFlush does nothing where the system has no way to write out part of a file.
func StartFlush(File, int64) {}

// StartFlushAndEvict does nothing either.
func StartFlushAndEvict(File, int64) {}
