package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/filetext"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/storage"
)

// A source reads an input's files one after another.
type source struct {
	config  *config
	ctx     context.Context
	stop    context.CancelFunc
	env     *component.Env
	history *history // nil in a one-shot run

	// waiting holds the files after the current one. The first few may be open already.
	waiting     []*file
	current     *file
	listed      time.Time
	done, total int64
}

func openSource(ctx context.Context, c *config, env *component.Env) (*source, error) {
	s := &source{config: c, env: env}
	s.ctx, s.stop = context.WithCancel(ctx)
	found, err := s.list()
	if err == nil && env.Durable {
		s.history, err = openHistory(env, c.name)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.listed = time.Now()
	for _, info := range found {
		f := &file{source: s, info: info}
		if s.history != nil {
			if f.past, err = s.history.claim(info.Path); err != nil {
				return nil, errors.Join(err, s.Close())
			}
		}
		s.waiting, s.total = append(s.waiting, f), s.total+info.Size
	}
	return s, nil
}

func (s *source) store(path string) storage.Store { return s.config.files.Store(path, s.env, disk.OS) }

// list returns the files that the patterns match, in order of path, and each once.
func (s *source) list() (found []storage.Info, _ error) {
	for _, pattern := range s.config.patterns {
		switch matches, err := storage.Glob(s.ctx, s.store(pattern), pattern); {
		case err != nil:
			return nil, filetext.Describe(cmp.Or(storage.PathIn(err), pattern), err)
		case len(matches) > 0:
			found = append(found, matches...)
		case s.env.Durable && (!s.env.Finish || s.hasHistory()):
			s.env.Warn("no file matches %s", pattern)
		default:
			return nil, fmt.Errorf("no file matches %s", pattern)
		}
	}
	slices.SortFunc(found, func(a, b storage.Info) int { return cmp.Compare(a.Path, b.Path) })
	var distinct []storage.Info
	listed := map[string]bool{}
	for _, info := range found {
		if info.Type.IsDir() {
			return nil, fmt.Errorf("%s is a folder; name the files in it, such as %s", info.Path, storage.Join(info.Path, "*.csv"))
		}
		if path := component.RealPath(info.Path); !listed[path] {
			distinct, listed[path] = append(distinct, info), true
		}
	}
	return distinct, nil
}

// hasHistory tells files that were read and then cleared away from a misspelt pattern.
func (s *source) hasHistory() bool {
	notes, _ := s.env.Notes.List("") // openHistory reports an error
	return len(notes) > 0
}

func (s *source) Read(c *component.Chunk) error {
	if s.current == nil && len(s.waiting) == 0 {
		return io.EOF
	}
	err := s.ctx.Err()
	if err == nil {
		err = s.read(c)
	}
	switch {
	case errors.Is(err, context.Canceled):
		return component.ErrNotYet // the run is stopping, and may still commit what it has read
	case err != nil && !errors.Is(err, component.ErrNotYet):
		return filetext.Describe(s.current.info.Path, err)
	}
	return err
}

func (s *source) read(c *component.Chunk) error {
	if s.current == nil {
		s.runAhead()
		s.current, s.waiting[0] = s.waiting[0], nil
		s.waiting = s.waiting[1:]
		if err := s.current.begin(); err != nil {
			return err
		}
	}
	f := s.current
	err := f.next(c)
	ended := errors.Is(err, io.EOF)
	if err != nil && !ended {
		return err
	}
	c.File = component.FilePart{Source: f.info.Path, Key: f.info.Path}
	if f.past != nil {
		c.File.Key, c.Notes = f.past.key, append(c.Notes, s.history.advance(f, ended)...)
	}
	c.Done, c.Total = s.done+f.bytesRead(), s.total
	if !ended {
		return nil
	}
	c.File.Facts, c.File.Skipped = append(filetext.Facts(f.info.Path, "read"), '}'), f.resumed && !f.hasNew
	c.File.Unread = f.partial && !s.env.Durable
	if err := f.close(); err != nil {
		return err
	}
	s.done, s.current = s.done+f.info.Size, nil
	c.Done = s.done
	return nil
}

func (s *source) Close() error {
	s.stop()
	var errs []error
	for _, f := range append(s.waiting, s.current) {
		if f != nil {
			errs = append(errs, f.close())
		}
	}
	return errors.Join(errs...)
}
