//go:build unix

package disk

import (
	"errors"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sys/unix"
)

// IsLockHeld reports whether FS.Lock failed because somebody has the lock.
// Pebble's error for a lock that this process has is not the system's.
func IsLockHeld(err error) bool {
	errno, ofSystem := errors.AsType[unix.Errno](err)
	return !ofSystem || errno == unix.EAGAIN || errno == unix.EACCES
}

// Hold marks a file or folder as in use until it is closed or the process ends, however it ends.
// It returns ErrHeld if another has done so, and another error where that cannot be known.
func Hold(file File) error {
	if file.Fd() == vfs.InvalidFd {
		return errors.ErrUnsupported
	}
	err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return ErrHeld
	}
	return err
}
