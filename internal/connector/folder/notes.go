package folder

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/filenote"
)

// The kinds of note that a folder has, each followed by a name.
const (
	readingNote  = "reading/" // a drop's key: its progress
	moveNote     = "move/"    // a drop's key: its move
	leftNote     = "left/"    // a drop's key: the file that was left there
	nameNote     = "name/"    // a file's name: its memory
	contentNote  = "content/" // a file's hash: its memory
	expiryNote   = "expiry/"  // an hour, then a memory's key: nothing
	seriesNote   = "series/"  // a series' name: the series
	sweptNote    = "swept"    // the first hour that may still have expiry notes
	movedNote    = "moved"    // a time by which all its moves had been made, but for those that have notes
	restoredNote = "restored" // the last restore after which the archive was checked
)

// A notebook reads a folder's notes as they will be once all that it has set is committed.
type notebook struct {
	notes  component.Notes
	prefix string
	// unsent holds the notes for the next chunk.
	unsent []component.Note

	mu          sync.Mutex
	uncommitted map[string]*component.Note
}

func openNotebook(notes component.Notes, here filenote.Location) (*notebook, error) {
	const folders = "folder/"
	index, err := filenote.Load(notes, folders)
	key, _ := index.Find(here, new(filenote.Location))
	return &notebook{
		notes: notes, prefix: "in/" + strings.TrimPrefix(key, folders) + "\x00", uncommitted: map[string]*component.Note{},
		unsent: []component.Note{filenote.Encode(key, here)},
	}, err
}

// get decodes a note into v, if there is one.
func (n *notebook) get(key string, v any) (found bool, err error) {
	n.mu.Lock()
	note := n.uncommitted[n.prefix+key]
	n.mu.Unlock()
	if note == nil {
		note = &component.Note{Key: key}
		note.Value, err = n.notes.Get(n.prefix + key)
	}
	if note.Value == nil || err != nil {
		return false, err
	}
	return true, filenote.Decode(*note, v)
}

// list returns the committed notes of a kind, with only their names as keys.
func (n *notebook) list(kind string) ([]component.Note, error) {
	notes, err := n.notes.List(n.prefix + kind)
	for i := range notes {
		notes[i].Key = notes[i].Key[len(n.prefix+kind):]
	}
	return notes, err
}

// set stores v or, if it is nil, deletes the note.
func (n *notebook) set(key string, v any) {
	note := component.Note{Key: n.prefix + key}
	if v != nil {
		note = filenote.Encode(note.Key, v)
	}
	n.unsent = append(n.unsent, note)
}

// send puts the notes in a chunk, and returns what to call once that is committed.
func (n *notebook) send(c *component.Chunk) (committed func()) {
	sent := n.unsent
	c.Notes, n.unsent = sent, nil
	n.mu.Lock()
	defer n.mu.Unlock()
	for i := range sent {
		n.uncommitted[sent[i].Key] = &sent[i]
	}
	return func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		for i := range sent {
			if n.uncommitted[sent[i].Key] == &sent[i] {
				delete(n.uncommitted, sent[i].Key)
			}
		}
	}
}

// A memory is an archived file. Times are Unix milliseconds.
type memory struct {
	Name  string `json:"name"`
	At    int64  `json:"at"`
	Until int64  `json:"until"`
	// Hash is that of its text.
	Hash string `json:"hash,omitempty"`
}

func hourOf(t time.Time) int64    { return t.Unix() / 3600 }
func expiryKey(hour int64) string { return fmt.Sprintf("%s%d/", expiryNote, hour) }

func (n *notebook) remember(key, name, hash string, now time.Time, keep time.Duration) {
	until := now.Add(keep)
	n.set(key, memory{name, now.UnixMilli(), until.UnixMilli(), hash})
	n.set(expiryKey(hourOf(until))+key, 0)
}

// recall returns nil if no file with this key was archived lately.
func (n *notebook) recall(key string, now time.Time, keep time.Duration) (*memory, error) {
	var m memory
	if found, err := n.get(key, &m); !found || err != nil || now.Sub(time.UnixMilli(m.At)) >= keep {
		return nil, err
	}
	return &m, nil
}

// sweep forgets the memories that expired in the first hour that has any, and reports whether none are left.
func (n *notebook) sweep(now time.Time) (clean bool, err error) {
	hour := hourOf(now)
	if found, err := n.get(sweptNote, &hour); err != nil || found && hour >= hourOf(now) {
		return true, err
	}
	var expired []component.Note
	for ; hour < hourOf(now) && len(expired) == 0; hour++ {
		if expired, err = n.list(expiryKey(hour)); err != nil {
			return false, err
		}
		for _, note := range expired {
			var m memory
			if _, err := n.get(note.Key, &m); err != nil {
				return false, err
			} else if m.Until <= now.UnixMilli() {
				n.set(note.Key, nil)
			}
			n.set(expiryKey(hour)+note.Key, nil)
		}
	}
	n.set(sweptNote, hour)
	return hour >= hourOf(now), nil
}
