package file

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"path/filepath"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/disk"
)

// A place names a file in two ways, so that it is still known after either the
// state folder or the whole project has been moved.
type place struct {
	Absolute string `json:"absolute"`
	// Relative is to the state folder.
	Relative string `json:"relative"`
}

func placeOf(env *component.Env, path string) place {
	p := place{Absolute: component.RealPath(path)}
	var err error
	if p.Relative, err = filepath.Rel(component.RealPath(env.StateDir), p.Absolute); err != nil {
		p.Relative = p.Absolute
	}
	return place{storable(p.Absolute), storable(p.Relative)}
}

// storable spells a path so that JSON, which would mend one that is not UTF-8, gives it back unchanged.
func storable(path string) string {
	if path = filepath.ToSlash(path); !utf8.ValidString(path) {
		return strconv.Quote(path)
	}
	return path
}

// noteIndex finds notes by either name of their file.
type noteIndex struct {
	byAbsolute, byRelative map[string]component.Note
	prefix                 string
	// taken holds their keys, each of which is where its file first was.
	taken map[string]bool
}

func indexNotes(notes component.Notes, prefix string) (noteIndex, error) {
	all, err := notes.List(prefix)
	index := noteIndex{map[string]component.Note{}, map[string]component.Note{}, prefix, map[string]bool{}}
	for _, note := range all {
		var p place
		if err := json.Unmarshal(note.Value, &p); err != nil {
			return index, fmt.Errorf("the stored position of %s is damaged: %w", note.Key, err)
		}
		index.byAbsolute[p.Absolute], index.byRelative[p.Relative], index.taken[note.Key] = note, note, true
	}
	return index, err
}

// find decodes a file's note into v, if it has one, and returns the key to keep it under.
func (x noteIndex) find(p place, v any) (key string, found bool) {
	note, found := x.byAbsolute[p.Absolute]
	if !found {
		note, found = x.byRelative[p.Relative]
	}
	if found {
		return note.Key, json.Unmarshal(note.Value, v) == nil
	}
	key = x.prefix + p.Absolute
	for x.taken[key] {
		key += "/" // no file's path ends so
	}
	return key, false
}

// A history is what earlier runs consumed of an input's files.
type history struct {
	files map[string]*consumed
}

// consumed is one file's note.
type consumed struct {
	place
	codec.Position
	// Size and Changed are set once the file has been read to its end.
	Size    int64 `json:"size,omitempty"`
	Changed int64 `json:"changed,omitempty"`

	key   string
	known bool
}

func openHistory(env *component.Env, paths []string) (*history, error) {
	index, err := indexNotes(env.Notes, "")
	if err != nil {
		return nil, err
	}
	h := &history{files: map[string]*consumed{}}
	for _, path := range paths {
		c, p := new(consumed), placeOf(env, path)
		c.key, c.known = index.find(p, c)
		if c.place != p {
			c.Changed = 0 // so that it is noted again: after a second move, neither old name would find it
		}
		if c.place, h.files[path] = p, c; !env.Claim(c.key) {
			return nil, component.Usagef("%s is read twice; read it once, and give that input to several steps with `from`", path)
		}
	}
	return h, nil
}

func (h *history) find(path string) (*consumed, bool) { return h.files[path], h.files[path].known }

// isSurelySame spares reading a finished file again just to find that it has not changed.
func (c *consumed) isSurelySame(info fs.FileInfo) bool {
	return c.Changed != 0 && c.Size == info.Size() && c.Changed == disk.ChangeTime(info).UnixNano()
}

func (h *history) note(f *openFile, finished bool) component.Note {
	// A change soon after the last one might not move a coarse file clock.
	const clockResolution = 2 * time.Second
	c := h.files[f.path]
	c.Position, c.Size, c.Changed = f.reader.Position(), 0, 0
	if finished && f.opened.Sub(disk.ChangeTime(f.info)) > clockResolution {
		c.Size, c.Changed = f.info.Size(), disk.ChangeTime(f.info).UnixNano()
	}
	value, _ := json.Marshal(c) // it holds only text and numbers
	return component.Note{Key: c.key, Value: value}
}
