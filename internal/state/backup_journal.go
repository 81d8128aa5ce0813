package state

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/journal"
	"github.com/weir-stream/weir/internal/record"
)

// In a backup, the journal's index is followed by its files, in pieces whose keys are this byte and the file's name.
const journalSpace = 'j'

func (s *Store) backUpJournal(storedIndex []byte, put putFunc) error {
	index, err := journal.ParseIndex(storedIndex)
	if err != nil {
		return err
	}
	j, err := journal.In(s.options.FS, s.dir).Read(index)
	if err != nil {
		return err
	}
	defer j.Close()
	piece := make([]byte, 1<<20)
	for _, file := range index.Files() {
		key, content := append([]byte{journalSpace}, file.Name...), j.Content(file)
		for left := file.Size; left > 0; {
			n, err := io.ReadFull(content, piece[:min(left, int64(len(piece)))])
			if err := errors.Join(err, put(key, piece[:n])); err != nil {
				return err
			}
			left -= int64(n)
		}
	}
	return nil
}

// A journalRestorer makes a journal's files from a backup.
type journalRestorer struct {
	dir   journal.Dir
	index *journal.Index
	name  string
	file  disk.File
}

// take is given every key of the backup.
func (r *journalRestorer) take(key, value []byte) (err error) {
	if bytes.Equal(key, noteKey(journal.Namespace, journal.IndexNote)) {
		r.index, err = journal.ParseIndex(value)
	}
	if key[0] != journalSpace {
		return err
	}
	if name := string(key[1:]); name != r.name || r.file == nil {
		if r.index == nil || !slices.ContainsFunc(r.index.Files(), func(f journal.File) bool { return f.Name == name }) {
			return record.ErrDamaged
		}
		if err := r.close(); err != nil {
			return err
		}
		r.name = name
		if r.file, err = r.dir.Create(name); err != nil {
			return err
		}
	}
	_, err = r.file.Write(value)
	return err
}

func (r *journalRestorer) close() error {
	file := r.file
	if file == nil {
		return nil
	}
	r.file = nil
	return errors.Join(file.Sync(), file.Close())
}

func (r *journalRestorer) finish() error {
	if err := r.close(); err != nil || r.index == nil {
		return err
	}
	return r.dir.Publish(r.index)
}
