package file

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/disk"
)

func noteOf(key string, v any) component.Note {
	value, _ := json.Marshal(v) // notes hold only text and numbers
	return component.Note{Key: key, Value: value}
}

func (t *tree) Checkpoint(last bool) (component.Checkpoint, error) {
	var notes []component.Note
	if !t.started && t.env.Durable {
		if err := refuseOrphans(t.env); err != nil {
			return component.Checkpoint{}, err
		}
		notes = append(t.recovered, noteOf(t.headKey, t.head))
	}
	t.started = true

	var written []partNote
	now := time.Now()
	for _, p := range t.open {
		var err error
		if last || t.appends || t.config.roll.every > 0 && !now.Before(p.due()) {
			err = t.end(p)
		} else if p.dirty {
			err, p.dirty = p.settle(), false
			written = append(written, p.partNote)
		}
		if err != nil {
			return component.Checkpoint{}, err
		}
	}
	t.setAlarm()
	var closed []partNote
	for _, p := range t.closed {
		closed = append(closed, p.partNote)
	}
	written = append(written, closed...)

	// The note of a staged file that was written again goes with the same commit.
	obsolete := t.obsolete
	for _, stage := range obsolete {
		notes = append(notes, component.Note{Key: t.prefix + partNotes + stage})
	}
	for _, p := range written {
		notes = append(notes, noteOf(t.prefix+partNotes+p.Stage, p))
	}
	if t.appends || t.has(seqWord) {
		for key, past := range t.changed {
			notes = append(notes, noteOf(t.prefix+pathNotes+key, past))
		}
	}
	t.closed, t.obsolete, t.committing, t.changed = nil, nil, t.changed, map[string]*pathNote{}
	checkpoint := component.Checkpoint{
		Sync:    func() error { return t.sync(written) },
		Publish: func() error { return errors.Join(t.publish(closed, false), t.discard(obsolete, last)) },
	}
	if t.env.Durable {
		checkpoint.Notes, checkpoint.Spent = notes, func() (keys []string) {
			for _, p := range closed {
				keys = append(keys, t.prefix+partNotes+p.Stage)
			}
			return keys
		}
	}
	return checkpoint, nil
}

// eachAtOnce overlaps calls that wait for the disk, which can then serve them together.
func eachAtOnce[T any](items []T, f func(T) error) error {
	const atOnce = 16
	var group sync.WaitGroup
	errs := make([]error, atOnce)
	for lane := range min(atOnce, len(items)) {
		group.Go(func() {
			for i := lane; i < len(items) && errs[lane] == nil; i += atOnce {
				errs[lane] = f(items[i])
			}
		})
	}
	group.Wait()
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return errs[i]
	}
	return nil
}

func (t *tree) sync(parts []partNote) error {
	if len(parts) == 0 {
		return nil
	}
	err := eachAtOnce(parts, func(p partNote) error {
		file, err := t.env.FS.OpenReadWrite(t.staged(p.Stage), disk.Category)
		if err == nil {
			err = errors.Join(file.SyncData(), file.Close())
		}
		return writeError(t.final(p.path()), err)
	})
	if err != nil {
		return err
	}
	return writeError(t.root, disk.SyncDir(t.env.FS, t.staged("")))
}

// publish puts closed parts in their places, in order. Done again, it does what is left.
func (t *tree) publish(parts []partNote, again bool) error {
	files, folders, folded := t.env.FS, map[string]bool{}, map[string]bool{}
	var additions []partNote
	for _, p := range parts {
		from, to := t.staged(p.Stage), t.final(p.path())
		if _, err := files.Stat(from); again && errors.Is(err, fs.ErrNotExist) {
			folders[filepath.Dir(to)] = true
			continue
		}
		// Nothing is overwritten by accident, as where names that differ in case are one file.
		_, err := files.Stat(to)
		mayReplace := again || p.Replaces || !t.env.Durable && !folded[strings.ToLower(to)]
		switch folded[strings.ToLower(to)] = true; {
		case err == nil && p.Base > 0:
			additions = append(additions, p)
			continue
		case err == nil && !mayReplace:
			to = t.final(withoutExtensions(p.path()) + "-" + p.Stage + p.path()[len(withoutExtensions(p.path())):])
			t.env.Warn("%s was taken by another file, so its records are in %s", t.final(p.path()), to)
		case p.Base > 0:
			t.env.Warn("%s was removed just as it was being added to, so the new one has no header", to)
		}
		if !folders[filepath.Dir(to)] {
			folders[filepath.Dir(to)] = true
			if err := disk.MakeDir(files, filepath.Dir(to), 0o777); err != nil {
				return writeError(to, err)
			}
		}
		if err := files.Rename(from, to); err != nil {
			return writeError(to, err)
		}
	}
	return errors.Join(
		eachAtOnce(additions, func(p partNote) error { return writeError(t.final(p.path()), t.add(p)) }),
		eachAtOnce(slices.Collect(maps.Keys(folders)), func(dir string) error { return writeError(dir, unlessAbsent(disk.SyncDir(files, dir))) }))
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// add copies a part to the end of its file.
func (t *tree) add(p partNote) error {
	files := t.env.FS
	from, err := files.Open(t.staged(p.Stage))
	if err != nil {
		return err
	}
	to, err := files.OpenReadWrite(t.final(p.path()), disk.Category)
	if err == nil {
		_, err = io.Copy(io.NewOffsetWriter(to, p.Base), io.NewSectionReader(from, 0, p.Size))
		err = errors.Join(err, to.SyncData(), to.Close())
	}
	if err := errors.Join(err, from.Close()); err != nil {
		return err
	}
	return files.Remove(t.staged(p.Stage))
}

// discard removes staged files and, at the end of the run, their folder.
func (t *tree) discard(stages []string, last bool) error {
	for _, stage := range stages {
		if err := unlessAbsent(t.env.FS.Remove(t.staged(stage))); err != nil {
			return writeError(t.root, err)
		}
	}
	if last {
		_ = t.env.FS.Remove(t.staged("")) // if it stays, the next run uses it
	}
	return nil
}

func (t *tree) Close() error {
	if t.alarm != nil {
		t.alarm.Stop()
	}
	for _, p := range t.open {
		_ = p.closeFile() // no commit covers what it holds
	}
	if t.env.Durable {
		return nil
	}
	if t.folder != nil {
		_ = t.folder.Close() // nothing was written through it
	}
	return writeError(t.root, t.env.FS.RemoveAll(t.staged("")))
}
