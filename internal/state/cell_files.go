package state

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/record"
)

const runsDir = "runs"

func runName(id uint64) string { return fmt.Sprintf("%016x", id) }

func (s *Store) runPath(id uint64) string { return filepath.Join(s.dir, runsDir, runName(id)) }

func (s *Store) createRunFile(id uint64) (disk.File, error) {
	if err := disk.MakeDir(s.options.FS, filepath.Join(s.dir, runsDir), 0o700); err != nil {
		return nil, err
	}
	return s.options.FS.Create(s.runPath(id), disk.Category)
}

// closeRunFile makes a new file survive a power cut.
func (s *Store) closeRunFile(file disk.File) error {
	if s.temporary {
		return file.Close()
	}
	return errors.Join(file.Sync(), file.Close(), disk.SyncDir(s.options.FS, filepath.Join(s.dir, runsDir)))
}

// sweepRunFiles removes those that no list names. Nothing may be writing one.
func (s *Store) sweepRunFiles() error {
	files, dir := s.options.FS, filepath.Join(s.dir, runsDir)
	names, err := files.List(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	err = s.eachStep(func(step []byte) error {
		list, err := s.get(runListKey(step))
		headers, listErr := parseRunList(list)
		for _, header := range headers {
			names = slices.DeleteFunc(names, func(name string) bool { return name == runName(header.id) })
		}
		return errors.Join(err, listErr)
	})
	for _, name := range names {
		if err == nil {
			err = files.RemoveAll(filepath.Join(dir, name))
		}
	}
	return err
}

// eachStep visits the prefix of each step that stores anything.
func (s *Store) eachStep(visit func(prefix []byte) error) error {
	for from := []byte{stepSpace}; ; {
		var step []byte
		err := s.scan([]byte{stepSpace}, from, func(key, _ []byte) (bool, error) {
			step = bytes.Clone(key[:bytes.IndexByte(key, 0)+1])
			return false, nil
		})
		if err != nil || len(step) == 0 {
			return err
		}
		if err := visit(step); err != nil {
			return err
		}
		from = after(step)
	}
}

// In a backup, a step's list of runs is followed by their files, in pieces whose keys are this byte and the run's id.
const runFileSpace = 'r'

// export gives the keys with a prefix, and the files of any runs that they list, as of one commit.
func (s *Store) export(prefix []byte, put putFunc) error {
	defer s.readers.release(s.readers.hold())
	return s.scan(prefix, nil, func(key, value []byte) (bool, error) {
		if err := put(key, value); err != nil || !isRunList(key) {
			return true, err
		}
		headers, err := parseRunList(value)
		for _, header := range headers {
			if err == nil && !header.inline {
				err = s.exportRun(header, put)
			}
		}
		return true, err
	})
}

func isRunList(key []byte) bool {
	return key[0] == stepSpace && bytes.IndexByte(key, 0) == len(key)-2 && key[len(key)-1] == runListTable
}

// exportRun checks the run as it goes, so that a backup is never of damaged state.
func (s *Store) exportRun(header runHeader, put putFunc) (err error) {
	file, err := s.options.FS.Open(s.runPath(header.id))
	if err != nil {
		return s.explain(err)
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	r := &cellRun{runHeader: header, content: file}
	if err := r.readTrailer(); err != nil {
		return s.explain(err)
	}
	pages := pageScanner{run: r}
	for pages.nextPage() != nil {
		continue // reading a page checks it
	}
	if pages.err != nil {
		return s.explain(pages.err)
	}
	key, piece := binary.BigEndian.AppendUint64([]byte{runFileSpace}, r.id), make([]byte, 1<<20)
	for start := int64(0); start < r.length && err == nil; start += int64(len(piece)) {
		if piece, err = r.read(piece, start, min(start+int64(cap(piece)), r.length)); err == nil {
			err = put(key, piece)
		}
	}
	return err
}

// A runImporter makes runs' files from what export gave.
type runImporter struct {
	store *Store
	key   []byte
	file  disk.File
	out   io.Writer
}

func (m *runImporter) take(key, piece []byte) (err error) {
	if !bytes.Equal(key, m.key) {
		if err := m.start(key); err != nil {
			return err
		}
	}
	_, err = m.out.Write(piece)
	return err
}

func (m *runImporter) start(key []byte) (err error) {
	if len(key) != 1+8 {
		return record.ErrDamaged
	}
	if err := m.close(); err != nil {
		return err
	}
	id := binary.BigEndian.Uint64(key[1:])
	m.key, m.out = bytes.Clone(key), io.Discard
	if _, err := m.store.options.FS.Stat(m.store.runPath(id)); err == nil {
		return nil // the store has this very run
	}
	if m.file, err = m.store.createRunFile(id); err == nil {
		m.out = m.file
	}
	return err
}

func (m *runImporter) close() error {
	file := m.file
	if file == nil {
		return nil
	}
	m.file = nil
	return m.store.closeRunFile(file)
}
