package file

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/disk"
)

// A move is where a finished file goes. It is committed with the file's last
// records, made after that commit, and its note deleted only once the move would
// survive a power cut. A run starts by repeating the moves that still have notes.
type move struct {
	Status status `json:"status"`
	// Under is the folder inside that status's place, if any.
	Under string `json:"under,omitempty"`
	// Stamp tells the file from a later one of its name. Without one, whatever has the name is moved.
	Stamp *stamp `json:"stamp,omitempty"`
	// Changed tells an unread file from itself moved back to be judged again.
	Changed int64 `json:"changed,omitempty"`
}

// A mover makes moves, from any goroutine.
type mover struct {
	config *folderConfig
	env    *component.Env

	mu    sync.Mutex
	moved []drop
	// touched holds the folders that have not been synced since.
	touched map[string]bool
}

// plan picks a place that no file has. Names never change, so that a file can go straight to reprocess.
func (m *mover) plan(d drop, how status, s *stamp, contested bool, now time.Time) move {
	v := move{Status: how, Stamp: s}
	if info, err := os.Stat(m.config.pathOf(d)); err == nil && how != archived {
		v.Changed = disk.ChangeTime(info).UnixNano()
	}
	if how == archived && m.config.dated {
		v.Under = now.UTC().Format("20060102")
	}
	if contested || exists(m.target(d, v)) {
		v.Under = filepath.Join(v.Under, now.UTC().Format("20060102T150405.000000000"))
	}
	return v
}

func (m *mover) target(d drop, v move) string {
	return filepath.Join(m.config.ends[v.Status], v.Under, d.name)
}

// make reports whether there was anything to move.
func (m *mover) make(d drop, v move) (moved bool, err error) {
	from, to := m.config.pathOf(d), m.target(d, v)
	if err := errors.Join(m.env.Fence.Check(filepath.Dir(from)), m.env.Fence.Check(filepath.Dir(to))); err != nil {
		return false, err
	}
	switch info, err := os.Stat(from); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return false, describe(from, err)
	case exists(to), v.Changed != 0 && v.Changed != disk.ChangeTime(info).UnixNano():
		m.done(d, from, to) // a new file has the name, and any marker is its own
		return false, nil
	case v.Stamp != nil && stampOf(info) != *v.Stamp:
		m.env.Warn("%s changed after it was read, so it is taken for a new file of that name; if its sender was slow, raise `settle`", from)
		m.done(d, from, to)
		return false, nil
	default:
		if err := m.env.Fence.Check(to); err != nil {
			return false, err
		}
		if err := m.rename(from, to); err != nil {
			return false, err
		}
		moved = true
	}
	if m.config.marker != "" {
		if err := os.Remove(from + m.config.marker); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return moved, err
		}
	}
	m.done(d, from, to)
	return moved, nil
}

func (m *mover) rename(from, to string) error {
	try := func() error {
		if err := disk.MakeDir(disk.OS, filepath.Dir(to), 0o777); err != nil {
			return err
		}
		return os.Rename(from, to)
	}
	err := try()
	if err != nil && m.config.clearPlaces(m.env) == nil {
		err = try()
	}
	if err != nil {
		return fmt.Errorf("cannot move a finished file (%w); its place must be writable and on the same file system, and the next run will try again", err)
	}
	return nil
}

func (m *mover) done(d drop, from, to string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.moved, m.touched[filepath.Dir(from)], m.touched[filepath.Dir(to)] = append(m.moved, d), true, true
}

func (m *mover) made() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.moved)
}

// secure returns the files moved since the last call, having made their moves last.
func (m *mover) secure() ([]drop, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for dir := range m.touched {
		if err := disk.SyncDir(disk.OS, dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	moved := m.moved
	m.moved = nil
	clear(m.touched)
	return moved, nil
}
