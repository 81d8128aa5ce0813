package disk

import (
	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sys/unix"
)

// StartFlush asks for part of a file to be written out, without waiting.
func StartFlush(file File, offset, length int64) {
	if fd := file.Fd(); fd != vfs.InvalidFd {
		_ = unix.SyncFileRange(int(fd), offset, length, unix.SYNC_FILE_RANGE_WRITE) // the next sync reports any error
	}
}
