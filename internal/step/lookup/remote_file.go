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
	// fetched is the file that was last returned, and seen the one that was last found.
	fetched, seen storage.Info
}

func remoteFileSource(path string, files *component.Files) component.RowSource {
	return component.RowSource{Name: path, Every: 2 * time.Second, NewFetcher: func(env *component.Env, _ []string) (component.Fetcher, error) {
		return &remoteFile{store: files.Store(path, env, nil), path: path}, nil
	}}
}

func (f *remoteFile) Fetch(ctx context.Context) ([]byte, error) {
	info, err := f.store.Stat(ctx, f.path)
	if err != nil {
		return nil, err
	}
	// Where files do not appear whole, a changed one must be seen twice.
	isSettled := info.Version != "" || info == f.seen || f.fetched.Path == ""
	f.seen = info
	if info == f.fetched || !isSettled {
		return nil, nil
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
