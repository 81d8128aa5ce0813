package weir

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"runtime/debug"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A source is the engine's end of a Feed.
type source struct {
	*Feed
	live        bool
	origin      *record.Origin
	positionKey string
	stop        context.CancelFunc
	done        chan struct{}
}

func startSource(ctx context.Context, env *component.Env, user Source, origin *record.Origin, positionKey string) (*source, error) {
	start, err := env.Notes.Get(positionKey)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	f := &Feed{ctx: ctx, env: env, start: start}
	f.changed.L = &f.mu
	f.linger = time.AfterFunc(lingerFor, func() { f.update(func() { f.ripe = len(f.pending) > 0 }) })
	context.AfterFunc(ctx, func() { f.update(func() { f.stopping = true }) })
	s := &source{f, user.Live, origin, positionKey, stop, make(chan struct{})}
	go s.run(user.Read)
	return s, nil
}

func (s *source) run(read func(context.Context, *Feed) error) {
	var err error
	defer close(s.done)
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
		s.update(func() { s.returned, s.err = true, err })
	}()
	err = read(s.ctx, s.Feed)
}

func (s *source) Read(c *component.Chunk) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.ctx.Err() != nil:
		// A Read that returns because the run is stopping has neither failed nor reached the end.
		return component.ErrNotYet
	case s.err != nil:
		return fmt.Errorf("input %s: %w", s.origin.Source, s.err)
	case s.syncsAsked > s.syncsTaken, len(s.pending) > 0 && (s.ripe || s.returned || s.isFull()):
		s.fill(c)
		return nil
	case s.returned:
		return io.EOF
	case s.live && !s.env.Once && len(s.pending) == 0:
		return component.ErrCaughtUp
	}
	return component.ErrNotYet
}

func (s *source) fill(c *component.Chunk) {
	if first := s.taken + 1; len(s.pending) > 0 {
		c.Data, s.pending, s.taken, s.ripe = s.pending, c.Data[:0], s.sent, false
		c.Decode = func(data []byte, into *component.Decoded) { s.decode(data, first, into) }
		s.changed.Broadcast()
	}
	if s.moved {
		c.Notes, s.moved = []component.Note{{Key: s.positionKey, Value: bytes.Clone(s.position)}}, false
	}
	if asked := s.syncsAsked; asked > s.syncsTaken {
		s.syncsTaken, c.Urgent = asked, true
		c.Committed = func() error {
			s.update(func() { s.syncsDone = asked })
			return nil
		}
	}
}

// decode gives each record, as its line, its number in this run.
func (s *source) decode(data []byte, line int64, into *component.Decoded) {
	data = record.Pad(data)
	for ; len(data) > record.Padding; line++ {
		size, text := int(binary.LittleEndian.Uint32(data)), data[lengthSize:]
		if spans := into.Arena.Spans(); size <= record.MaxSize && into.Lines.Object(text, spans) == size {
			into.Add(into.Arena.Indexed(text[:size], spans, s.origin, line))
		} else {
			into.Add(into.Arena.Parse(text[:size], s.origin, line))
		}
		data = text[size+1:]
	}
}

func (s *source) Close() error {
	s.stop()
	s.update(func() { s.closed = true })
	<-s.done
	s.linger.Stop()
	return nil
}
