package state

import (
	"encoding/binary"
	"errors"
	"io"
	"path/filepath"
)

// Pebble takes a damaged log for one that a crash cut short, and opens at an
// earlier commit. So each commit's serial number is also written to a file of
// its own, the commit marker. It needs no sync, since it may be behind but never ahead.

func (s *Store) writeCommitMarker(serial uint64) error {
	var text [16]byte
	binary.BigEndian.PutUint64(text[:], serial)
	binary.BigEndian.PutUint64(text[8:], ^serial)
	if _, err := s.commitMarker.WriteAt(text[:], 0); err != nil {
		return s.explain(err)
	}
	return nil
}

// readCommitMarker returns 0 if the marker is missing or torn.
func (s *Store) readCommitMarker() uint64 {
	file, err := s.options.FS.Open(filepath.Join(s.dir, commitMarkerFile))
	if err != nil {
		return 0
	}
	defer file.Close()
	var text [16]byte
	if _, err := io.ReadFull(file, text[:]); err != nil || binary.BigEndian.Uint64(text[:]) != ^binary.BigEndian.Uint64(text[8:]) {
		return 0
	}
	return binary.BigEndian.Uint64(text[:])
}

// verify opens the database without changing it, and refuses one that has lost commits.
func (s *Store) verify(committed uint64) error {
	if err := s.openDatabase(true); err != nil {
		return err
	}
	err := errors.Join(s.loadSerial(), s.guard(s.db.Close))
	s.db = nil
	if err == nil && s.serial.Load() < committed {
		return s.damaged(errors.New("its last commits are missing"))
	}
	return err
}
