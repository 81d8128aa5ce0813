//go:build unix

package disk

import (
	"io/fs"
	"syscall"
)

// IsUnlinked reports whether an open file is known to have lost its last name.
func IsUnlinked(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && stat.Nlink == 0
}
