package file

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"path/filepath"
	"regexp"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/format"
)

// A sink writes one file, exactly once.
//
// A one-shot run writes a hidden copy and renames it at the end. A durable run
// appends in place and commits the length, to which the next run cuts it back.
// When a CSV file outgrows its header, the text so far is written again to a
// hidden copy, which replaces the file once a commit has named it.
type sink struct {
	*format.Stream
	env *component.Env
	// name is the file as the user spells it, and path is where it really is.
	name, path string
	note       written
	noteKey    string
	// copiesAtOpen tells whether path is certain to be the file being written.
	copiesAtOpen int
	// begun is set by the first checkpoint.
	begun bool

	current *handle
	// hidden lists the copies that no commit has named, which Close removes.
	hidden []string
}

func openSink(env *component.Env, writing *format.Writing, name string) (component.Sink, error) {
	s := &sink{env: env, name: name, path: component.RealPath(name), Stream: writing.NewStream(nil, true, env.Warn)}
	err := disk.MakeDir(env.FS, filepath.Dir(s.path), 0o777)
	switch {
	case err != nil:
	case env.Durable:
		err = s.resume(placeOf(env, name))
	default:
		disk.RemoveLeftovers(env.FS, filepath.Dir(s.path), oneShotName)
		err = s.startCopy(hiddenPath(s.path, rand.Text()))
	}
	if _, isUsage := errors.AsType[*component.UsageError](err); err != nil && !isUsage {
		return nil, writeError(name, err)
	} else if err != nil {
		return nil, err
	}
	return s, nil
}

// oneShotName matches a hidden name whose tag is from rand.Text. A durable run's tags are shorter.
var oneShotName = regexp.MustCompile(`^(?s:\..*)?\.weir-[A-Z2-7]{26}$`)

func hiddenPath(path, tag string) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".weir-"+tag)
}

// startCopy directs the stream to a new hidden file, as private as the one it will replace.
func (s *sink) startCopy(path string) error {
	files := s.env.FS
	file, err := s.create(path)
	if err != nil {
		return err
	}
	s.hidden = append(s.hidden, path)
	s.use(&handle{file: file, path: path, name: s.name, passing: s.Converts() && s.current == nil})
	if info, err := files.Stat(s.path); err == nil {
		return files.Chmod(path, info.Mode().Perm())
	}
	return nil
}

// create holds what a one-shot run makes, since it has no state to name it after a crash.
func (s *sink) create(path string) (disk.File, error) {
	create := func() (disk.File, error) { return s.env.FS.Create(path, disk.Category) }
	if s.env.Durable {
		return create()
	}
	return disk.CreateHeld(s.env.FS, path, create)
}

func (s *sink) use(h *handle) { s.current, s.To = h, h }

func (s *sink) widen() error {
	old, tag := s.current, rand.Text()
	if s.note.Copies++; s.env.Durable {
		tag = s.note.copyTag(0)
	}
	if err := s.startCopy(hiddenPath(s.path, tag)); err != nil {
		return err
	}
	return errors.Join(s.Rewrite(io.NewSectionReader(old.file, 0, old.size)), old.file.Close())
}

// convert replaces the hidden copy of a one-shot run with one in its final format.
func (s *sink) convert() error {
	old := s.current
	if err := s.startCopy(hiddenPath(s.path, rand.Text())); err != nil {
		return err
	}
	return errors.Join(s.Convert(s.current, old.file, old.size, s.env.Warn), old.file.Close())
}

func (s *sink) Checkpoint(last bool) (component.Checkpoint, error) {
	flush := s.Flush
	if last {
		flush = s.End
	}
	err := flush()
	if err == nil && s.Outgrown() {
		err = writeError(s.name, s.widen())
	} else if err == nil && s.Converts() {
		err = writeError(s.name, s.convert())
	}
	if err != nil {
		return component.Checkpoint{}, err
	}
	h, files := s.current, s.env.FS
	from, changed := h.path, h.size != h.checkpointed || h.path != s.path
	h.path, h.checkpointed = s.path, h.size

	var checkpoint component.Checkpoint
	if changed {
		checkpoint.Sync = func() error { return writeError(s.name, h.file.SyncData()) }
	}
	if from != s.path {
		checkpoint.Publish = func() error { return writeError(s.name, disk.Rename(files, from, s.path)) }
	}
	if !s.env.Durable {
		return checkpoint, nil
	}
	if from != s.path {
		// From here the commit may have named the copy, so only the next run may remove it.
		s.hidden = nil
		checkpoint.Sync = func() error {
			return writeError(s.name, errors.Join(h.file.SyncData(), disk.SyncDir(files, filepath.Dir(from))))
		}
	}
	s.note.Size, s.note.Columns, s.note.Open = h.size, s.Columns(), !last
	if s.note.Tail, err = tailHash(h.file, h.size); err != nil {
		return checkpoint, writeError(s.name, err)
	}
	checkpoint.Notes = []component.Note{noteOf(s.noteKey, s.note)}
	if !s.begun {
		s.begun, err = true, errors.Join(warnOfAbandoned(s.env), refuseOrphans(s.env))
	}
	return checkpoint, err
}

func (s *sink) Close() error {
	h, files := s.current, s.env.FS
	err := h.file.Close()
	if s.env.Durable && s.note.Copies == s.copiesAtOpen && h.size > h.checkpointed {
		_ = files.Truncate(s.path, h.checkpointed) // the next run does so anyway
	}
	for _, path := range s.hidden {
		_ = files.Remove(path) // the one that was published is gone already
	}
	return writeError(s.name, err)
}

// A handle appends to an open file.
type handle struct {
	file disk.File
	// path is where the file is, or will be once the last checkpoint is published.
	path, name         string
	size, checkpointed int64
	flushed, every     int64
	// passing says that the file will be converted, and never synced.
	passing bool
}

// Starting to write pages out early leaves little for the next sync to wait for.
// Parts are written several at a time, so each is allowed less.
const flushEvery, flushPartEvery = 8 << 20, 2 << 20

func (h *handle) Write(p []byte) (int, error) {
	n, err := h.file.WriteAt(p, h.size)
	if h.size += int64(n); err == nil && !h.passing && h.size-h.flushed >= cmp.Or(h.every, flushEvery) {
		disk.StartFlush(h.file, h.size)
		h.flushed = h.size
	}
	return n, writeError(h.name, err)
}
