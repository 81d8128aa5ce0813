//go:build unix

package disk

import (
	"errors"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sys/unix"
)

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
