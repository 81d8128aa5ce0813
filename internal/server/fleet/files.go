package fleet

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/server/host"
)

// makeWay renames the files that would keep a new pipeline from starting, and returns their new names. It does
// so for the output that the server names, and for a task's, which streamdaq would overwrite.
func (p *Pipeline) makeWay(written []string, d host.Definition) (names []string, _ error) {
	defaultOutput := filepath.Join(p.fleet.options.Root, host.DefaultOutput(p.Name))
	for _, path := range written {
		if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 || !d.IsTask() && path != defaultOutput {
			continue
		}
		aside := unusedName(path)
		if err := disk.Rename(disk.OS, path, aside); err != nil {
			return names, err
		}
		p.log.Warn("an earlier output was renamed", "file", aside)
		names = append(names, filepath.Base(aside))
	}
	return names, nil
}

func unusedName(path string) string {
	for n := 1; ; n++ {
		name := fmt.Sprintf("%s.%d", path, n)
		if _, err := os.Lstat(name); err != nil {
			return name
		}
	}
}

// An undo is a copy of a pipeline's state, kept until the replacement that discards some of it has started.
type undo struct {
	pipeline *Pipeline
	finished bool
}

func (u undo) path(name string) string { return filepath.Join(u.pipeline.dir, "undo", name) }

func (u undo) save(in *engine.Inspector) error {
	if err := os.Mkdir(u.path(""), 0o700); err != nil {
		return err
	}
	file, err := os.Create(u.path("partial"))
	if err != nil {
		return err
	}
	if err := errors.Join(in.Backup(file), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), u.path("backup"))
}

func (u undo) restore() error {
	file, err := os.Open(u.path("backup"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	state := u.pipeline.stateDir
	err = errors.Join(engine.Restore(file, u.path("restored")), file.Close())
	if err == nil {
		err = disk.Rename(disk.OS, state, u.path("discarded"))
	}
	if err == nil {
		err = disk.Rename(disk.OS, u.path("restored"), state)
	}
	if err != nil {
		return fmt.Errorf("cannot put the state back from %s: %w", u.path("backup"), err)
	}
	return u.pipeline.markFinished(u.finished)
}

func (u undo) drop() error { return os.RemoveAll(u.path("")) }
