package disk

import (
	"cmp"
	"io"
	"io/fs"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Guarded returns a file system that opens, lists and changes only the paths that check allows.
// Stat, Lstat and OpenDir stay open, because making a folder durable looks at and syncs its parents.
func Guarded(files FS, check func(path string) error) FS { return guarded{files, check} }

type guarded struct {
	FS
	check func(string) error
}

func checked[T any](refusal error, call func() (T, error)) (none T, _ error) {
	if refusal != nil {
		return none, refusal
	}
	return call()
}

func unless(refusal error, call func() error) error {
	if refusal != nil {
		return refusal
	}
	return call()
}

func (g guarded) Create(name string, category vfs.DiskWriteCategory) (File, error) {
	return checked(g.check(name), func() (File, error) { return g.FS.Create(name, category) })
}

func (g guarded) Open(name string, options ...vfs.OpenOption) (File, error) {
	return checked(g.check(name), func() (File, error) { return g.FS.Open(name, options...) })
}

func (g guarded) OpenReadWrite(name string, category vfs.DiskWriteCategory, options ...vfs.OpenOption) (File, error) {
	return checked(g.check(name), func() (File, error) { return g.FS.OpenReadWrite(name, category, options...) })
}

func (g guarded) OpenAppend(name string, create bool) (File, error) {
	return checked(g.check(name), func() (File, error) { return g.FS.OpenAppend(name, create) })
}

func (g guarded) ReuseForWrite(from, to string, category vfs.DiskWriteCategory) (File, error) {
	return checked(cmp.Or(g.check(from), g.check(to)), func() (File, error) { return g.FS.ReuseForWrite(from, to, category) })
}

func (g guarded) Lock(name string) (io.Closer, error) {
	return checked(g.check(name), func() (io.Closer, error) { return g.FS.Lock(name) })
}

func (g guarded) List(dir string) ([]string, error) {
	return checked(g.check(dir), func() ([]string, error) { return g.FS.List(dir) })
}

func (g guarded) Link(from, to string) error {
	return unless(cmp.Or(g.check(from), g.check(to)), func() error { return g.FS.Link(from, to) })
}

func (g guarded) Rename(from, to string) error {
	moved := from
	if info, err := g.Lstat(from); err == nil && info.Mode().Type() == fs.ModeSymlink {
		moved = g.PathDir(from) // the link moves, and not what it leads to
	}
	return unless(cmp.Or(g.check(moved), g.check(to)), func() error { return g.FS.Rename(from, to) })
}

func (g guarded) Remove(name string) error {
	return unless(g.check(name), func() error { return g.FS.Remove(name) })
}

func (g guarded) RemoveAll(name string) error {
	return unless(g.check(name), func() error { return g.FS.RemoveAll(name) })
}

func (g guarded) MkdirAll(dir string, mode fs.FileMode) error {
	return unless(g.check(dir), func() error { return g.FS.MkdirAll(dir, mode) })
}

func (g guarded) Truncate(name string, size int64) error {
	return unless(g.check(name), func() error { return g.FS.Truncate(name, size) })
}

func (g guarded) Chmod(name string, mode fs.FileMode) error {
	return unless(g.check(name), func() error { return g.FS.Chmod(name, mode) })
}
