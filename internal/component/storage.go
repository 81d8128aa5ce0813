package component

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/storage"
	"github.com/weir-stream/weir/internal/storage/local"
)

// Storage is a kind of remote storage, with the settings that stand under its scheme at the top of a pipeline.
// It checks an address, such as s3://bucket, and connects only when the server is first used.
type Storage func(address *url.URL) (Server, error)

// A Server gives its store to an input or output. All of those share its connections.
// env says how long to keep trying, and where to report.
type Server func(env *Env) storage.Store

// Location is Path for a file that may also be on a server. It is reached through Files.Store.
func (b *Build) Location(path string) string {
	if !storage.IsRemote(path) {
		return b.Path(path)
	}
	if err := b.Files.addServer(path); err != nil {
		b.Files.refuse(b.At.Errorf("cannot use %s: %v", withoutPassword(path), err))
		return nowhere
	}
	return storage.Join(path)
}

func (f *Files) addServer(path string) error {
	server, _ := storage.Split(path)
	if f.servers[server] != nil {
		return nil
	}
	scheme, _, _ := strings.Cut(server, ":")
	address, err := url.Parse(server)
	switch {
	case f.Storage[scheme] == nil:
		return fmt.Errorf("a path is on this machine, or starts with %s://", strings.Join(slices.Sorted(maps.Keys(f.Storage)), ":// or "))
	case withoutPassword(path) != path:
		return fmt.Errorf("a path is logged and stored, so it cannot have a password; give that under `%s` at the top of the pipeline", scheme)
	case err != nil || address.Hostname() == "" || address.RawQuery+address.Fragment != "":
		return errors.New("it does not name a server")
	}
	if f.servers == nil {
		f.servers = map[string]Server{}
	}
	f.servers[server], err = f.Storage[scheme](address)
	return err
}

// passwordInPath allows for a password with any character in it, which a URL could not have.
var passwordInPath = regexp.MustCompile(`^(\w+://[^/:]*:)(?:[^/]*|\D.*)@`)

func withoutPassword(path string) string { return passwordInPath.ReplaceAllString(path, "$1...@") }

// Store returns the store of a path that Location gave. A local one uses the given file system, within the jail.
func (f *Files) Store(path string, env *Env, files disk.FS) storage.Store {
	if address, _ := storage.Split(path); address != "" {
		return f.servers[address](env)
	}
	return local.Store{FS: f.Jail.Around(files)}
}

// Reaches reports whether Store can be given a path that came from elsewhere.
func (f *Files) Reaches(path string) bool {
	address, _ := storage.Split(path)
	return address == "" || f.servers[address] != nil
}

// IsStateFolder reports whether a folder holds any pipeline's state.
func IsStateFolder(files disk.FS, dir string) bool {
	for _, name := range []string{"FORMAT", "COMMITTED"} {
		if _, err := files.Stat(filepath.Join(dir, name)); err != nil {
			return false
		}
	}
	return true
}
