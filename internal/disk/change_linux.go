package disk

import (
	"io/fs"
	"syscall"
	"time"
)

// ChangeTime returns when a file last changed, in a way that copying tools cannot set.
func ChangeTime(info fs.FileInfo) time.Time {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return time.Unix(stat.Ctim.Unix())
	}
	return info.ModTime()
}
