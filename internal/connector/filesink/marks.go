package filesink

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/storage"
)

// marksFolder is beside an output's files or, with placeholders, beside the first of those.
const marksFolder = ".weir-outputs"

// A mark says that the files of a template belong to a state, and how far that state has got with them.
type mark struct {
	// Begun is the serial of the last commit whose publishing began, and Done that of the last for which it ended.
	Begun int64 `json:"begun"`
	Done  int64 `json:"done"`
	// Tag is the output's, and State the folder as it was then called.
	Tag     string `json:"tag"`
	State   string `json:"state"`
	Pattern string `json:"pattern"`
}

// A guest is the note, beside a mark, of a file that a one-shot run wrote where the mark's pattern reaches.
type guest struct {
	Size     int64 `json:"size"`
	Modified int64 `json:"modified"`
}

// marks reads and writes the marks in a store.
type marks struct {
	ctx   context.Context
	store storage.Store
	// own is the path of a durable output's mark.
	own string
	// found holds the marks of each folder that a one-shot run has looked in.
	found map[string][]foundMark
	// guests holds, by its file, the path of each guest note that a one-shot run must write.
	guests map[string]string
}

type foundMark struct {
	state   string
	pattern *regexp.Regexp
}

func markPath(dir, kind, name string) string {
	return storage.Join(dir, marksFolder, fmt.Sprintf("%s-%016x", kind, xxh3.HashString(name)))
}

// read decodes a small file into v, and reports whether there was one that could be decoded.
func (m *marks) read(path string, v any) (bool, error) {
	const largest = 64 << 10
	info, err := m.store.Stat(m.ctx, path)
	if err != nil || info.Size > largest {
		return false, unlessAbsent(err)
	}
	text, err := storage.ReadAll(m.ctx, m.store, info)
	return err == nil && json.Unmarshal(text, v) == nil, unlessAbsent(err)
}

// readOwn returns the output's mark, or an empty one if it is absent or another state's.
func (m *marks) readOwn(tag string) (mark, error) {
	var found mark
	if ok, err := m.read(m.own, &found); !ok || found.Tag != tag {
		return mark{}, err
	}
	return found, nil
}

// writeMark records how far publishing has got. A mark keeps its size, so that it can be overwritten in place.
func (s *sink) writeMark(begun, done int64) error {
	const roomForSerials = 40
	text, _ := json.Marshal(mark{begun, done, s.head.Tag, s.stateName, s.pattern()}) // it holds only text and numbers
	padding := strings.Repeat(" ", roomForSerials-len(fmt.Sprint(begun, done)))
	err := s.store.Put(s.ctx, s.marks.own, append(text, padding+"\n"...))
	if errors.Is(err, fs.ErrPermission) && s.isPlain() {
		return nil // a file may be granted without its folder
	}
	return writeError(s.root, err)
}

// admitGuest refuses to let a one-shot run replace a durable state's file. there is the file at the path, if any.
func (m *marks) admitGuest(file string, there storage.Info) error {
	state, notePath := m.ownerOf(file)
	if notePath == "" {
		return nil
	}
	m.guests[file] = notePath
	var earlier guest
	if _, err := m.read(notePath, &earlier); err != nil || there.Size == 0 || earlier == guestOf(there) {
		return writeError(file, err)
	}
	return component.Usagef("%s belongs to the durable state %s, and this run, which has no state, would replace it; "+
		"add --state to go on with that state, or write somewhere else, or move the file away", file, state)
}

func guestOf(info storage.Info) guest { return guest{info.Size, info.Modified.UnixNano()} }

// ownerOf returns the state whose mark reaches a file, and the path of the file's guest note. Both are empty if there is none.
func (m *marks) ownerOf(file string) (state, notePath string) {
	file = component.RealPath(file)
	under := storage.Base(file)
	for dir := storage.Dir(file); ; dir = storage.Dir(dir) {
		for _, found := range m.in(dir) {
			if found.pattern.MatchString(under) {
				return found.state, markPath(dir, "guest", under)
			}
		}
		if storage.Dir(dir) == dir {
			return "", ""
		}
		under = path.Join(storage.Base(dir), under)
	}
}

// in returns a folder's marks. Those that cannot be read, as in a folder of another user's, count as absent.
func (m *marks) in(dir string) []foundMark {
	if found, ok := m.found[dir]; ok {
		return found
	}
	const prefix = "output-"
	var found []foundMark
	files, _ := m.store.List(m.ctx, storage.Join(dir, marksFolder), storage.Filter{Prefix: prefix, Match: func(name string) bool { return strings.HasPrefix(name, prefix) }})
	for _, file := range files {
		var k mark
		if ok, _ := m.read(file.Path, &k); !ok || k.Pattern == "" {
			continue
		}
		if pattern, err := regexp.Compile(k.Pattern); err == nil {
			found = append(found, foundMark{cmp.Or(k.State, k.Tag), pattern})
		}
	}
	m.found[dir] = found
	return found
}

// noteGuests is called once a one-shot run's files are published.
func (m *marks) noteGuests() error {
	for file, notePath := range m.guests {
		info, err := m.store.Stat(m.ctx, file)
		if err == nil {
			text, _ := json.Marshal(guestOf(info)) // it holds only numbers
			err = m.store.Put(m.ctx, notePath, text)
		}
		if err := unlessAbsent(err); err != nil {
			return writeError(notePath, err)
		}
	}
	return nil
}
