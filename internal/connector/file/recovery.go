package file

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/disk"
)

// written is an output file's note: what it holds as of a commit.
type written struct {
	place
	Format string `json:"format"`
	Size   int64  `json:"size"`
	// Tail is the hash of its last bytes, which tells it from another file put in its place.
	Tail    uint64   `json:"tail"`
	Columns []string `json:"columns,omitempty"`
	// Copies counts its rewrites. The last may still have to be renamed.
	Copies int `json:"copies,omitempty"`
	// Open says that the run had not ended, so the file may go on past Size.
	Open bool `json:"open,omitempty"`
}

func (w *written) copyTag(ahead int) string { return strconv.Itoa(w.Copies + ahead) }

func tailHash(file io.ReaderAt, size int64) (uint64, error) {
	tail := make([]byte, min(size, 4096))
	if len(tail) == 0 {
		return 0, nil
	}
	if n, err := file.ReadAt(tail, size-int64(len(tail))); n < len(tail) {
		return 0, err
	}
	return xxh3.Hash(tail), nil
}

// resume opens the file where the last commit left it.
func (s *sink) resume(p place) error {
	files := s.env.FS
	index, err := indexNotes(s.env.Notes, "")
	if err != nil {
		return err
	}
	var known bool
	if s.noteKey, known = index.find(p, &s.note); known {
		if err := s.note.repair(files, s.path); err != nil {
			return err
		}
	}
	s.env.Claim(s.noteKey)
	size := int64(0)
	if info, err := files.Stat(s.path); err == nil {
		size = info.Size()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	switch matches, err := s.note.describes(files, s.path); {
	case err != nil:
		return err
	case size == 0:
		// Moving the file away between runs is how its reader takes it.
		if s.note.Open && s.note.Size > 0 {
			s.env.Warn("%s was removed after a crash; it may have ended with uncommitted records, which have been written again", s.name)
		}
	case !known:
		return component.Usagef("%s already exists and was not written with this state; move it away, or name another file", s.name)
	case !matches || size != s.note.Size:
		return component.Usagef("%s has changed since the last run, which left %d bytes in it; move it away, and a new one will be started", s.name, s.note.Size)
	case s.note.Format != s.Signature():
		return component.Usagef("%s holds %s, and the output is now %s; move it away, or name another file", s.name, s.note.Format, s.Signature())
	default:
		if err := s.Continue(s.note.Columns); err != nil {
			return component.Usagef("%s cannot be added to: %v", s.name, err)
		}
	}
	file, err := files.OpenReadWrite(s.path, disk.Category)
	if err != nil {
		return err
	}
	s.use(&handle{file: file, path: s.path, name: s.name, size: size, checkpointed: size, flushed: size})
	s.note.place, s.note.Format, s.copiesAtOpen = p, s.Signature(), s.note.Copies
	return disk.SyncDir(files, filepath.Dir(s.path))
}

// warnOfAbandoned names files that a crashed run was writing and that no output
// of this run has claimed. They are not cut back: they may have a new owner.
func warnOfAbandoned(env *component.Env) error {
	notes, err := env.Notes.List("")
	for _, note := range notes {
		var other written
		if json.Unmarshal(note.Value, &other) != nil || !other.Open || !env.Claim(note.Key) {
			continue
		}
		if info, err := env.FS.Stat(filepath.FromSlash(other.Absolute)); err == nil && info.Size() > other.Size {
			env.Warn("a crashed run committed only the first %d bytes of %s; what it wrote after them is being written again", other.Size, other.Absolute)
		}
	}
	return err
}

// repair does what a crash may have left undone, and undoes what no commit covered.
func (w *written) repair(files disk.FS, path string) error {
	if err := files.Remove(hiddenPath(path, w.copyTag(1))); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if _, err := files.Stat(hiddenPath(path, w.copyTag(0))); err == nil {
		if err := disk.Rename(files, hiddenPath(path, w.copyTag(0)), path); err != nil {
			return err
		}
	}
	if matches, err := w.describes(files, path); !matches || !w.Open {
		return err
	}
	if info, err := files.Stat(path); err != nil || info.Size() == w.Size {
		return err
	}
	if err := files.Truncate(path, w.Size); err != nil {
		return err
	}
	file, err := files.OpenReadWrite(path, disk.Category)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// describes reports whether the file starts as the note says.
func (w *written) describes(files disk.FS, path string) (bool, error) {
	file, err := files.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	tail, readErr := tailHash(file, w.Size)
	return readErr == nil && tail == w.Tail, file.Close()
}
