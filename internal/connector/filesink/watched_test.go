package filesink_test

import (
	"errors"
	"io/fs"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weir-stream/weir/internal/disk"
)

var errKilled = errors.New("killed")

// A watchedFS is the real disk, on which operations within one folder take turns, with a call before each.
type watchedFS struct {
	disk.FS
	dir string
	// before reports whether the operation of that number may be made.
	before func(operation int) (alive bool)

	mu         sync.Mutex
	operations int
}

func newWatchedFS(dir string, before func(operation int) bool) *watchedFS {
	return &watchedFS{FS: disk.OS, dir: dir, before: before}
}

func inTurn[T any](w *watchedFS, path string, operate func() (T, error)) (none T, _ error) {
	if !strings.HasPrefix(path, w.dir) {
		return operate()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.operations++
	if !w.before(w.operations) {
		return none, errKilled
	}
	return operate()
}

func (w *watchedFS) change(path string, operate func() error) error {
	_, err := inTurn(w, path, func() (any, error) { return nil, operate() })
	return err
}

func (w *watchedFS) Open(path string, options ...vfs.OpenOption) (disk.File, error) {
	return inTurn(w, path, func() (disk.File, error) { return w.FS.Open(path, options...) })
}

func (w *watchedFS) OpenAppend(path string, create bool) (disk.File, error) {
	file, err := inTurn(w, path, func() (disk.File, error) { return w.FS.OpenAppend(path, create) })
	if err != nil {
		return nil, err
	}
	return watchedFile{file, w, path}, nil
}

func (w *watchedFS) Lstat(path string) (fs.FileInfo, error) {
	return inTurn(w, path, func() (fs.FileInfo, error) { return w.FS.Lstat(path) })
}

func (w *watchedFS) Rename(from, to string) error {
	return w.change(to, func() error { return w.FS.Rename(from, to) })
}

func (w *watchedFS) Link(from, to string) error {
	return w.change(to, func() error { return w.FS.Link(from, to) })
}

func (w *watchedFS) Remove(path string) error {
	return w.change(path, func() error { return w.FS.Remove(path) })
}

func (w *watchedFS) RemoveAll(path string) error {
	return w.change(path, func() error { return w.FS.RemoveAll(path) })
}

func (w *watchedFS) Truncate(path string, size int64) error {
	return w.change(path, func() error { return w.FS.Truncate(path, size) })
}

type watchedFile struct {
	disk.File
	files *watchedFS
	path  string
}

func (f watchedFile) Write(data []byte) (int, error) {
	return inTurn(f.files, f.path, func() (int, error) { return f.File.Write(data) })
}

// SyncData has nothing to guard against, since the power stays on.
func (f watchedFile) SyncData() error {
	return f.files.change(f.path, func() error { return nil })
}
