// Package filenote keeps notes about files, and finds them again after a project has moved.
package filenote

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strconv"
	"unicode/utf8"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/storage"
)

// Encode makes a note of v, which holds only text and numbers.
func Encode(key string, v any) component.Note {
	value, _ := json.Marshal(v) // such values cannot fail
	return component.Note{Key: key, Value: value}
}

// Decode reverses Encode.
func Decode(note component.Note, v any) error {
	if err := json.Unmarshal(note.Value, v); err != nil {
		return fmt.Errorf("the stored note %q is damaged: %w", note.Key, err)
	}
	return nil
}

// A Location names a file in two ways, so that it is still known after either the
// state folder or the whole project has been moved.
type Location struct {
	Absolute string `json:"absolute"`
	// Relative is to the state folder.
	Relative string `json:"relative"`
}

// Locate returns the location of a path, which need not exist.
func Locate(env *component.Env, path string) Location {
	absolute := component.RealPath(path)
	relative, err := filepath.Rel(component.RealPath(env.StateDir), absolute)
	if err != nil || storage.IsRemote(path) {
		relative = absolute
	}
	return Location{storable(absolute), storable(relative)}
}

// storable spells a path so that JSON, which would mend one that is not UTF-8, gives it back unchanged.
func storable(path string) string {
	path = filepath.ToSlash(path)
	if !utf8.ValidString(path) {
		return strconv.Quote(path)
	}
	return path
}

// Paths returns where the file may be now: where it was, and where it would be had it moved with the state folder.
func (l Location) Paths(env *component.Env) []string {
	paths := []string{l.Absolute, l.Relative}
	for i, path := range paths {
		if unquoted, err := strconv.Unquote(path); err == nil {
			paths[i] = unquoted
		}
	}
	if l.Absolute == l.Relative {
		return paths[:1]
	}
	return []string{paths[0], filepath.Join(component.RealPath(env.StateDir), paths[1])}
}

// An Index finds notes, each of which embeds a Location, by either name of their file.
type Index struct {
	// All holds the notes in order of key.
	All []component.Note

	byAbsolute, byRelative map[string]component.Note
	prefix                 string
	// taken holds their keys, each of which is where its file first was.
	taken map[string]bool
}

// Load indexes the notes whose keys start with prefix.
func Load(notes component.Notes, prefix string) (Index, error) {
	all, err := notes.List(prefix)
	index := Index{all, map[string]component.Note{}, map[string]component.Note{}, prefix, map[string]bool{}}
	for _, note := range all {
		var l Location
		if err := Decode(note, &l); err != nil {
			return index, err
		}
		index.byAbsolute[l.Absolute], index.byRelative[l.Relative], index.taken[note.Key] = note, note, true
	}
	return index, err
}

// Find decodes a file's note into v, if it has one, and returns the key to keep it under.
func (x Index) Find(l Location, v any) (key string, found bool) {
	note, found := x.byAbsolute[l.Absolute]
	if !found {
		note, found = x.byRelative[l.Relative]
	}
	if found {
		return note.Key, Decode(note, v) == nil
	}
	key = x.prefix + l.Absolute
	for x.taken[key] {
		key += "/" // no file's path ends so
	}
	return key, false
}
