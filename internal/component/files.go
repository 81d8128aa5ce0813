package component

import (
	"os"
	"path/filepath"
)

// Files collects the files that a pipeline uses, so that no output lands on an
// input or on another output.
type Files struct {
	read, written []Text
}

// Reads declares a file, or a glob pattern of files, that will be read.
func (f *Files) Reads(pattern string, at Position) { f.read = append(f.read, Text{pattern, at}) }

// Writes declares a file that will be written.
func (f *Files) Writes(path string, at Position) { f.written = append(f.written, Text{path, at}) }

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
