// Package storagetest starts S3 and SFTP servers on loopback: two in the process and,
// under internal/servertest/with-storage, SeaweedFS, rclone and OpenSSH.
package storagetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/builtin"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/storage"
)

// The login of every S3 server, which is also the password of the SFTP server in the process.
const (
	User   = "weir"
	Secret = "test-secret"
)

// A Remote is a server, behind a proxy.
type Remote struct {
	// Root is an empty folder, and Settings the line of a pipeline that gives the login.
	Root, Settings string
	Proxy          *Proxy
	// Key and KnownHosts are the files of an SFTP server's login.
	Key, KnownHosts string

	// stop is nil for a server that cannot be restarted, and start for one in the process.
	stop    func()
	start   func() error
	closers []func()
}

// A Kind is a way to start a server.
type Kind struct {
	Name  string
	Start func() (*Remote, error)
}

// InProcess lists the servers that need no other program.
var InProcess = []Kind{{"S3", StartS3}, {"SFTP", StartSFTP}}

// Each runs a test, in parallel, on each real server if those are installed, and otherwise on each in the process.
func Each(t *testing.T, test func(*testing.T, *Remote)) {
	kinds := Real()
	if len(kinds) == 0 {
		kinds = InProcess
	}
	for _, kind := range kinds {
		t.Run(kind.Name, func(t *testing.T) {
			t.Parallel()
			test(t, Start(t, kind.Start))
		})
	}
}

// Start starts a server that lasts as long as a test.
func Start(t *testing.T, start func() (*Remote, error)) *Remote {
	t.Helper()
	r, err := start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return r
}

// Close stops the server and removes its data.
func (r *Remote) Close() {
	for _, closer := range slices.Backward(r.closers) {
		closer()
	}
}

// IsReal reports whether the server is another program.
func (r *Remote) IsReal() bool { return r.start != nil }

// Restart takes the server away for a moment.
func (r *Remote) Restart() (err error) {
	r.Proxy.SetDown(true)
	defer r.Proxy.SetDown(false)
	if r.stop == nil {
		time.Sleep(300 * time.Millisecond)
		return nil
	}
	r.stop()
	return r.start()
}

func (r *Remote) serveBy(address string) (err error) {
	if r.Proxy, err = NewProxy(address); err == nil {
		r.closers = append(r.closers, r.Proxy.Close)
	}
	return err
}

func (r *Remote) serveS3(address string) error {
	// Nothing may look for this machine's own credentials, here or in a command that a test runs.
	err := errors.Join(os.Setenv("AWS_EC2_METADATA_DISABLED", "true"), os.Setenv("AWS_CONFIG_FILE", os.DevNull), os.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull))
	if err := errors.Join(err, r.serveBy(address)); err != nil {
		return err
	}
	r.Root = "s3://usage/root"
	r.Settings = fmt.Sprintf("s3: {endpoint: 'http://%s', access_key_id: %s, secret_access_key: %s}\n", r.Proxy.Address, User, Secret)
	return nil
}

// Store returns a store of its own for the server. It keeps trying until its context ends.
func (r *Remote) Store() (storage.Store, error) {
	root, err := pipeline.ParseYAML("settings", []byte(r.Settings))
	if err != nil {
		return nil, err
	}
	places, err := pipeline.Places(root, pipeline.Options{Registry: builtin.Registry()})
	if err != nil {
		return nil, err
	}
	path := places.Location(r.Root)
	if err := places.Files.Refusal(); err != nil {
		return nil, err
	}
	return places.Files.Store(path, &component.Env{Durable: true, Log: slog.New(slog.DiscardHandler)}, disk.OS), nil
}

// Write makes a file appear whole.
func Write(ctx context.Context, store storage.Store, path string, content []byte) error {
	ticket, err := store.Stage(ctx, path, storage.Base(path), io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))))
	if err != nil {
		return err
	}
	return store.Publish(ctx, path, ticket, true)
}

// Read returns a file's content.
func Read(ctx context.Context, store storage.Store, path string) ([]byte, error) {
	info, err := store.Stat(ctx, path)
	if err != nil {
		return nil, err
	}
	return storage.ReadAll(ctx, store, info)
}
