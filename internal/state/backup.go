package state

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2"
	"github.com/klauspost/compress/zstd"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/journal"
	"github.com/weir-stream/weir/internal/record"
)

// A backup is one zstd stream, which has a checksum: a header line, each key
// and value with its length, and an empty key to end.
const backupHeader = "weir backup %d\n"

// Backup writes one commit's worth of state, with its journal. It is safe while the pipeline runs.
func (s *Store) Backup(w io.Writer) error {
	indexKey := noteKey(journal.Namespace, journal.IndexNote)
	return writeBackup(w, func(put putFunc) error {
		return s.export(nil, func(key, value []byte) error {
			err := put(key, value)
			if err == nil && bytes.Equal(key, indexKey) {
				err = s.backUpJournal(value, put)
			}
			return err
		})
	})
}

// Snapshot writes a backup of just the steps' state and some notes, each given as a namespace, a zero byte and the start of its name.
// No commit may be under way.
func (s *Store) Snapshot(w io.Writer, notes ...string) error {
	prefixes := [][]byte{{serialSpace}, {stepSpace}}
	for _, note := range notes {
		prefixes = append(prefixes, append([]byte{noteSpace}, note...))
	}
	return writeBackup(w, func(put putFunc) error {
		for _, prefix := range prefixes {
			if err := s.export(prefix, put); err != nil {
				return err
			}
		}
		return nil
	})
}

type putFunc func(key, value []byte) error

func writeBackup(w io.Writer, content func(putFunc) error) error {
	z, err := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest))
	if err != nil {
		return err
	}
	buf := fmt.Appendf(nil, backupHeader, FormatVersion)
	err = content(func(key, value []byte) error {
		buf = record.AppendBytes(record.AppendBytes(buf, key), value)
		_, err := z.Write(buf)
		buf = buf[:0]
		return err
	})
	if err == nil {
		_, err = z.Write(record.AppendBytes(buf, nil))
	}
	return errors.Join(err, z.Close())
}

// Restore makes a new state folder from a backup, with some more notes by namespace. The folder appears only when it is whole.
func Restore(backup io.Reader, dir string, options Options, notes map[string][]component.Note) error {
	files, partial := options.FS, filepath.Clean(dir)+".restoring-"+rand.Text()
	if names, err := files.List(dir); len(names) > 0 {
		return component.Usagef("%s is not empty; restore into a new folder, or move that one away first", dir)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	s, err := Open(partial, options)
	if err != nil {
		return err
	}
	if err = s.Load(backup); err == nil {
		commit := s.NewCommit()
		for namespace, some := range notes {
			commit.SetNotes(namespace, some...)
		}
		err = commit.Apply()
	}
	if err := errors.Join(err, s.Close()); err != nil {
		return errors.Join(err, files.RemoveAll(partial))
	}
	if err := files.Remove(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return disk.Rename(files, partial, dir)
}

// Load fills a new store from a backup or a snapshot.
func (s *Store) Load(backup io.Reader) error {
	z, err := zstd.NewReader(backup)
	if err != nil {
		return err
	}
	defer z.Close()
	r := bufio.NewReader(z)
	var version int
	if _, err := fmt.Fscanf(r, backupHeader, &version); err != nil {
		return fmt.Errorf("this is not a Weir backup, or it is damaged: %w", err)
	}
	if version > FormatVersion {
		return fmt.Errorf("the backup has format %d, and this Weir reads up to %d; use a newer Weir", version, FormatVersion)
	}
	c := &Commit{store: s, piecemeal: true}
	files := &journalRestorer{dir: journal.In(s.options.FS, s.dir)}
	runs := &runImporter{store: s}
	if err := readBackup(r, c, files, runs); err != nil {
		return errors.Join(fmt.Errorf("the backup is damaged or cut short: %w", err), files.close(), runs.close())
	}
	if err := errors.Join(files.finish(), runs.close()); err != nil {
		return err
	}
	c.write(pebble.NoSync)
	if err := errors.Join(s.loadSerial(), c.Apply()); err != nil {
		return err
	}
	return s.Tidy(false)
}

func readBackup(r *bufio.Reader, c *Commit, files *journalRestorer, runs *runImporter) error {
	for {
		key, err := readPiece(r)
		if err != nil {
			return err
		}
		if len(key) == 0 {
			_, err := io.Copy(io.Discard, r) // reaches the checksum
			return err
		}
		value, err := readPiece(r)
		if err != nil {
			return err
		}
		switch key[0] {
		case journalSpace:
		case runFileSpace:
			err = runs.take(key, value)
		default:
			c.set(key, value)
		}
		if err := errors.Join(err, files.take(key, value)); err != nil {
			return err
		}
	}
}

func readPiece(r *bufio.Reader) ([]byte, error) {
	size, err := binary.ReadUvarint(r)
	if err != nil {
		return nil, err
	}
	if size > 1<<30 {
		return nil, record.ErrDamaged
	}
	piece := make([]byte, size)
	_, err = io.ReadFull(r, piece)
	return piece, err
}
