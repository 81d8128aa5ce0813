// Package filetext turns a stored file, or a pipe, into chunks of records. It is what the inputs of files share.
package filetext

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/storage"
)

// Open opens a file's bytes. Those of a remote file are fetched ahead.
func Open(ctx context.Context, store storage.Store, info storage.Info) (storage.File, error) {
	if storage.IsRemote(info.Path) {
		return storage.OpenDownload(ctx, store, info)
	}
	return store.Open(ctx, info)
}

// A Text is what a file held when it was found, decompressed. A stage may be put in front of it by replacing Reader.
type Text struct {
	io.Reader
	raw      *rawBytes
	unpacked io.Closer
}

// Unpack begins a file's text. Closing the result does not close the file.
func Unpack(file io.ReaderAt, info storage.Info, reading *codec.Reading) (*Text, error) {
	raw := &rawBytes{file: file, info: info}
	unpacked, err := reading.Unpack(raw)
	if err != nil {
		return nil, raw.explain(err)
	}
	return &Text{unpacked, raw, unpacked}, nil
}

// BytesRead counts those of the file itself.
func (t *Text) BytesRead() int64 { return min(t.raw.count.Load(), t.raw.info.Size) }

// Explain returns the StorageError behind an error in reading the text, if there is one. A decoder may have taken it for damage.
func (t *Text) Explain(err error) error { return t.raw.explain(err) }

type seekable interface{ Whole() *io.SectionReader }

// IsSeekable reports whether its format may read it out of order, which a stage in front of it would prevent.
func (t *Text) IsSeekable() bool {
	_, ok := t.Reader.(seekable)
	return ok
}

// Peek returns up to the first size bytes, without consuming them. Any error comes again when the text is read.
func (t *Text) Peek(size int) []byte {
	start := make([]byte, size)
	if whole, ok := t.Reader.(seekable); ok {
		n, _ := whole.Whole().ReadAt(start, 0)
		return start[:n]
	}
	n, rest := 0, t.Reader
	for n < size {
		more, err := rest.Read(start[n:])
		n += more
		if err != nil {
			rest = failing{err}
			break
		}
	}
	t.Reader = io.MultiReader(bytes.NewReader(start[:n]), rest)
	return start[:n]
}

type failing struct{ err error }

func (f failing) Read([]byte) (int, error) { return 0, f.err }

// Close releases the decompressor.
func (t *Text) Close() {
	_ = t.unpacked.Close() // it only repeats an error in reading
}

// A StorageError is a failure to get a file's bytes, and not a flaw in them.
type StorageError struct{ error }

func (e StorageError) Unwrap() error { return e.error }

// IsOfStorage reports whether an error is a StorageError.
func IsOfStorage(err error) bool {
	_, ok := errors.AsType[StorageError](err)
	return ok
}

// OfStorage makes a StorageError, unless err is nil.
func OfStorage(err error) error {
	if err == nil {
		return nil
	}
	return StorageError{err}
}

// rawBytes is a codec.File. It ends where the file did when it was found, so what a writer adds meanwhile is left for later.
type rawBytes struct {
	file    io.ReaderAt
	info    storage.Info
	offset  int64
	count   atomic.Int64
	failure atomic.Pointer[error]
}

func (r *rawBytes) Read(p []byte) (int, error) {
	// Some of the system's own files have text, and no size.
	if r.info.Size > 0 {
		p = p[:min(int64(len(p)), r.info.Size-r.offset)]
	}
	if len(p) == 0 {
		return 0, io.EOF
	}
	n, err := r.ReadAt(p, r.offset)
	r.offset += int64(n)
	if errors.Is(err, io.EOF) && r.offset < r.info.Size {
		err = storage.ErrChanged
		r.failure.CompareAndSwap(nil, &err)
	}
	return n, err
}

func (r *rawBytes) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.file.ReadAt(p, offset)
	r.count.Add(int64(n))
	if err != nil && !errors.Is(err, io.EOF) {
		r.failure.CompareAndSwap(nil, new(err))
	}
	return n, err
}

func (r *rawBytes) explain(err error) error {
	if failure := r.failure.Load(); failure != nil && err != nil && !errors.Is(err, component.ErrNotYet) {
		return StorageError{*failure}
	}
	return err
}

func (r *rawBytes) Stat() (fs.FileInfo, error) { return fileInfo{r.info}, nil }

type fileInfo struct{ storage.Info }

func (i fileInfo) Size() int64        { return i.Info.Size }
func (i fileInfo) Mode() fs.FileMode  { return i.Type }
func (i fileInfo) ModTime() time.Time { return i.Modified }
func (i fileInfo) IsDir() bool        { return false }
func (i fileInfo) Sys() any           { return nil }

// Describe says which file an error is about, once.
func Describe(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot read %s: %w", path, err)
}

// Facts begins the statistics of a file.
func Facts(path, status string) []byte {
	meta := record.JSON(codec.FileOrigin(path).Meta)
	object := meta.Member("file").AppendJSON([]byte(`{"file":`))
	object = meta.Member("path").AppendJSON(record.AppendName(object, "path"))
	return record.AppendQuoted(record.AppendName(object, "status"), []byte(status))
}

// fileExtensions leaves a number such as .001, which is often all that tells files apart.
var fileExtensions = regexp.MustCompile(`(?i)(\.[a-z]+)?(\.(gz|gzip|zst|zstd))?$`)

// Stem returns a name without its extensions.
func Stem(name string) string { return name[:fileExtensions.FindStringIndex(name)[0]] }

// ErrReadTwice refuses two inputs of one file.
func ErrReadTwice(path string) error {
	return component.Usagef("%s is read twice; read it once, and give that input to several steps with `from`", path)
}
