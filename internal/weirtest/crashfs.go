package weirtest

import (
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"sync"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/weir-stream/weir/internal/disk"
)

// A CrashFS is a file system in memory that can lose power, or fill up, at a chosen write.
type CrashFS struct {
	vfs.FS
	memory *vfs.MemFS

	mu        sync.Mutex
	remaining int
	trigger   func()
	full      bool
	survivor  *CrashFS
}

// NewCrashFS returns an empty file system.
func NewCrashFS() *CrashFS { return wrap(vfs.NewCrashableMem()) }

func wrap(memory *vfs.MemFS) *CrashFS {
	c := &CrashFS{memory: memory}
	c.FS = errorfs.Wrap(memory, errorfs.InjectorFunc(c.before))
	return c
}

func (c *CrashFS) before(op errorfs.Op) error {
	if op.Kind.ReadOrWrite() != errorfs.OpIsWrite {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remaining--
	if c.remaining == 0 {
		c.trigger()
	}
	takesSpace := op.Kind == errorfs.OpFileWrite || op.Kind == errorfs.OpFileWriteAt || op.Kind == errorfs.OpCreate
	if c.full && takesSpace {
		return &fs.PathError{Op: "write", Path: op.Path, Err: syscall.ENOSPC}
	}
	return nil
}

// CrashAfter cuts the power just before a write: Survivor then has what was
// synced and a random part of the rest. The run goes on unaware until stop ends it.
func (c *CrashFS) CrashAfter(writes int, random *rand.Rand, stop func()) {
	kept, choices := []int{0, 50, 100}[random.IntN(3)], rand.New(rand.NewPCG(random.Uint64(), 0))
	c.remaining, c.trigger = writes, func() {
		c.survivor = wrap(c.memory.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: kept, RNG: choices}))
		stop()
	}
}

// Survivor returns what the crash left, or nil if it has not come.
func (c *CrashFS) Survivor() *CrashFS {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.survivor
}

// FillAfter makes every write from some point on fail for lack of space.
func (c *CrashFS) FillAfter(writes int) { c.remaining, c.trigger = writes, func() { c.full = true } }

// WithSpace returns all that was written, on a disk that has room, and whether this one filled up.
func (c *CrashFS) WithSpace() (_ *CrashFS, wasFull bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return wrap(c.memory.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 100, RNG: rand.New(rand.NewPCG(0, 0))})), c.full
}

// Truncate implements disk.FS by replacing the file, which Pebble's memory files cannot shorten.
func (c *CrashFS) Truncate(name string, size int64) error {
	if err := c.before(errorfs.Op{Kind: errorfs.OpFileSync, Path: name}); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	file, err := c.memory.Open(name)
	if err != nil {
		return err
	}
	kept, err := io.ReadAll(io.LimitReader(file, size))
	return errors.Join(err, file.Close(), disk.WriteFile(&CrashFS{FS: c.memory}, name, kept))
}

// OpenAppend implements disk.FS.
func (c *CrashFS) OpenAppend(name string, create bool) (disk.File, error) {
	if _, err := c.Stat(name); err != nil && !create {
		return nil, err
	}
	file, err := c.OpenReadWrite(name, disk.Category)
	return appendingFile{file}, err
}

type appendingFile struct{ disk.File }

func (f appendingFile) Write(p []byte) (int, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return f.WriteAt(p, info.Size())
}

// Lstat implements disk.FS. Memory has no links.
func (c *CrashFS) Lstat(name string) (fs.FileInfo, error) { return c.Stat(name) }

// Chmod implements disk.FS. Memory files have no modes.
func (*CrashFS) Chmod(string, fs.FileMode) error { return nil }
