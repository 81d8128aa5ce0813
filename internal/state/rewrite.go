package state

import (
	"bytes"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/disk"
)

// rewriteDir is where a new database is made, and where the old one goes when they change places.
const rewriteDir = "rewrite"

// A Graft is state that takes the place of some of a store's.
type Graft struct {
	From  *Store
	Steps []string
	// Notes, by namespace, are stored with those steps.
	Notes map[string][]component.Note
}

// Rewrite replaces the database with a new one, in bounded memory, and at once or not at all.
// Nothing that has been deleted is then left in any of its files. No step may be open.
func (s *Store) Rewrite(graft Graft) error {
	files, dir := s.options.FS, filepath.Join(s.dir, rewriteDir)
	if err := errors.Join(s.closeRuns(everyStep), s.upgrade(), disk.MakeDir(files, dir, 0o700)); err != nil {
		return err
	}
	fresh := &Store{options: s.options, dir: dir, failed: make(chan struct{})}
	err := fresh.openDatabase(false)
	if err == nil {
		err = fresh.fill(s, graft)
	}
	if err := errors.Join(err, fresh.Close()); err != nil {
		return errors.Join(err, files.RemoveAll(dir))
	}
	err = s.guard(s.db.Close)
	s.db = nil
	if err != nil {
		return err
	}
	if err := disk.Rename(files, filepath.Join(s.dir, databaseDir), filepath.Join(dir, "old")); err != nil {
		return err
	}
	if err := s.finishRewrite(); err != nil {
		return err
	}
	if err := s.openDatabase(false); err != nil {
		return err
	}
	return errors.Join(s.loadSerial(), s.sweepRunFiles())
}

func (s *Store) fill(old *Store, graft Graft) error {
	c := &Commit{store: s, piecemeal: true}
	err := old.scan(nil, nil, func(key, value []byte) (bool, error) {
		if !slices.ContainsFunc(graft.Steps, func(step string) bool { return bytes.HasPrefix(key, stepPrefix(step)) }) {
			c.set(key, value)
		}
		return true, c.err
	})
	// The runs' folder stays, and the grafted steps' files are added to it.
	serial, runs := old.serial.Load(), &runImporter{store: old}
	for _, step := range graft.Steps {
		serial = max(serial, graft.From.serial.Load())
		err = errors.Join(err, graft.From.export(stepPrefix(step), func(key, value []byte) error {
			if key[0] == runFileSpace {
				return runs.take(key, value)
			}
			c.set(key, value)
			return c.err
		}))
	}
	for namespace, notes := range graft.Notes {
		c.SetNotes(namespace, notes...)
	}
	c.setSerial(serial)
	c.write(pebble.NoSync)
	return errors.Join(err, runs.close(), c.err, s.Tidy(false))
}

// finishRewrite completes one that had moved the old database away, and removes what is left of any.
func (s *Store) finishRewrite() error {
	files, dir, database := s.options.FS, filepath.Join(s.dir, rewriteDir), filepath.Join(s.dir, databaseDir)
	if _, err := files.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if _, err := files.Stat(database); errors.Is(err, fs.ErrNotExist) {
		if err := disk.Rename(files, filepath.Join(dir, databaseDir), database); err != nil {
			return err
		}
	}
	return files.RemoveAll(dir)
}
