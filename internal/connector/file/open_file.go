package file

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync/atomic"
	"time"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
)

// An openFile is a file being read.
type openFile struct {
	path   string
	info   fs.FileInfo
	opened time.Time
	env    *component.Env
	reader *codec.Reader
	// raw counts the bytes read from the file itself.
	raw     atomic.Int64
	closers []io.Closer

	// tracked says that its position is committed. resumed holds until new text is found.
	tracked, resumed, skipped bool
}

// openPath opens a file. The text of a regular one passes through filter, if that is not nil.
func openPath(ctx context.Context, path string, env *component.Env, reading *codec.Reading, filter func(io.Reader) io.Reader) (*openFile, error) {
	if err := env.Fence.Check(path); err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	f := &openFile{path: path, info: info, opened: time.Now(), env: env}
	if !info.Mode().IsRegular() {
		// Even opening a named pipe waits for its writer.
		text := startPump(ctx, func() (io.ReadCloser, error) { return os.Open(path) }, reading, env.Wake)
		f.reader = reading.NewReader(text, codec.FileOrigin(path), env.ChunkSize)
		f.closers = []io.Closer{f.reader}
		return f, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	text, err := reading.Unpack(countingReader{file, &f.raw})
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	var filtered io.Reader = text
	if filter != nil {
		filtered = filter(text)
	}
	f.reader = reading.NewReader(filtered, codec.FileOrigin(path), env.ChunkSize)
	f.closers = []io.Closer{f.reader, text, file}
	if f.tracked = env.Durable; f.tracked {
		f.reader.Track()
	}
	return f, nil
}

func (f *openFile) next(c *component.Chunk) error {
	if f.skipped {
		return io.EOF
	}
	err := f.reader.Next(c)
	if f.resumed && errors.Is(err, io.EOF) {
		f.env.Count("files already read", 1)
	} else if f.resumed {
		f.env.Count("files continued", 1)
	}
	f.resumed = false
	return err
}

func (f *openFile) close() error {
	closers := f.closers
	f.closers = nil
	var errs []error
	for _, c := range closers {
		errs = append(errs, c.Close())
	}
	return errors.Join(errs...)
}

// A countingReader is a codec.File.
type countingReader struct {
	codec.File
	count *atomic.Int64
}

func (r countingReader) Read(p []byte) (int, error) {
	n, err := r.File.Read(p)
	r.count.Add(int64(n))
	return n, err
}

func (r countingReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.File.ReadAt(p, offset)
	r.count.Add(int64(n))
	return n, err
}
