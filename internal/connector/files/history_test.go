package files_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/filetest"
	"github.com/weir-stream/weir/internal/engine"
)

// relocate moves the whole project.
func relocate(s filetest.Site) (from string) {
	from, s.Dir = s.Dir, s.Dir+"-moved"
	s.Must(os.Rename(from, s.Dir))
	s.T.Cleanup(func() { _ = os.RemoveAll(s.Dir) })
	return from
}

func TestAFilesStatisticsSurviveAMove(t *testing.T) {
	for _, input := range []string{"file: in/a", "folder: {path: in, settle: 0s}"} {
		t.Run(input, func(t *testing.T) {
			s := filetest.NewSite(t, "inputs: ["+input+"]\nstatistics: {file: out/statistics.jsonl}\nsteps: [group: {by: region, groups: [all], unknown: stop}]",
				map[string]string{"in/a": strings.Repeat(`{"region":"all"}`+"\n", 100) + `{"region":"west"}` + "\n"})
			if got := s.Run(context.Background(), engine.Options{StateDir: s.Path("state"), Once: true, Workers: 1, ChunkSize: 500, CommitEvery: 1}); got.Err == nil {
				t.Fatal("the run did not stop")
			}
			relocate(s)
			s.Pipeline = strings.Replace(s.Pipeline, "stop", "default", 1)
			filetest.ExpectRows(t, filetest.Statistics(t, s.Once(), "file", "read"), "a 101")
		})
	}
}

func TestAFileIsKnownAfterTwoMoves(t *testing.T) {
	s := filetest.NewSite(t, "inputs: [file: in]", map[string]string{"in": filetest.Calls(0, 3)})
	time.Sleep(2100 * time.Millisecond) // only a file this old is skipped unread
	s.Once()
	relocate(s)
	s.Once()
	s.Must(os.Mkdir(s.Path("deeper"), 0o777))
	s.Move("state", "deeper/state")
	if got := s.Run(context.Background(), engine.Options{StateDir: s.Path("deeper/state")}); got.Err != nil || got.Main() != filetest.Calls(0, 3) {
		t.Errorf("got %v\n%s", got.Err, got.Main())
	}
}

func TestANewFileWhereAMovedOneWas(t *testing.T) {
	s := filetest.NewSite(t, "inputs: [file: in]", map[string]string{"in": filetest.Calls(0, 3)})
	s.Once()
	old := relocate(s)
	s.Once()
	s.Must(os.Mkdir(old, 0o777))
	s.Must(os.WriteFile(old+"/in", []byte(filetest.Calls(3, 5)), 0o666))
	for _, input := range []string{old + "/in", "in"} {
		s.Pipeline = "inputs: [file: '" + input + "']"
		if s.Once().Main() != filetest.Calls(0, 5) {
			t.Errorf("after %s: got\n%s", input, s.Once().Main())
		}
	}
}

func TestAFileWhoseNameIsNotUTF8IsReadOnce(t *testing.T) {
	s := filetest.NewSite(t, "inputs: [file: in*]", nil)
	if err := os.WriteFile(s.Path("in-Z\xfcrich"), []byte(filetest.Calls(0, 3)), 0o666); err != nil {
		t.Skip(err)
	}
	s.Once()
	if s.Once().Main() != filetest.Calls(0, 3) {
		t.Errorf("got\n%s", s.Once().Main())
	}
}

// The change at the file's end is found only by a run that reads all of it again.
func TestAStopEndsTheSearchForAFilesPlace(t *testing.T) {
	for _, follow := range []string{"false", "true"} {
		t.Run("follow "+follow, func(t *testing.T) {
			text := strings.Repeat(`{"k":1}`+"\n", 30_000)
			s := filetest.NewSite(t, "inputs: [file: {path: in.jsonl, follow: "+follow+"}]\noutputs: [file: out.jsonl]", map[string]string{"in.jsonl": text})
			s.Once()
			s.Write("in.jsonl", text[:len(text)-3]+"2}\n")
			plan, err := s.Build()
			s.Must(err)
			// Only the input is told, so the engine still asks it to read.
			stopped, stop := context.WithCancel(context.Background())
			open := plan.Inputs[0].Open
			plan.Inputs[0].Open = func(_ context.Context, env *component.Env) ([]component.Source, error) {
				stop()
				if follow == "true" {
					return open(stopped, env)
				}
				sources, err := open(stopped, env)
				s.Must(err)
				if err := sources[0].Read(new(component.Chunk)); !errors.Is(err, component.ErrNotYet) {
					t.Errorf("reading gave %v", err)
				}
				return nil, errors.Join(sources[0].Close(), context.Canceled)
			}
			if err := engine.New(plan, engine.Options{StateDir: s.Path("state"), Once: true}).Run(context.Background()); !errors.Is(err, context.Canceled) {
				t.Errorf("the run gave %v", err)
			}
		})
	}
}
