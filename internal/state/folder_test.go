//go:build unix

package state

import (
	"io"
	"strings"
	"syscall"
	"testing"

	"github.com/weir-stream/weir/internal/disk"
)

type unlockable struct {
	disk.FS
	err error
}

func (u unlockable) Lock(string) (io.Closer, error) { return nil, u.err }

func TestAFailureToLockNamesItsCause(t *testing.T) {
	for errno, want := range map[syscall.Errno]string{
		syscall.EAGAIN: "in use by another process",
		syscall.EACCES: "in use by another process",
		syscall.ENOLCK: "no locks available; keep it on a file system that has locks",
	} {
		if _, err := Open(t.TempDir(), Options{FS: unlockable{disk.OS, errno}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", errno, err, want)
		}
	}
}
