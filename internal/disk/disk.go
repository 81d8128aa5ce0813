// Package disk is the file system that state and output files are written
// through, so that tests can fill it up or lose what was not synced.
package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// FS is Pebble's file system with what outputs need besides.
type FS interface {
	vfs.FS
	// OpenAppend opens a file so that every write goes to its end, wherever somebody else has put that.
	OpenAppend(name string, create bool) (File, error)
	Lstat(name string) (fs.FileInfo, error)
	Truncate(name string, size int64) error
	Chmod(name string, mode fs.FileMode) error
}

// File is an open file.
type File = vfs.File

// Category labels writes for Pebble's file system, which asks for one.
const Category = vfs.WriteCategoryUnspecified

// ErrHeld is what Hold returns for a file that is in use.
var ErrHeld = errors.New("the file is in use")

// OS is the real file system.
var OS FS = osFS{vfs.Default}

type osFS struct{ vfs.FS }

func (osFS) OpenAppend(name string, create bool) (File, error) {
	flags := os.O_RDWR | os.O_APPEND
	if create {
		flags |= os.O_CREATE
	}
	file, err := os.OpenFile(name, flags, 0o666)
	if err != nil {
		return nil, err
	}
	return osFile{file}, nil
}

func (osFS) Lstat(name string) (fs.FileInfo, error)    { return os.Lstat(name) }
func (osFS) Truncate(name string, size int64) error    { return os.Truncate(name, size) }
func (osFS) Chmod(name string, mode fs.FileMode) error { return os.Chmod(name, mode) }

// An osFile is a File that Pebble did not open.
type osFile struct{ *os.File }

func (osFile) Preallocate(int64, int64) error { return nil }
func (osFile) Prefetch(int64, int64) error    { return nil }
func (f osFile) SyncData() error              { return f.Sync() }
func (f osFile) SyncTo(int64) (bool, error)   { return true, f.Sync() }

func (f osFile) Stat() (vfs.FileInfo, error) {
	info, err := f.File.Stat()
	return osFileInfo{info}, err
}

type osFileInfo struct{ fs.FileInfo }

func (osFileInfo) DeviceID() vfs.DeviceID { return vfs.DeviceID{} }

// SyncDir makes the names in a folder survive a power cut.
func SyncDir(files FS, dir string) error {
	d, err := files.OpenDir(dir)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}

// MakeDir makes a folder and its parents, so that they survive a power cut.
func MakeDir(files FS, dir string, mode fs.FileMode) error {
	if _, err := files.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(dir)
	if parent == dir {
		return nil
	}
	if err := MakeDir(files, parent, 0o777); err != nil {
		return err
	}
	if err := files.MkdirAll(dir, mode); err != nil {
		return err
	}
	return SyncDir(files, parent)
}

// Rename moves a file within its folder, so that the move survives a power cut.
func Rename(files FS, from, to string) error {
	if err := files.Rename(from, to); err != nil {
		return err
	}
	return SyncDir(files, filepath.Dir(to))
}

// WriteFile makes a file appear whole or not at all, by way of name + ".new".
func WriteFile(files FS, name string, content []byte) error {
	f, err := files.Create(name+".new", Category)
	if err != nil {
		return err
	}
	if _, err = f.Write(content); err == nil {
		err = f.Sync()
	}
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	return Rename(files, name+".new", name)
}
