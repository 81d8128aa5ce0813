package format

import (
	"errors"
	"io"
	"os"

	"github.com/weir-stream/weir/internal/format/parquet"
)

// A File is a raw stream that Unpack can also read out of order, as Parquet needs.
type File interface {
	io.Reader
	io.ReaderAt
	Stat() (os.FileInfo, error)
}

// openParquet reads a file in place or, if there is only a stream, from a temporary copy.
func openParquet(raw, stream io.Reader) (io.ReadCloser, error) {
	if file, ok := raw.(File); ok {
		magic := make([]byte, len(parquet.Magic))
		_, _ = file.ReadAt(magic, 0) // this fails on a pipe, and differs in a compressed file
		if info, err := file.Stat(); err == nil && string(magic) == parquet.Magic {
			return parquet.NewReader(file, info.Size())
		}
	}
	spool, err := os.CreateTemp("", "weir-*.parquet")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(spool.Name()) // where the system allows this, not even a crash leaves it
	discard := func() error {
		defer os.Remove(spool.Name())
		return spool.Close()
	}
	size, err := io.Copy(spool, stream)
	if err != nil {
		return nil, errors.Join(err, discard())
	}
	rows, err := parquet.NewReader(spool, size)
	if err != nil {
		return nil, errors.Join(err, discard())
	}
	return readCloser{rows, closerFunc(func() error { return errors.Join(rows.Close(), discard()) })}, nil
}

type closerFunc func() error

func (f closerFunc) Close() error { return f() }
