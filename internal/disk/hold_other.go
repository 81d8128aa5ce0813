//go:build !unix

package disk

import (
	"errors"
	"syscall"
)

// IsLockHeld reports whether FS.Lock failed because somebody has the lock.
func IsLockHeld(err error) bool {
	const sharingViolation = 32 // Windows locks a file by opening it for one process
	errno, ofSystem := errors.AsType[syscall.Errno](err)
	return !ofSystem || errno == sharingViolation
}

// Hold is not supported on this system.
func Hold(File) error { return errors.ErrUnsupported }
