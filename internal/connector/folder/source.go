package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/filenote"
	"github.com/weir-stream/weir/internal/connector/filetext"
	"github.com/weir-stream/weir/internal/storage"
)

// A source takes files through their life: seen, checked, read, moved.
// Checks run ahead in parallel, but files are judged and read strictly in order,
// so results do not depend on `chains`.
type source struct {
	config *config
	ctx    context.Context
	env    *component.Env
	// realDir is the folder as other inputs would know it.
	realDir string

	notes   *notebook
	watcher watcher
	checker *checker
	mover   *mover

	waiting, checking []*check
	current           *check
	pass              *pass
	// fetchedAhead is the size of the files in checking.
	fetchedAhead int64
	// unmoved counts the files whose move notes remain.
	unmoved              int
	nextSweep, nextFlush time.Time
	done, total          int64
	toldOfWait           bool
}

func openFolder(ctx context.Context, c *config, env *component.Env) (s *source, err error) {
	if err := c.makePlaces(ctx, env); err != nil {
		return nil, err
	}
	s = &source{config: c, ctx: ctx, env: env, realDir: component.RealPath(c.dir), mover: newMover(ctx, c, env)}
	if s.notes, err = openNotebook(env.Notes, filenote.Locate(env, c.dir)); err != nil {
		return nil, err
	}
	s.watcher = watcher{config: c, ctx: ctx, env: env, notes: s.notes, busy: map[drop]bool{}, unsettled: map[drop]*sighting{}, left: map[drop]leftFile{}}
	if err := s.checkRestored(time.Now()); err != nil {
		return nil, errors.Join(err, s.mover.close())
	}
	if err := errors.Join(s.recallLeft(), s.repeatMoves(), s.resumeReading()); err != nil {
		return nil, errors.Join(err, s.mover.close())
	}
	s.checker = startChecker(ctx, c, env)
	return s, nil
}

func (s *source) Read(c *component.Chunk) error {
	now, err := time.Now(), s.ctx.Err()
	if err == nil {
		err = s.next(c, now)
	}
	if errors.Is(err, context.Canceled) {
		return component.ErrNotYet // the run is stopping, and may still commit what it has read
	}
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
		forget()
		if moveFile == nil {
			return nil
		}
		return moveFile()
	}
	if s.pass != nil {
		c.Done += s.pass.text.BytesRead()
	}
	return nil
}

// rest says why there is nothing to read. A single run ends only when its files are all in their places.
func (s *source) rest(now time.Time) error {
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
	case s.env.Finish && len(s.watcher.unsettled) > 0:
		if !s.toldOfWait {
			s.env.Log.Warn("waiting, before finishing, for files that are still being written", "folder", s.config.dir)
		}
		s.toldOfWait = true
		return component.ErrNotYet
	}
	if left := len(s.watcher.unsettled); left > 0 {
		s.env.Warn("%s: %d still being written, and left for the next run", s.config.dir, left)
	}
	return component.ErrCaughtUp
}

// tidy deletes the notes of moves that were made, and of files that need no longer be remembered.
func (s *source) tidy(now time.Time, idle bool) error {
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
	if len(moved) > 0 {
		s.notes.set(movedNote, time.Now().UnixNano())
	}
	for _, d := range moved {
		s.notes.set(moveNote+d.key(), nil)
		s.release(d)
		s.unmoved--
	}
	return err
}

// owners holds, by path, the source that is dealing with a file, since two inputs may share a folder.
var owners sync.Map

func (s *source) ownerKey(d drop) string { return storage.Join(s.realDir, d.key()) }

// release lets a name be seen again.
func (s *source) release(d drop) {
	delete(s.watcher.busy, d)
	owners.CompareAndDelete(s.ownerKey(d), s)
	if s.env.Once {
		s.watcher.due = time.Time{}
	}
}

