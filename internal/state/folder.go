package state

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/disk"
)

// FormatVersion is the version of the stored format that this build writes.
const FormatVersion = 2

const (
	formatFile       = "FORMAT"
	creatingFile     = "CREATING"
	formatPrefix     = "weir state "
	lockFile         = "LOCK"
	databaseDir      = "db"
	commitMarkerFile = "COMMITTED"
)

// Exists reports whether a folder holds state.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, formatFile))
	return err == nil
}

func (s *Store) open() error {
	files := s.options.FS
	exists, err := s.checkFormat()
	if err != nil {
		return err
	}
	if !exists {
		if err := s.makeFolder(); err != nil {
			return err
		}
	}
	if s.lock, err = files.Lock(filepath.Join(s.dir, lockFile)); err != nil {
		return lockError(s.dir, err)
	}
	if exists {
		err = s.finishRewrite()
	}
	if err != nil {
		return err
	}
	if exists {
		err = s.verify(s.readCommitMarker())
	} else {
		err = s.beginCreating()
	}
	if err == nil {
		err = s.openDatabase(false)
	}
	if err == nil {
		err = s.sweepRunFiles()
	}
	if err == nil && !exists {
		err = disk.Rename(files, filepath.Join(s.dir, creatingFile), filepath.Join(s.dir, formatFile))
	}
	if err == nil {
		s.commitMarker, err = files.OpenReadWrite(filepath.Join(s.dir, commitMarkerFile), disk.Category)
	}
	return err
}

// lockError tells a lock that is held from one that cannot be taken at all.
func lockError(dir string, err error) error {
	if _, cannotCreate := errors.AsType[*fs.PathError](err); cannotCreate {
		return err
	}
	if !disk.IsLockHeld(err) {
		return fmt.Errorf("cannot lock the state folder %s: %w; keep it on a file system that has locks, such as a local disk", dir, err)
	}
	return fmt.Errorf("the state folder %s is in use by another process; stop that one first, or query it through its --listen address with `weir state --server`", dir)
}

// beginCreating marks the folder as having no commit yet. Pebble cannot open a
// database whose creation was cut short, and the mark makes it safe to start again.
func (s *Store) beginCreating() error {
	files, database, mark := s.options.FS, filepath.Join(s.dir, databaseDir), filepath.Join(s.dir, creatingFile)
	if _, err := files.Stat(mark); err == nil {
		return files.RemoveAll(database)
	}
	if _, err := files.Stat(database); err == nil {
		return s.damaged(errors.New("its " + formatFile + " file is missing"))
	}
	return s.writeFormat(mark)
}

func (s *Store) writeFormat(path string) error {
	return disk.WriteFile(s.options.FS, path, fmt.Appendln(nil, formatPrefix+strconv.Itoa(FormatVersion)))
}

// upgrade comes before every write. A folder of an older format is left as it is
// until the first one, after which the release that made it could misread it.
func (s *Store) upgrade() error {
	s.upgradeMu.Lock()
	defer s.upgradeMu.Unlock()
	if !s.outdated {
		return nil
	}
	err := s.writeFormat(filepath.Join(s.dir, formatFile))
	s.outdated = err != nil
	return err
}

// checkFormat reports whether the folder holds state, and refuses state that this build cannot read.
func (s *Store) checkFormat() (bool, error) {
	f, err := s.options.FS.Open(filepath.Join(s.dir, formatFile))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	text, err := io.ReadAll(io.LimitReader(f, 64))
	if err := errors.Join(err, f.Close()); err != nil {
		return false, err
	}
	version, err := strconv.Atoi(strings.TrimPrefix(strings.TrimSpace(string(text)), formatPrefix))
	switch {
	case err != nil || version < 1:
		return false, s.damaged(errors.New("its " + formatFile + " file is unreadable"))
	case version > FormatVersion:
		return false, fmt.Errorf("the state in %s has format %d, and this Weir reads up to %d; use a newer Weir", s.dir, version, FormatVersion)
	}
	s.outdated = version < FormatVersion
	return true, nil
}

func (s *Store) makeFolder() error {
	files := s.options.FS
	if s.options.MustExist {
		return component.Usagef("%s is not a state folder", s.dir)
	}
	if err := disk.MakeDir(files, s.dir, 0o700); err != nil {
		return err
	}
	names, err := files.List(s.dir)
	if err != nil {
		return err
	}
	// These are what an interrupted start leaves, or an empty volume has.
	leftovers := []string{lockFile, databaseDir, creatingFile, creatingFile + ".new", "lost+found"}
	if !slices.Contains(names, databaseDir) && slices.ContainsFunc(names, func(n string) bool { return !slices.Contains(leftovers, n) }) {
		return component.Usagef("%s holds other files and no state; give --state a folder of its own", s.dir)
	}
	return files.Chmod(s.dir, 0o700)
}
