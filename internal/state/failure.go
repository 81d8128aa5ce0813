package state

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"
)

// Pebble treats a failed write as fatal: it panics, calls Logger.Fatalf, or
// retries for ever in the background. A store turns all three into one error,
// after which it is left alone, like the files of a crashed process.

// Err returns the failure that has made the store unusable, if any.
func (s *Store) Err() error {
	select {
	case <-s.failed:
		return s.failure
	default:
		return nil
	}
}

func (s *Store) fail(err error) {
	s.failOnce.Do(func() {
		s.failure = s.explain(err)
		close(s.failed)
	})
}

// halt stops a goroutine of Pebble's for good, where going on would end a
// process that may have other pipelines.
func (s *Store) halt(cause error) {
	s.fail(cause)
	select {}
}

// guard runs a call into Pebble that may panic or never return.
func (s *Store) guard(call func() error) error {
	if err := s.Err(); err != nil {
		return err
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			switch cause := recover().(type) {
			case nil:
			case error:
				s.fail(cause)
			default:
				s.fail(fmt.Errorf("%v", cause))
			}
		}()
		if err := call(); err != nil {
			s.fail(err)
		}
	}()
	select {
	case <-done:
	case <-s.failed:
	}
	return s.Err()
}

// explain tells a disk that refused from files that are wrong.
func (s *Store) explain(err error) error {
	if _, refused := errors.AsType[syscall.Errno](err); refused && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot use the state in %s: %w", s.dir, err)
	}
	return s.damaged(err)
}

func (s *Store) damaged(cause error) error {
	if s.isCache() {
		return fmt.Errorf("the cache in %s is damaged (%w); delete that folder, and it is made again from the changelog", s.dir, cause)
	}
	return fmt.Errorf("the state in %s is damaged (%w); restore a backup into a new folder with `weir state restore`", s.dir, cause)
}

type pebbleLogger struct{ store *Store }

func (pebbleLogger) Infof(string, ...any)  {}
func (pebbleLogger) Errorf(string, ...any) {}

func (l pebbleLogger) Fatalf(format string, args ...any) {
	cause := fmt.Errorf(format, args...)
	for _, arg := range args {
		if err, ok := arg.(error); ok {
			cause = err
		}
	}
	l.store.halt(cause)
}
