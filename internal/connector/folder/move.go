package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"sync"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/filetext"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/storage"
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

func (c *config) usualMove(how status, now time.Time) move {
	if how == archived && c.dated {
		return move{Status: how, Under: now.UTC().Format("20060102")}
	}
	return move{Status: how}
}

func (c *config) target(d drop, v move) string {
	return storage.Join(c.ends[v.Status], v.Under, d.name)
}

// A mover makes moves, several at once.
type mover struct {
	config *config
	env    *component.Env
	// ctx lasts a little longer than the run's, so that a stop leaves no file behind unless a server is slow.
	ctx    context.Context
	stop   context.CancelFunc
	slots  chan struct{}
	moving sync.WaitGroup

	mu      sync.Mutex
	moved   []drop
	failure error
	// touched holds the local folders that have not been synced since.
	touched map[string]bool
}

func newMover(ctx context.Context, c *config, env *component.Env) *mover {
	const atOnce, grace = 32, 2 * time.Second
	m := &mover{config: c, env: env, slots: make(chan struct{}, atOnce), touched: map[string]bool{}}
	m.ctx, m.stop = context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() { time.AfterFunc(grace, m.stop) })
	return m
}

// plan picks a place that no file has. Names never change, so that a file can go straight to reprocess.
func (m *mover) plan(k *check, how status, now time.Time) (move, error) {
	v := m.config.usualMove(how, now)
	v.Stamp = &k.stamp
	if how != archived {
		v.Changed = k.info.Changed.UnixNano()
	}
	isTaken := k.contested
	if target := m.config.target(k.drop, v); !isTaken && target != k.vacant {
		_, err := m.config.find(m.ctx, target)
		if err != nil && !storage.IsAbsent(err) {
			return v, filetext.Describe(target, err)
		}
		isTaken = err == nil
	}
	if isTaken {
		v.Under = path.Join(v.Under, now.UTC().Format("20060102T150405.000000000"))
	}
	return v, nil
}

// find is Stat without following a link.
func (c *config) find(ctx context.Context, path string) (storage.Info, error) {
	if linker, ok := c.store.(storage.Linker); ok {
		return linker.Lstat(ctx, path)
	}
	return c.store.Stat(ctx, path)
}

// start makes a move: at once on this machine, and otherwise in the background. again says that it may have been begun before.
func (m *mover) start(d drop, v move, again bool) error {
	if !m.config.isRemote() {
		return m.make(d, v, again)
	}
	m.slots <- struct{}{}
	m.moving.Go(func() {
		defer m.env.Wake()
		err := m.make(d, v, again)
		<-m.slots
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.ctx.Err() == nil {
			m.failure = cmp.Or(m.failure, err)
		}
	})
	return nil
}

func (m *mover) make(d drop, v move, again bool) error {
	c := m.config
	from, to := c.pathOf(d), c.target(d, v)
	info, err := c.find(m.ctx, from)
	if err != nil && !storage.IsAbsent(err) {
		return filetext.Describe(from, err)
	}
	if err == nil {
		if m.isAnother(info, v, to, again) {
			m.done(d, from, to) // a new file has the name, and any marker is its own
			return nil
		}
		if err := m.rename(info, to); err != nil {
			return err
		}
		if again {
			m.env.Count("moves finished", 1)
		}
	}
	if c.marker != "" {
		if err := c.store.Remove(m.ctx, from+c.marker); err != nil {
			return err
		}
	}
	m.done(d, from, to)
	return nil
}

// isAnother reports whether the file that has a name now is not the one that a move is for.
func (m *mover) isAnother(info storage.Info, v move, to string, again bool) bool {
	hasStamp := v.Stamp != nil && v.Stamp.fits(info)
	// On a server, only a move that is being repeated may have been made already.
	mayBeMade := again || !m.config.isRemote()
	if mayBeMade && v.Changed != 0 && v.Changed != info.Changed.UnixNano() {
		return true
	}
	// A store that has versions may copy a file and then remove it, so there the target alone proves nothing.
	if mayBeMade && (!hasStamp || info.Version == "") {
		if _, err := m.config.find(m.ctx, to); err == nil {
			return true
		}
	}
	if v.Stamp != nil && !hasStamp {
		m.env.Warn("%s changed after it was read, so it is taken for a new file of that name; if its sender was slow, raise `settle`", info.Path)
		return true
	}
	return false
}

func (m *mover) rename(file storage.Info, to string) error {
	err := m.config.store.Move(m.ctx, file, to)
	if err != nil && !errors.Is(err, component.ErrOutsideJail) && m.config.makePlaces(m.ctx, m.env) == nil {
		err = m.config.store.Move(m.ctx, file, to)
	}
	if err != nil {
		return fmt.Errorf("cannot move a finished file (%w); its place must be writable and on the same file system, and the next run will try again. "+
			"For a folder that is read-only, set `leave: true`", err)
	}
	return nil
}

func (m *mover) done(d drop, from, to string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.moved = append(m.moved, d)
	if !m.config.isRemote() {
		m.touched[storage.Dir(from)], m.touched[storage.Dir(to)] = true, true
	}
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
	return moved, m.failure
}

func (m *mover) close() error {
	m.moving.Wait()
	m.stop()
	return m.failure
}
