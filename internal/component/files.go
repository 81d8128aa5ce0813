package component

import (
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/weir-stream/weir/internal/storage"
)

// Files collects the files that a pipeline uses, so that no output lands on an
// input or on another output.
type Files struct {
	// Jail is nil unless the pipeline is confined.
	Jail *Jail
	// Storage holds the kinds of remote storage by scheme, and servers those of the paths that Build.Location has given.
	Storage map[string]Storage
	servers map[string]Server

	read, written []Text
	watched       []watchedFolder
	refusal       error

	// These are the same with links resolved, for Has, which is called while the pipeline runs.
	resolve         sync.Once
	patterns, paths []string
}

func (f *Files) admit(path string, written Text) bool {
	if storage.IsRemote(path) || f.Jail.Check(path) == nil {
		return true
	}
	f.refuse(written.At.Errorf("cannot use %s: %v", written.Value, ErrOutsideJail))
	return false
}

func (f *Files) refuse(err error) {
	if f.refusal == nil {
		f.refusal = err
	}
}

// Refusal returns the error for the first path that cannot be used, such as one beyond the jail.
func (f *Files) Refusal() error { return f.refusal }

// Written lists the files that will be written.
func (f *Files) Written() []Text { return f.written }

// Reads declares a file, or a glob pattern of files, that will be read.
func (f *Files) Reads(pattern string, at Position) {
	f.read = append(f.read, Text{pattern, at})
	if f.Jail != nil && f.refusal == nil {
		matches, _ := filepath.Glob(pattern)
		for _, match := range matches {
			f.admit(match, Text{pattern, at})
		}
	}
}

type watchedFolder struct {
	dir   string
	takes func(name string) bool
}

// Watches declares which names of a folder an input takes. It is more exact than the pattern that it gives to Reads.
func (f *Files) Watches(dir string, takes func(name string) bool) {
	f.watched = append(f.watched, watchedFolder{RealPath(dir), takes})
}

// Uses reports whether a file in a watched folder is one that the pipeline takes, writes, or reads by name.
func (f *Files) Uses(path string) bool {
	f.resolve.Do(f.resolvePaths)
	dir, name := RealPath(storage.Dir(path)), storage.Base(path)
	path = storage.Join(dir, name)
	return slices.Contains(f.paths, path) || slices.Contains(f.patterns, path) ||
		slices.ContainsFunc(f.watched, func(w watchedFolder) bool { return w.dir == dir && w.takes(name) })
}

// Writes declares a file that will be written.
func (f *Files) Writes(path string, at Position) {
	f.written = append(f.written, Text{path, at})
	f.admit(path, Text{path, at})
}

// Has reports whether a path, which need not exist, is one that was declared.
func (f *Files) Has(path string) bool {
	f.resolve.Do(f.resolvePaths)
	path = RealPath(path)
	return slices.Contains(f.paths, path) || slices.ContainsFunc(f.patterns, func(pattern string) bool {
		matched, _ := filepath.Match(pattern, path)
		return matched || pattern == path
	})
}

func (f *Files) resolvePaths() {
	for _, in := range f.read {
		f.patterns = append(f.patterns, RealPath(in.Value))
	}
	for _, out := range f.written {
		f.paths = append(f.paths, RealPath(out.Value))
	}
}

// Check refuses an output that is also an input or another output.
func (f *Files) Check() error {
	for i, out := range f.written {
		if info, err := os.Stat(out.Value); err == nil && !info.Mode().IsRegular() {
			continue
		}
		for _, in := range f.read {
			if covers(in.Value, out.Value) {
				return out.At.Errorf("the output %s is also an input (%s); write it somewhere else", out.Value, in.Value)
			}
		}
		for _, other := range f.written[:i] {
			if sameFile(other.Value, out.Value) {
				return out.At.Errorf("%s is written twice; use one output with several names in `from`", out.Value)
			}
		}
	}
	return nil
}

// CheckStreams refuses a standard stream that the shell has tied to a file that is also used the other way.
func (f *Files) CheckStreams(readsStdin, writesStdout bool) error {
	redirected := Files{read: slices.Clone(f.read), written: slices.Clone(f.written)}
	if readsStdin {
		redirected.Reads("/dev/stdin", Position{})
	}
	if writesStdout {
		redirected.Writes("/dev/stdout", Position{})
	}
	return redirected.Check()
}

func covers(pattern, path string) bool {
	if matched, _ := filepath.Match(RealPath(pattern), RealPath(path)); matched || sameFile(pattern, path) {
		return true
	}
	matches, _ := filepath.Glob(pattern)
	for _, match := range matches {
		if sameFile(match, path) {
			return true
		}
	}
	return false
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA != nil || errB != nil {
		return RealPath(a) == RealPath(b)
	}
	return os.SameFile(infoA, infoB)
}

// RealPath makes a path absolute and resolves the links in as much of it as exists.
func RealPath(path string) string {
	if storage.IsRemote(path) {
		return storage.Join(path)
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if dir := filepath.Dir(path); dir != path {
		return filepath.Join(RealPath(dir), filepath.Base(path))
	}
	return path
}
