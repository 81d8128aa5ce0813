package file_test

import (
	"context"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/weirtest"
)

// A site is a project with a live input, run durably on the real disk.
type site struct {
	*weirtest.Project
	t *testing.T
}

func newSite(t *testing.T, pipeline string, files map[string]string) site {
	t.Parallel()
	return site{weirtest.NewProject(t, weirtest.Job{Pipeline: pipeline, Files: files}), t}
}

func (s site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s site) once() weirtest.Result {
	s.t.Helper()
	result := s.Run(context.Background(), engine.Options{StateDir: s.Path("state"), Once: true})
	s.must(result.Err)
	return result
}

// start runs the pipeline until the result is asked for.
func (s site) start() (stop func() weirtest.Result) {
	ctx, cancel := context.WithCancel(context.Background())
	var result weirtest.Result
	done := make(chan struct{})
	go func() {
		defer close(done)
		result = s.Run(ctx, engine.Options{StateDir: s.Path("state")})
	}()
	stop = func() weirtest.Result {
		cancel()
		<-done
		s.must(result.Err)
		return result
	}
	s.t.Cleanup(func() { stop() })
	return stop
}

func (s site) add(name, text string) {
	s.t.Helper()
	file, err := os.OpenFile(s.Path(name), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o666)
	s.must(err)
	_, err = file.WriteString(text)
	s.must(err)
	s.must(file.Close())
}

func (s site) move(from, to string) {
	s.t.Helper()
	s.must(os.Rename(s.Path(from), s.Path(to)))
}

// await waits for a file to have some text.
func (s site) await(name, want string) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		got, err := os.ReadFile(s.Path(name))
		if err == nil && string(got) == want {
			return
		} else if time.Now().After(deadline) {
			s.t.Fatalf("%s has %q (%v), want %q", name, got, err, want)
		}
	}
}

// A countingFS knows the most files that were open for writing at once.
type countingFS struct {
	disk.FS
	open, most atomic.Int32
}

func (c *countingFS) OpenAppend(name string, create bool) (vfs.File, error) {
	file, err := c.FS.OpenAppend(name, create)
	if err != nil {
		return nil, err
	}
	if open := c.open.Add(1); open > c.most.Load() {
		c.most.Store(open)
	}
	return countedFile{file, c}, nil
}

type countedFile struct {
	vfs.File
	counter *countingFS
}

func (f countedFile) Close() error {
	f.counter.open.Add(-1)
	return f.File.Close()
}
