package disk

import (
	"errors"
	"io/fs"
	"path/filepath"
	"regexp"
)

// A process that is killed cannot remove its temporary files. So it holds each
// while it lives, and later processes remove those that nobody holds.

// RemoveLeftovers removes the files and folders in dir whose names match and that
// nobody holds. It does what it can: the folder may have other users' files.
func RemoveLeftovers(files FS, dir string, names *regexp.Regexp) {
	all, _ := files.List(dir)
	for _, name := range all {
		if !names.MatchString(name) {
			continue
		}
		path := filepath.Join(dir, name)
		if info, err := files.Stat(path); err != nil || !info.Mode().IsRegular() && !info.IsDir() {
			continue
		}
		if file, err := files.Open(path); err == nil {
			if Hold(file) == nil {
				_ = files.RemoveAll(path)
			}
			_ = file.Close()
		}
	}
}

// CreateHeld holds what create makes at path. It calls create again if another process takes that for a leftover first.
func CreateHeld(files FS, path string, create func() (File, error)) (File, error) {
	for {
		file, err := create()
		if err != nil {
			return nil, err
		}
		if !errors.Is(Hold(file), ErrHeld) {
			if _, err := files.Stat(path); !errors.Is(err, fs.ErrNotExist) {
				return file, nil
			}
		}
		if err := file.Close(); err != nil {
			return nil, err
		}
	}
}

// MakeHeldDir makes a folder, and holds it until the result is closed.
func MakeHeldDir(files FS, dir string, mode fs.FileMode) (File, error) {
	return CreateHeld(files, dir, func() (File, error) {
		for {
			if err := files.MkdirAll(dir, mode); err != nil {
				return nil, err
			}
			if file, err := files.OpenDir(dir); !errors.Is(err, fs.ErrNotExist) {
				return file, err
			}
		}
	})
}
