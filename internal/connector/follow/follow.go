// Package follow reads a file as it grows, through rotation.
package follow

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/filenote"
	"github.com/weir-stream/weir/internal/connector/filetext"
	"github.com/weir-stream/weir/internal/disk"
)

// Options are the settings of the `file` input that matter here.
type Options struct {
	Reading *codec.Reading
	// ReadsReplaced says that a file whose text has changed is read from its start.
	ReadsReplaced bool
}

// A follower reads whatever is written under one path, for ever.
//
// Its position is a length and a hash, never an inode. When the path no longer
// starts with what was read, it looks beside it for the file that does, finishes
// that and any rotated since, and then starts on the path again. If there is no
// such file, the path may have been edited, and reading it again could count records twice.
type follower struct {
	Options
	path string
	ctx  context.Context
	env  *component.Env

	note followed
	key  string
	// noted says that a position has been stored.
	noted bool

	// rotated lists the files to finish before the path itself.
	rotated []string
	text    *growingText
	reader  *codec.Reader
	// fresh says that the next file is known to be new, even if it starts like the last.
	fresh bool
	// traced says that the file which was read last has been found elsewhere, so that the path may hold another.
	traced bool
	// replaced is when the path was first seen to be another file, with the old one quiet.
	replaced time.Time
}

// followed is a follower's note. A `file` input without `follow` can read it too.
type followed struct {
	filenote.Location
	codec.Position
	// Since is when a file that had no records yet was first followed, in Unix nanoseconds.
	Since int64 `json:"since,omitempty"`
}

// rotationGrace is how long a writer may take to move on to the new file.
const rotationGrace = time.Second

// Open returns a source for each path.
func Open(ctx context.Context, env *component.Env, paths []string, options Options) (sources []component.Source, _ error) {
	index, err := filenote.Load(env.Notes, "")
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		f, here := &follower{Options: options, path: path, ctx: ctx, env: env}, filenote.Locate(env, path)
		f.key, f.noted = index.Find(here, &f.note)
		if !env.Claim(f.key) {
			return nil, filetext.ErrReadTwice(path)
		}
		f.note.Location = here
		if !f.noted {
			f.note.Since = time.Now().UnixNano()
		}
		if _, err := os.Lstat(path); err != nil {
			env.Warn("%s is not there yet", path)
		}
		if err := f.trace(); err != nil {
			return nil, filetext.Describe(path, err)
		}
		sources = append(sources, f)
	}
	return sources, nil
}

func (f *follower) Read(c *component.Chunk) error {
	err := f.ctx.Err()
	if err == nil && f.noted {
		err = f.next(c)
	}
	if errors.Is(err, context.Canceled) {
		return component.ErrNotYet // the run is stopping, and may still commit what it has read
	} else if errors.Is(err, component.ErrCaughtUp) || errors.Is(err, component.ErrNotYet) {
		return err
	} else if err != nil {
		return filetext.Describe(f.path, err)
	}
	c.Notes, f.noted = append(c.Notes, filenote.Encode(f.key, f.note)), true
	return nil
}

func (f *follower) next(c *component.Chunk) error {
	for {
		if f.text == nil {
			if err := f.advance(); err != nil {
				return err
			}
		}
		c.Data = c.Data[:0]
		switch err := f.reader.Next(c); {
		case err == nil:
			f.note.Position, f.replaced = f.reader.Position(), time.Time{}
			f.traced = f.text.finished && f.traced
			return nil
		case errors.Is(err, component.ErrNotYet):
			if err := f.watch(); err != nil {
				return err
			}
		case f.text.truncated:
			f.env.Count("truncations", 1)
			f.traced = false
			if err := errors.Join(f.Close(), f.trace()); err != nil {
				return err
			}
		case errors.Is(err, io.EOF):
			if err := f.Close(); err != nil {
				return err
			}
		default:
			return err
		}
	}
}

// watch is called at the end of what there is. It returns nil once the file is known to be finished.
func (f *follower) watch() error {
	info, err := os.Stat(f.path)
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && (os.SameFile(info, f.text.info) || info.Size() == 0):
		// Until the new file has something, its writer may still be using the old one.
		return component.ErrCaughtUp
	case err != nil:
		return err
	case f.replaced.IsZero():
		f.replaced = time.Now()
	}
	if time.Since(f.replaced) < rotationGrace {
		return component.ErrNotYet
	}
	f.env.Count("rotations", 1)
	f.text.finished, f.replaced = true, time.Time{}
	// If the old file is not beside the new, the new may be a longer copy of it.
	if f.rotated, f.fresh, err = f.rotatedAfter(f.text.info); err != nil {
		return err
	}
	// One that has been moved to another folder still has a name, unlike one that an editor has replaced.
	old, err := f.text.file.Stat()
	f.traced = f.fresh || err == nil && !disk.IsUnlinked(old) && !f.isBackedUp(old)
	return err
}

// advance opens the next file: where the last one ended if it starts with the same text, as a copy does.
func (f *follower) advance() error {
	path := f.path
	if len(f.rotated) > 0 {
		path, f.rotated = f.rotated[0], f.rotated[1:]
	}
	err := codec.ErrChanged
	if !f.fresh {
		err = f.open(path, f.note.Position)
	}
	if errors.Is(err, codec.ErrChanged) && path == f.path && !f.traced {
		return f.meetChange()
	}
	if errors.Is(err, codec.ErrChanged) {
		err = f.open(path, codec.Position{})
	}
	switch {
	case errors.Is(err, fs.ErrNotExist) && path == f.path:
		return component.ErrCaughtUp
	case err == nil:
		f.fresh = false
	}
	return err
}

// meetChange is called when the path does not start with what was read, and nothing has shown where that went.
func (f *follower) meetChange() error {
	if info, err := os.Stat(f.path); err != nil || info.Size() == 0 {
		return component.ErrCaughtUp
	}
	if err := f.trace(); err != nil || f.text != nil {
		return err
	}
	if !f.ReadsReplaced {
		return fmt.Errorf("%w, and no rotated file beside it has those %d lines, so reading it again could count records twice; "+
			"restore the file, or set `replaced: new` on the input if this is a different file", codec.ErrChanged, f.note.Lines)
	}
	f.env.Warn("%s was truncated or replaced after line %d, and no copy is beside it; whatever followed that line could not be read", f.path, f.note.Lines)
	f.traced = true
	return f.open(f.path, codec.Position{})
}

// open returns codec.ErrChanged if the file does not start as the position says.
func (f *follower) open(path string, at codec.Position) (err error) {
	if err := f.env.Jail.Check(path); err != nil {
		return err
	}
	if f.text, err = openGrowing(path, f.Reading); err != nil {
		return err
	}
	f.text.finished = path != f.path
	f.reader = f.Reading.NewReader(f.text, codec.FileOrigin(f.path), f.env.ChunkSize)
	f.reader.Track()
	if at.Offset == 0 {
		return nil
	}
	if err = f.reader.Resume(f.ctx, at); err == nil {
		return nil
	}
	// A file too short or too odd to compare is not the one that was read.
	if _, ofSystem := errors.AsType[*fs.PathError](err); !ofSystem && !errors.Is(err, context.Canceled) {
		err = codec.ErrChanged
	}
	return errors.Join(err, f.Close())
}

func (f *follower) Close() (err error) {
	if f.text != nil {
		err = errors.Join(f.reader.Close(), f.text.close())
	}
	f.text, f.reader = nil, nil
	return err
}
