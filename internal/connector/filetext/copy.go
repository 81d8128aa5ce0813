package filetext

import (
	"bytes"
	"errors"
	"io"
	"os"

	"github.com/weir-stream/weir/internal/storage"
)

// Copy fetches a remote file, so that it can be read several times. It is kept in memory if it is small, and otherwise in a temporary file.
func Copy(file *storage.Download, size int64) (storage.File, error) {
	if size <= storage.BlockSize {
		whole := make([]byte, size)
		_, err := io.ReadFull(io.NewSectionReader(file, 0, size), whole)
		return memoryFile{bytes.NewReader(whole)}, err
	}
	spool, err := os.CreateTemp("", "weir-*.input")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(spool.Name()) // where the system allows this, not even a crash leaves it
	copied := temporaryFile{spool}
	if _, err := file.WriteTo(spool); err != nil {
		return nil, errors.Join(err, copied.Close())
	}
	return copied, nil
}

type memoryFile struct{ *bytes.Reader }

func (memoryFile) Close() error { return nil }

type temporaryFile struct{ file *os.File }

func (f temporaryFile) ReadAt(p []byte, offset int64) (int, error) { return f.file.ReadAt(p, offset) }

func (f temporaryFile) Close() error {
	defer os.Remove(f.file.Name())
	return f.file.Close()
}
