package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/storage"
)

// A vault writes and reads backups, on this machine or on a server.
type vault struct {
	registry *component.Registry
	// login is the pipeline that says how to reach servers, if any.
	login string
	// ctx is that of the command that is running.
	ctx context.Context
}

func (v *vault) serve(cmd *cobra.Command) {
	cmd.Flags().StringVar(&v.login, "login", "", "reach a FILE on a server with the s3 and sftp settings of `PIPELINE`")
	cmd.PreRun = func(cmd *cobra.Command, _ []string) { v.ctx = cmd.Context() }
}

// storeOf returns the store of a remote path, and the path as that takes it.
func (v *vault) storeOf(path string) (_ storage.Store, _ string, err error) {
	var root *component.Node
	if v.login != "" {
		root, err = new(loader).read(v.login)
	}
	if err != nil {
		return nil, "", err
	}
	places, err := pipeline.Places(root, pipeline.Options{Registry: v.registry, Dir: filepath.Dir(v.login)})
	if err != nil {
		return nil, "", err
	}
	path = places.Location(path)
	if err := places.Files.Refusal(); err != nil {
		return nil, "", err
	}
	return places.Files.Store(path, component.DetachedEnv(slog.Default()), disk.OS), path, nil
}

func (v *vault) backup(s *stateCommand, args []string) error {
	save := saveHere
	if storage.IsRemote(args[0]) {
		save = v.saveOnServer
	}
	if err := save(args[0], s.Backup); err != nil {
		return err
	}
	return s.print(fmt.Appendf(nil, `{"backup":%s}`, record.Text(args[0]).AppendJSON(nil)))
}

func saveHere(path string, write func(io.Writer) error) error {
	// A backup is as private as the folder, and never replaces an earlier one.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

func (v *vault) saveOnServer(path string, write func(io.Writer) error) error {
	store, path, err := v.storeOf(path)
	if err != nil {
		return err
	}
	spool, err := os.CreateTemp("", "weir-*.backup")
	if err != nil {
		return err
	}
	defer os.Remove(spool.Name())
	defer spool.Close()
	written := write(spool)
	size, err := spool.Seek(0, io.SeekCurrent)
	if err := cmp.Or(written, err); err != nil {
		return err
	}
	ticket, err := store.Stage(v.ctx, path, rand.Text(), io.NewSectionReader(spool, 0, size))
	if err != nil {
		return &fs.PathError{Op: "cannot write", Path: path, Err: err}
	}
	if err := store.Publish(v.ctx, path, ticket, false); err != nil {
		return errors.Join(&fs.PathError{Op: "cannot write", Path: path, Err: err}, store.Discard(v.ctx, path, ticket))
	}
	return nil
}

func (v *vault) restore(path, dir string) error {
	if storage.IsRemote(path) {
		return v.restoreFromServer(path, dir)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(engine.Restore(file, dir), file.Close())
}

func (v *vault) restoreFromServer(path, dir string) error {
	store, path, err := v.storeOf(path)
	if err != nil {
		return err
	}
	info, err := store.Stat(v.ctx, path)
	if err != nil {
		return &fs.PathError{Op: "cannot read", Path: path, Err: err}
	}
	file, err := storage.OpenDownload(v.ctx, store, info)
	if err != nil {
		return err
	}
	return errors.Join(engine.Restore(io.NewSectionReader(file, 0, info.Size), dir), file.Close())
}
