// Package local is the storage of this machine's own file system.
package local

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/storage"
)

// A Store is a storage.Store and a storage.Appender. Its tickets are the paths
// of hidden files. Publish and Move leave it to the caller to sync the folders,
// since one sync can serve many files.
type Store struct{ FS disk.FS }

func infoOf(path string, info fs.FileInfo) storage.Info {
	return storage.Info{Path: path, Type: info.Mode().Type(), Permissions: info.Mode().Perm(), Size: info.Size(), Modified: info.ModTime(), Changed: disk.ChangeTime(info)}
}

// List implements storage.Store.
func (s Store) List(_ context.Context, dir string, filter storage.Filter) (found []storage.Info, _ error) {
	names, err := s.FS.List(dir)
	if err != nil {
		return nil, err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !filter.Takes(name) })
	slices.Sort(names)
	for _, name := range names {
		path := filepath.Join(dir, name)
		switch info, err := s.FS.Lstat(path); {
		case err == nil:
			found = append(found, infoOf(path, info))
		case !errors.Is(err, fs.ErrNotExist):
			return nil, err
		}
	}
	return found, nil
}

// Stat implements storage.Store.
func (s Store) Stat(_ context.Context, path string) (storage.Info, error) {
	info, err := s.FS.Stat(path)
	if err != nil {
		return storage.Info{}, err
	}
	return infoOf(path, info), nil
}

// Lstat implements storage.Linker.
func (s Store) Lstat(_ context.Context, path string) (storage.Info, error) {
	info, err := s.FS.Lstat(path)
	if err != nil {
		return storage.Info{}, err
	}
	return infoOf(path, info), nil
}

// Open implements storage.Store.
func (s Store) Open(_ context.Context, file storage.Info) (storage.File, error) {
	return s.FS.Open(file.Path)
}

// Stage implements storage.Store.
func (s Store) Stage(_ context.Context, path, id string, content *io.SectionReader) (string, error) {
	dir := filepath.Dir(path)
	if err := disk.MakeDir(s.FS, dir, 0o777); err != nil {
		return "", err
	}
	ticket := filepath.Join(dir, ".weir-"+id)
	file, err := s.FS.Create(ticket, disk.Category)
	if err != nil {
		return "", err
	}
	_, err = io.Copy(file, io.NewSectionReader(content, 0, content.Size()))
	return ticket, errors.Join(err, file.Sync(), file.Close(), disk.SyncDir(s.FS, dir))
}

// Publish implements storage.Store.
func (s Store) Publish(ctx context.Context, path, ticket string, replace bool) error {
	if _, err := s.FS.Stat(ticket); err != nil {
		return err
	}
	if _, err := s.FS.Stat(path); err == nil && !replace {
		return &fs.PathError{Op: "publish", Path: path, Err: fs.ErrExist}
	}
	return s.Move(ctx, storage.Info{Path: ticket}, path)
}

// Discard implements storage.Store.
func (s Store) Discard(ctx context.Context, _, ticket string) error { return s.Remove(ctx, ticket) }

// Put implements storage.Store. A file that keeps its size is overwritten in
// place and not synced, so after a power cut it may be as it was before.
func (s Store) Put(_ context.Context, path string, content []byte) error {
	if info, err := s.FS.Stat(path); err != nil || info.Size() != int64(len(content)) {
		if err := disk.MakeDir(s.FS, filepath.Dir(path), 0o777); err != nil {
			return err
		}
		return disk.WriteFile(s.FS, path, content)
	}
	file, err := s.FS.OpenReadWrite(path, disk.Category)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(content, 0)
	return errors.Join(err, file.Close())
}

// Move implements storage.Store.
func (s Store) Move(_ context.Context, file storage.Info, to string) error {
	if err := disk.MakeDir(s.FS, filepath.Dir(to), 0o777); err != nil {
		return err
	}
	return s.FS.Rename(file.Path, to)
}

// Remove implements storage.Store.
func (s Store) Remove(_ context.Context, path string) error {
	if err := s.FS.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Append implements storage.Appender.
func (s Store) Append(path string) (disk.File, error) { return s.FS.OpenAppend(path, true) }
