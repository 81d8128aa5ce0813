package disk

import (
	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sys/unix"
)

// flushing bounds the flushes in progress.
var flushing = make(chan struct{}, 1)

// StartFlush asks, without waiting, for a file of this size to be written out.
// Asking takes as long as the disk's queue is full, so it is done in the
// background, or left for next time.
func StartFlush(file File, size int64) { startFlush(file, size, false) }

// StartFlushAndEvict is StartFlush for a file that will not be read soon. What has been written
// out leaves the system's cache, so that it takes no memory from files that will be.
func StartFlushAndEvict(file File, size int64) { startFlush(file, size, true) }

func startFlush(file File, size int64, evicts bool) {
	// The last pages are left out, since adding to one that is being written waits for the disk.
	const largestPage = 2 << 20
	end := size &^ (largestPage - 1)
	if file.Fd() == vfs.InvalidFd || end == 0 {
		return
	}
	select {
	case flushing <- struct{}{}:
	default:
		return
	}
	// The file may be closed meanwhile, and its number used again.
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	go func() {
		if err == nil {
			if evicts {
				_ = unix.Fadvise(fd, 0, end, unix.FADV_DONTNEED) // which leaves pages that are not yet written
			}
			_ = unix.SyncFileRange(fd, 0, end, unix.SYNC_FILE_RANGE_WRITE) // the next sync reports any error
			_ = unix.Close(fd)
		}
		<-flushing
	}()
}
