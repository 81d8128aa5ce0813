package storage

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"
)

const wildcards = "*?["

var (
	escape   = strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]")
	unescape = strings.NewReplacer("[*]", "*", "[?]", "?", "[[]", "[")
	unwild   = strings.NewReplacer("[*]", "", "[?]", "", "[[]", "")
)

// Escape returns the pattern that matches only path.
func Escape(path string) string {
	server, rest := Split(path)
	return server + escape.Replace(rest)
}

// IsPattern reports whether a pattern can match more than one path.
func IsPattern(pattern string) bool {
	_, rest := Split(pattern)
	return strings.ContainsAny(unwild.Replace(rest), wildcards)
}

// IsAbsent reports whether an error says that nothing has a path.
func IsAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// PathIn returns the path that an error is about, if it says.
func PathIn(err error) string {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Path
	}
	return ""
}

// Glob returns what a pattern matches, with links followed. As in a shell, a wildcard does
// not match a hidden name, such as those of outputs being written. A pattern with
// no wildcard must match.
func Glob(ctx context.Context, store Store, pattern string) ([]Info, error) {
	if !IsPattern(pattern) {
		info, err := store.Stat(ctx, unescape.Replace(pattern))
		if err != nil {
			return nil, err
		}
		return []Info{info}, nil
	}
	dirs, err := globFolders(ctx, store, Dir(pattern))
	if err != nil {
		return nil, err
	}
	var found []Info
	for _, dir := range dirs {
		matches, err := store.List(ctx, dir, nameFilter(Base(pattern)))
		if err != nil && !IsAbsent(err) {
			return nil, err
		}
		for _, info := range matches {
			if info.Type == fs.ModeSymlink {
				if info, err = store.Stat(ctx, info.Path); err != nil {
					return nil, err
				}
			}
			found = append(found, info)
		}
	}
	return found, nil
}

func globFolders(ctx context.Context, store Store, pattern string) (dirs []string, _ error) {
	if !IsPattern(pattern) {
		return []string{unescape.Replace(pattern)}, nil
	}
	matches, err := Glob(ctx, store, pattern)
	for _, info := range matches {
		if info.Type.IsDir() {
			dirs = append(dirs, info.Path)
		}
	}
	return dirs, err
}

func nameFilter(pattern string) Filter {
	return Filter{
		Prefix: pattern[:strings.IndexAny(pattern+"*", wildcards+`\`)],
		Match: func(name string) bool {
			matched, _ := filepath.Match(pattern, name) // a pattern that is not valid matches nothing
			return matched && (name[0] != '.' || pattern[0] == '.')
		},
	}
}
