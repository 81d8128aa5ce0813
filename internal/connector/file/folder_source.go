package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
)

// A folderSource takes files through their life: seen, checked, read, moved.
// Checks run ahead in parallel, but files are judged and read strictly in order,
// so results do not depend on `chains`.
type folderSource struct {
	config *folderConfig
	ctx    context.Context
	env    *component.Env
	// realDir is the folder as other inputs would know it.
	realDir string

	notes   *notebook
	watcher watcher
	checker *checker
	mover   mover

	waiting, checking []*check
	current           *check
	file              *openFile
	// unmoved counts the files whose move notes remain.
	unmoved              int
	nextSweep, nextFlush time.Time
	done, total          int64
}

func openFolder(ctx context.Context, c *folderConfig, env *component.Env) (s *folderSource, err error) {
	if err := c.clearPlaces(env); err != nil {
		return nil, err
	}
	for _, dir := range []string{c.dir, c.reprocess} {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return nil, describe(dir, err)
		}
	}
	s = &folderSource{
		config: c, ctx: ctx, env: env, realDir: component.RealPath(c.dir),
		watcher: watcher{config: c, busy: map[drop]bool{}, unsettled: map[drop]*sighting{}},
		mover:   mover{config: c, env: env, touched: map[string]bool{}},
	}
	if s.notes, err = openNotebook(env.Notes, placeOf(env, c.dir)); err != nil {
		return nil, err
	}
	if err := errors.Join(s.repeatMoves(), s.resumeReading()); err != nil {
		return nil, err
	}
	s.checker = startChecker(ctx, c, env)
	return s, nil
}

func (s *folderSource) Read(c *component.Chunk) error {
	now := time.Now()
	err := s.next(c, now)
	idle := errors.Is(err, component.ErrCaughtUp)
	if err != nil && !idle && !errors.Is(err, component.ErrNotYet) {
		return err
	}
	if err := s.tidy(now, idle); err != nil {
		return err
	}
	if err != nil && len(s.notes.unsent) == 0 {
		if idle {
			return s.rest(now)
		}
		return err
	}
	forget, moveFile := s.notes.send(c), c.Committed
	c.Done, c.Total, c.Committed = s.done, s.total, func() error {
		if forget(); moveFile == nil {
			return nil
		}
		return moveFile()
	}
	if s.file != nil {
		c.Done += min(s.file.raw.Load(), s.current.Size)
	}
	return nil
}

// rest says why there is nothing to read. A single run ends only when its files are all in their places.
func (s *folderSource) rest(now time.Time) error {
	switch {
	case !s.env.Once:
		return component.ErrCaughtUp
	case s.unmoved > 0 && s.env.Durable:
		if now.After(s.nextFlush) {
			s.nextFlush = now.Add(time.Second)
			s.env.Hurry()
		}
		return component.ErrNotYet
	case s.watcher.awaitsFirstFiles():
		return component.ErrNotYet
	}
	if left := len(s.watcher.unsettled); left > 0 {
		s.env.Warn("%s: %d still being written, and left for the next run", s.config.dir, left)
	}
	return component.ErrCaughtUp
}

// tidy deletes the notes of moves that were made, and of files that need no longer be remembered.
func (s *folderSource) tidy(now time.Time, idle bool) error {
	const sweepEvery, movesPerSync = time.Minute, 1000
	if now.After(s.nextSweep) && len(s.notes.unsent) == 0 {
		if clean, err := s.notes.sweep(now); err != nil {
			return err
		} else if clean {
			s.nextSweep = now.Add(sweepEvery)
		}
	}
	if !idle && s.mover.made() < movesPerSync && len(s.waiting)+len(s.checking) > 0 {
		return nil
	}
	moved, err := s.mover.secure()
	for _, d := range moved {
		s.notes.set(moveNote+d.key(), nil)
		s.release(d)
		s.unmoved--
	}
	return err
}

// owners holds, by path, the source that is dealing with a file, since two inputs may share a folder.
var owners sync.Map

func (s *folderSource) ownerKey(d drop) string { return filepath.Join(s.realDir, d.key()) }

// release lets a name be seen again.
func (s *folderSource) release(d drop) {
	delete(s.watcher.busy, d)
	owners.CompareAndDelete(s.ownerKey(d), s)
	if s.env.Once {
		s.watcher.due = time.Time{}
	}
}

