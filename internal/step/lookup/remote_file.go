package lookup

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/storage"
)

// A remoteFile fetches a table from a bucket or the like.
type remoteFile struct {
	store storage.Store
	path  string
	// fetched is the file that was last returned.
	fetched storage.Info
}

const remoteLookEvery = 2 * time.Second

func remoteFileSource(path string, files *component.Files) component.RowSource {
	return component.RowSource{Name: path, Every: remoteLookEvery, NewFetcher: func(env *component.Env, _ []string) (component.Fetcher, error) {
		return &remoteFile{store: files.Store(path, env, nil), path: path}, nil
	}}
}

func (f *remoteFile) Fetch(ctx context.Context) ([]byte, error) {
	info, err := f.store.Stat(ctx, f.path)
	if err != nil || info == f.fetched {
		return nil, err
	}
	// Where files do not appear whole, a changed one must be seen twice.
	if info.Version == "" && f.fetched.Path != "" {
		if !component.Sleep(ctx, remoteLookEvery) {
			return nil, ctx.Err()
		}
		if again, err := f.store.Stat(ctx, f.path); err != nil || again != info {
			return nil, err
		}
	}
	file, err := storage.OpenDownload(ctx, f.store, info)
	if err != nil {
		return nil, err
	}
	content := make([]byte, info.Size)
	_, err = io.ReadFull(io.NewSectionReader(file, 0, info.Size), content)
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	f.fetched = info
	return content, nil
}

// Disconnect has nothing to do, since a store closes the connections that are idle.
func (*remoteFile) Disconnect() {}
