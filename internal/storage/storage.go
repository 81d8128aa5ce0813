// Package storage says what Weir needs of a place where files live. Each kind of
// place is a package below this one.
package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"time"

	"github.com/weir-stream/weir/internal/disk"
)

// A Store holds files. It takes whole paths as users write them, such as
// s3://bucket/key, and is safe for any number of goroutines. A remote store
// repeats what fails for a passing reason, so its errors are final.
//
// A file that is not there gives an error that is fs.ErrNotExist.
type Store interface {
	// List returns what is directly in a folder and passes a filter, in order of name. It follows no link.
	List(ctx context.Context, dir string, filter Filter) ([]Info, error)
	// Stat follows links.
	Stat(ctx context.Context, path string) (Info, error)
	// Open opens a file that List or Stat has found.
	Open(ctx context.Context, file Info) (File, error)

	// Stage stores a file's content where no reader sees it, and returns a ticket for
	// it that outlives the process. id is a name that no other staged file has.
	Stage(ctx context.Context, path, id string, content *io.SectionReader) (ticket string, err error)
	// Publish makes a staged file appear, whole, and spends its ticket in the same
	// instant, so that it cannot appear twice. A spent ticket gives fs.ErrNotExist.
	// Unless replace is set, a file that is in the way gives fs.ErrExist.
	Publish(ctx context.Context, path, ticket string, replace bool) error
	// Discard removes a staged file, if it is still there.
	Discard(ctx context.Context, path, ticket string) error

	// Put writes a few bytes of Weir's own bookkeeping.
	Put(ctx context.Context, path string, content []byte) error
	// Move renames a file that List or Stat has found, within the store. If it is cut short, the file may have both names.
	Move(ctx context.Context, file Info, to string) error
	// Remove removes a file, if it is there.
	Remove(ctx context.Context, path string) error
}

// ErrChanged means that a file is no longer the one that was found.
var ErrChanged = errors.New("it changed while it was being read")

// An Appender is a Store whose files can be added to.
type Appender interface {
	// Append opens a file, which it makes if need be, so that every write goes to its end.
	Append(path string) (disk.File, error)
}

// A Linker is a Store that has links.
type Linker interface {
	// Lstat is Stat without following one.
	Lstat(ctx context.Context, path string) (Info, error)
}

// A File is open for reading, by several goroutines at once.
type File interface {
	io.ReaderAt
	io.Closer
}

// Info describes a file or a folder.
type Info struct {
	Path string
	Type fs.FileMode
	// Permissions is 0 where the store has none to pass on.
	Permissions fs.FileMode
	Size        int64
	Modified    time.Time
	// Changed is when it last changed, in a way that copying tools cannot set if the store knows.
	Changed time.Time
	// Version differs for different content, in a store whose files appear only whole. Elsewhere it is empty.
	Version string
}

// Name returns the last part of the path.
func (i Info) Name() string { return Base(i.Path) }

// A Filter picks names. Its zero value picks all.
type Filter struct {
	// Prefix begins every name that Match takes, which spares a server from listing the rest.
	Prefix string
	Match  func(name string) bool
}

// Takes reports whether a name passes.
func (f Filter) Takes(name string) bool { return f.Match == nil || f.Match(name) }

// ReadAll returns the whole of a small file.
func ReadAll(ctx context.Context, store Store, info Info) ([]byte, error) {
	file, err := store.Open(ctx, info)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content := make([]byte, info.Size)
	_, err = io.ReadFull(io.NewSectionReader(file, 0, info.Size), content)
	return content, err
}
