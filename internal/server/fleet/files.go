package fleet

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/pipeline"
)

func (p *Pipeline) defaultOutput() string {
	return filepath.Join(p.fleet.options.Root, defaultOutputs, p.Name+".jsonl")
}

// rejectsFile is where rejects go unless the pipeline names a place.
func (p *Pipeline) rejectsFile() string {
	return filepath.Join(component.RealPath(filepath.Join(p.dir, "rejects")), "rejects.jsonl")
}

// recallRejects shows the monitor the end of that file, if there is one.
func (p *Pipeline) recallRejects() {
	const most = 1 << 20
	file, err := os.Open(p.rejectsFile())
	if err != nil {
		return
	}
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd) // what cannot be read is only not shown
	lines, _ := io.ReadAll(io.NewSectionReader(file, max(size-most, 0), most))
	p.Monitor.RecallRejects(lines)
}

// makeWay renames the files that would keep a new pipeline from starting, and returns their new names. It does
// so for the output that the server names, and for a task's, which streamdaq would overwrite.
func (p *Pipeline) makeWay(plan *pipeline.Pipeline, d Definition) (names []string, _ error) {
	for _, file := range plan.Files.Written() {
		path := file.Value
		if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 || !d.IsTask() && path != p.defaultOutput() {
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
