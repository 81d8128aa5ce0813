package follow

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/connector/filetext"
)

// trace finds the file in which the position lies, if that is not the path, and those rotated after it.
func (f *follower) trace() error {
	if f.note.Offset > 0 {
		if err := f.open(f.path, f.note.Position); !errors.Is(err, codec.ErrChanged) && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	siblings, err := f.siblings()
	if err != nil {
		return err
	}
	if f.note.Offset == 0 {
		// With no text to go by, only the usual names count, and only if written since.
		for _, s := range siblings {
			if f.noted && s.ModTime().UnixNano() >= f.note.Since && rotatedSuffix.MatchString(strings.TrimPrefix(s.Name(), filepath.Base(f.path))) {
				f.rotated = append(f.rotated, f.beside(s))
			}
		}
		return nil
	}
	for _, s := range slices.Backward(siblings) {
		if err := f.open(f.beside(s), f.note.Position); errors.Is(err, codec.ErrChanged) {
			continue
		} else if err != nil {
			return err
		}
		f.rotated, _, err = f.rotatedAfter(s)
		f.traced = true
		return err
	}
	return nil
}

var (
	rotatedSuffix = regexp.MustCompile(`^[._-](\d[\d._T-]*|old)(\.gz|\.zst)?$`)
	// backupSuffix is what editors give the file as it was before an edit.
	backupSuffix = regexp.MustCompile(`(?i)(~|\.(bak|backup|orig|save|swp))$`)
	// varying is what differs among the names of one file's rotations.
	varying = regexp.MustCompile(`\d+|\.gz$|\.zst$`)
)

func (f *follower) beside(info fs.FileInfo) string {
	return filepath.Join(filepath.Dir(f.path), info.Name())
}

// siblings returns the files whose names start like the path's, oldest first.
func (f *follower) siblings() (found []fs.FileInfo, _ error) {
	name := filepath.Base(f.path)
	entries, err := os.ReadDir(filepath.Dir(f.path))
	for _, entry := range entries {
		if entry.Name() == name || !strings.HasPrefix(entry.Name(), filetext.Stem(name)) || backupSuffix.MatchString(entry.Name()) {
			continue
		}
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			found = append(found, info)
		}
	}
	// Of two as old, the higher number was rotated first.
	slices.SortFunc(found, func(a, b fs.FileInfo) int {
		return cmp.Or(a.ModTime().Compare(b.ModTime()), cmp.Compare(b.Name(), a.Name()))
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return found, err
}

// isBackedUp reports whether a file that was at the path now has the name of a backup beside it.
func (f *follower) isBackedUp(file fs.FileInfo) bool {
	entries, _ := os.ReadDir(filepath.Dir(f.path)) // siblings reports an error
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		if !backupSuffix.MatchString(entry.Name()) {
			return false
		}
		info, err := entry.Info()
		return err == nil && os.SameFile(info, file)
	})
}

// rotatedAfter lists the siblings that are newer than a file, and named as it now is, if it is among them.
func (f *follower) rotatedAfter(file fs.FileInfo) (paths []string, found bool, _ error) {
	siblings, err := f.siblings()
	at := slices.IndexFunc(siblings, func(s fs.FileInfo) bool { return os.SameFile(s, file) })
	if at < 0 {
		return nil, false, err
	}
	shape := varying.ReplaceAllString(siblings[at].Name(), "")
	for _, s := range siblings[at+1:] {
		if varying.ReplaceAllString(s.Name(), "") == shape {
			paths = append(paths, f.beside(s))
		}
	}
	return paths, true, nil
}