// next fills in a chunk of the current file, or the chunk that ends one.
func (s *source) next(c *component.Chunk, now time.Time) error {
	for {
		if s.current == nil {
			if err := s.advance(now); err != nil {
				return err
			}
		}
		k := s.current
		v, err := s.read(c, now)
		switch {
		case errors.Is(err, errUnsettled) && k.resume != nil:
			detail := fmt.Sprintf("it changed or went while it was being read, after line %d; those records have been counted", k.resume.Position.Lines)
			return s.finish(c, verdict{status: failed, detail: detail, unread: true}, now)
		case errors.Is(err, errUnsettled):
			s.release(k.drop)
			s.watcher.unsettled[k.drop] = &sighting{drop: k.drop, first: k.first, since: now}
			if err := s.leave(); err != nil {
				return err
			}
		case err != nil:
			return filetext.Describe(s.config.pathOf(k.drop), err)
		case v.status != "":
			return s.finish(c, v, now)
		default:
			return nil
		}
	}
}

// advance makes the next checked file the current one.
func (s *source) advance(now time.Time) error {
	if len(s.waiting)+len(s.checking) == 0 {
		ready, err := s.watcher.scan(now)
		if err != nil {
			return err
		}
		for _, sighting := range ready {
			s.enqueue(&check{sighting: sighting})
		}
	}
	if err := s.startChecks(); err != nil {
		return err
	}
	if len(s.checking) == 0 {
		return component.ErrCaughtUp
	}
	select {
	case <-s.checking[0].done:
		s.current, s.checking[0] = s.checking[0], nil
		s.checking, s.fetchedAhead = s.checking[1:], s.fetchedAhead-s.current.Size
		return nil
	default:
		return component.ErrNotYet
	}
}

func (s *source) enqueue(k *check) {
	// A namesake in the other folder may be about to go to the same place.
	k.contested = s.watcher.busy[drop{k.name, !k.again}]
	s.waiting, s.total = append(s.waiting, k), s.total+k.Size
}

func (s *source) startChecks() error {
	// A remote file passes through memory, and is kept on this machine from its check until it has been read.
	const mostFetchedAhead = 64 << 20
	for len(s.waiting) > 0 && len(s.checking) < cap(s.checker.queue) && (!s.config.isRemote() || s.fetchedAhead < mostFetchedAhead) {
		k := s.waiting[0]
		if _, taken := owners.LoadOrStore(s.ownerKey(k.drop), s); taken {
			return component.Usagef("two inputs would read %s; give each a `pattern` of its own", s.config.pathOf(k.drop))
		}
		k.done, s.waiting, s.checking = make(chan struct{}), s.waiting[1:], append(s.checking, k)
		s.fetchedAhead += k.Size
		s.checker.queue <- k
	}
	return nil
}

// read fills in a chunk of the current file, or says how the file ends.
func (s *source) read(c *component.Chunk, now time.Time) (verdict, error) {
	k := s.current
	if s.pass == nil {
		if v, err := s.judge(k, now); v.status != "" || err != nil {
			return v, err
		}
		if err := s.open(k); err != nil {
			return verdict{}, err
		}
	}
	err := s.pass.text.Explain(s.pass.reader.Next(c))
	// Looking after reading means that no half-written line is ever passed on.
	if k.hasChanged() || errors.Is(err, storage.ErrChanged) {
		*c = component.Chunk{Data: c.Data[:0]}
		return verdict{}, errUnsettled
	}
	if errors.Is(err, io.EOF) {
		return verdict{status: archived}, nil
	} else if err == nil {
		k.resume, c.File = &progress{k.hash, s.pass.reader.Position()}, component.FilePart{Source: k.info.Path, Key: k.key()}
		s.notes.set(readingNote+k.key(), k.resume)
	}
	return verdict{}, err
}

func (s *source) open(k *check) (err error) {
	if s.pass, err = s.config.beginPass(s.ctx, k, s.env); err == nil && k.resume != nil {
		err = s.pass.text.Explain(s.pass.reader.Resume(s.ctx, k.resume.Position))
	}
	if errors.Is(err, codec.ErrChanged) || isUnsettled(err) {
		return errUnsettled
	}
	return err
}

func (s *source) leave() (err error) {
	if s.pass != nil {
		err = s.pass.close()
	}
	if s.current != nil {
		s.done += s.current.Size
		err = cmp.Or(err, s.current.closeFile())
	}
	s.current, s.pass = nil, nil
	return err
}

func (s *source) Close() error {
	s.checker.close()
	errs := []error{s.mover.close(), s.leave()}
	for _, k := range s.checking {
		errs = append(errs, k.closeFile())
	}
	for d := range s.watcher.busy {
		s.release(d)
	}
	return errors.Join(errs...)
}
