package file

import (
	"errors"
	"io/fs"
	"path/filepath"
	"regexp"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/disk"
)

// A one-shot run that is killed cannot remove its hidden files, and has no state to
// name them. So it holds each while it lives, and later runs remove those that nobody holds.

// oneShotName matches a tag from rand.Text. A durable run's tags are shorter.
var oneShotName = regexp.MustCompile(`^(?s:\..*)?\.weir-[A-Z2-7]{26}$`)

// removeLeftovers does what it can: the folder may have other users' files.
func removeLeftovers(files disk.FS, dir string) {
	names, _ := files.List(dir)
	for _, name := range names {
		if name[0] != '.' || !oneShotName.MatchString(name) {
			continue
		}
		path := filepath.Join(dir, name)
		if info, err := files.Stat(path); err != nil || !info.Mode().IsRegular() && !info.IsDir() {
			continue
		}
		if file, err := files.Open(path); err == nil {
			if disk.Hold(file) == nil {
				_ = files.RemoveAll(path)
			}
			_ = file.Close()
		}
	}
}

// createHidden holds what a one-shot run creates. It calls create again if another run takes that for a leftover first.
func createHidden(env *component.Env, path string, create func() (disk.File, error)) (disk.File, error) {
	for {
		file, err := create()
		if err != nil || env.Durable {
			return file, err
		}
		if !errors.Is(disk.Hold(file), disk.ErrHeld) {
			if _, err := env.FS.Stat(path); !errors.Is(err, fs.ErrNotExist) {
				return file, nil
			}
		}
		if err := file.Close(); err != nil {
			return nil, err
		}
	}
}
