package storage

import (
	"path"
	"path/filepath"
	"strings"
)

// These functions are those of path/filepath, for a path that may also be a URL.
// What follows a URL's host is a path as it stands: nothing in it is escaped.

// Split parts a remote path into its server, such as s3://bucket, and the path there. A local path has no server.
func Split(p string) (server, rest string) {
	scheme, after, found := strings.Cut(p, "://")
	isLetters := strings.Trim(scheme, "abcdefghijklmnopqrstuvwxyz0123456789") == ""
	if !found || !isLetters || len(scheme) < 2 {
		return "", p
	}
	host, rest, _ := strings.Cut(after, "/")
	return scheme + "://" + host, "/" + rest
}

// IsRemote reports whether a path is a URL.
func IsRemote(p string) bool {
	server, _ := Split(p)
	return server != ""
}

// Join puts names after a folder.
func Join(dir string, names ...string) string {
	server, rest := Split(dir)
	if server == "" {
		return filepath.Join(append([]string{dir}, names...)...)
	}
	return server + path.Join(append([]string{rest}, names...)...)
}

// Dir returns the folder that holds a path. A root is its own folder.
func Dir(p string) string {
	server, rest := Split(p)
	if server == "" {
		return filepath.Dir(p)
	}
	return server + path.Dir(rest)
}

// Base returns a path's last name.
func Base(p string) string {
	if IsRemote(p) {
		return path.Base(p)
	}
	return filepath.Base(p)
}