// next fills in a chunk of the current file, or the chunk that ends one.
func (s *folderSource) next(c *component.Chunk, now time.Time) error {
	for {
		if s.current == nil {
			if err := s.advance(now); err != nil {
				return err
			}
		}
		k := s.current
		how, detail, err := s.read(c, now)
		switch {
		case errors.Is(err, errUnsettled) && k.resume != nil:
			return s.finish(c, failed, fmt.Sprintf("it changed or went while it was being read, after line %d; those records have been counted", k.resume.Position.Lines), now)
		case errors.Is(err, errUnsettled):
			s.release(k.drop)
			s.watcher.unsettled[k.drop] = &sighting{drop: k.drop, first: k.first, since: now}
			if err := s.leave(); err != nil {
				return err
			}
		case err != nil:
			return describe(s.config.pathOf(k.drop), err)
		case how != "":
			return s.finish(c, how, detail, now)
		default:
			return nil
		}
	}
}

// advance makes the next checked file the current one.
func (s *folderSource) advance(now time.Time) error {
	if len(s.waiting)+len(s.checking) == 0 && !now.Before(s.watcher.due) {
		if err := s.config.clearPlaces(s.env); err != nil {
			return err
		}
		ready, err := s.watcher.scan(now)
		if err != nil {
			return err
		}
		for _, sighting := range ready {
			s.waiting, s.total = append(s.waiting, &check{sighting: sighting}), s.total+sighting.Size
		}
	}
	for len(s.waiting) > 0 && len(s.checking) < cap(s.checker.queue) {
		k := s.waiting[0]
		if _, taken := owners.LoadOrStore(s.ownerKey(k.drop), s); taken {
			return component.Usagef("two inputs would read %s; give each a `pattern` of its own", s.config.pathOf(k.drop))
		}
		k.done, s.waiting, s.checking = make(chan struct{}), s.waiting[1:], append(s.checking, k)
		s.checker.queue <- k
	}
	if len(s.checking) == 0 {
		return component.ErrCaughtUp
	}
	select {
	case <-s.checking[0].done:
		s.current, s.checking = s.checking[0], s.checking[1:]
		return nil
	default:
		return component.ErrNotYet
	}
}

// read fills in a chunk of the current file, or says how the file ends.
func (s *folderSource) read(c *component.Chunk, now time.Time) (how status, detail string, err error) {
	k := s.current
	if s.file == nil {
		if how, detail, err = s.judge(k, now); how != "" || err != nil {
			return how, detail, err
		}
		if err := s.open(k); err != nil {
			return "", "", err
		}
	}
	err = s.file.reader.Next(c)
	// Looking after reading means that no half-written line is ever passed on.
	if info, statErr := os.Stat(s.file.path); statErr == nil && os.SameFile(info, s.file.info) && stampOf(info) != k.stamp {
		*c = component.Chunk{Data: c.Data[:0]}
		return "", "", errUnsettled
	}
	if errors.Is(err, io.EOF) {
		return archived, "", nil
	} else if err == nil {
		k.resume, c.File = &progress{k.hash, s.file.reader.Position()}, component.FilePart{Source: s.file.path, Key: k.key()}
		s.notes.set(readingNote+k.key(), k.resume)
	}
	return "", "", err
}

func (s *folderSource) open(k *check) (err error) {
	if s.file, _, err = s.config.open(s.ctx, k.drop, s.env); errors.Is(err, os.ErrNotExist) || err == nil && stampOf(s.file.info) != k.stamp {
		return errUnsettled
	}
	if err == nil && k.resume != nil {
		err = s.file.reader.Resume(s.ctx, k.resume.Position)
	}
	if errors.Is(err, context.Canceled) {
		// The run is stopping, and may still commit what it has read.
		err, s.file = cmp.Or(s.file.close(), component.ErrNotYet), nil
	}
	if errors.Is(err, codec.ErrChanged) {
		return errUnsettled
	}
	return err
}

func (s *folderSource) leave() (err error) {
	if s.file != nil {
		err = s.file.close()
	}
	if s.current != nil {
		s.done += s.current.Size
	}
	s.current, s.file = nil, nil
	return err
}

func (s *folderSource) Close() error {
	s.checker.close()
	for d := range s.watcher.busy {
		s.release(d)
	}
	return s.leave()
}
