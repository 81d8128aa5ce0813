package disk

import (
	"errors"

	"golang.org/x/sys/unix"
)

// HasWriter reports whether any process has a file open for writing, and whether that
// can be known. It asks for a read lease, which takes the file's owner or CAP_LEASE.
func HasWriter(path string) (has, known bool) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false, false
	}
	defer unix.Close(fd)
	var system unix.Statfs_t
	if unix.Fstatfs(fd, &system) != nil {
		return false, false
	}
	switch uint32(system.Type) {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.FUSE_SUPER_MAGIC:
		return false, false // their answers are about a server's grants, or miss its other clients
	}
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK); err != nil {
		refused := errors.Is(err, unix.EAGAIN)
		return refused, refused
	}
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_UNLCK) // closing ends the lease too
	return false, true
}
