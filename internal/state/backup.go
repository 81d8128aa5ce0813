package state

import (
	"bufio"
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
	"github.com/weir-stream/weir/internal/record"
)

// A backup is one zstd stream, which has a checksum: a header line, each key
// and value with its length, and an empty key to end.
const backupHeader = "weir backup %d\n"

// Backup writes one commit's worth of state. It is safe while the pipeline runs.
func (s *Store) Backup(w io.Writer) error {
	z, err := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest))
	if err != nil {
		return err
	}
	buf := fmt.Appendf(nil, backupHeader, FormatVersion)
	err = s.scan(nil, nil, func(key, value []byte) (bool, error) {
		_, err := z.Write(record.AppendBytes(record.AppendBytes(buf, key), value))
		buf = buf[:0]
		return true, err
	})
	if err == nil {
		_, err = z.Write(record.AppendBytes(buf, nil))
	}
	return errors.Join(err, z.Close())
}

// Restore makes a new state folder from a backup. The folder appears only when it is whole.
func Restore(backup io.Reader, dir string, options Options) error {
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
	if err := errors.Join(s.restore(backup), s.Close()); err != nil {
		return errors.Join(err, files.RemoveAll(partial))
	}
	if err := files.Remove(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return disk.Rename(files, partial, dir)
}

func (s *Store) restore(backup io.Reader) error {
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
	if err := readBackup(r, c); err != nil {
		return fmt.Errorf("the backup is damaged or cut short: %w", err)
	}
	c.write(pebble.NoSync)
	if err := errors.Join(s.loadSerial(), c.Apply()); err != nil {
		return err
	}
	return s.Tidy(false)
}

func readBackup(r *bufio.Reader, c *Commit) error {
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
		c.set(key, value)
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
