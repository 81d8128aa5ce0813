package file_test

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/engine"
)

// relocate moves the whole project.
func (s site) relocate() (from string) {
	from, s.Dir = s.Dir, s.Dir+"-moved"
	s.must(os.Rename(from, s.Dir))
	s.t.Cleanup(func() { _ = os.RemoveAll(s.Dir) })
	return from
}

func TestAFilesStatisticsSurviveAMove(t *testing.T) {
	for _, input := range []string{"file: in/a", "folder: {path: in, settle: 0s}"} {
		t.Run(input, func(t *testing.T) {
			s := newSite(t, "inputs: ["+input+"]\nstatistics: {file: out/statistics.jsonl}\nsteps: [group: {by: region, groups: [all], unknown: stop}]",
				map[string]string{"in/a": strings.Repeat(`{"region":"all"}`+"\n", 100) + `{"region":"west"}` + "\n"})
			if got := s.Run(context.Background(), engine.Options{StateDir: s.Path("state"), Once: true, Workers: 1, ChunkSize: 500, CommitEvery: 1}); got.Err == nil {
				t.Fatal("the run did not stop")
			}
			s.relocate()
			s.Pipeline = strings.Replace(s.Pipeline, "stop", "default", 1)
			expectRows(t, statistics(t, s.once(), "file", "read"), "a 101")
		})
	}
}

func TestAFileIsKnownAfterTwoMoves(t *testing.T) {
	s := newSite(t, "inputs: [file: in]", map[string]string{"in": calls(0, 3)})
	time.Sleep(2100 * time.Millisecond) // only a file this old is skipped unread
	s.once()
	s.relocate()
	s.once()
	s.must(os.Mkdir(s.Path("deeper"), 0o777))
	s.move("state", "deeper/state")
	if got := s.Run(context.Background(), engine.Options{StateDir: s.Path("deeper/state")}); got.Err != nil || got.Main() != calls(0, 3) {
		t.Errorf("got %v\n%s", got.Err, got.Main())
	}
}

func TestANewFileWhereAMovedOneWas(t *testing.T) {
	s := newSite(t, "inputs: [file: in]", map[string]string{"in": calls(0, 3)})
	s.once()
	old := s.relocate()
	s.once()
	s.must(os.Mkdir(old, 0o777))
	s.must(os.WriteFile(old+"/in", []byte(calls(3, 5)), 0o666))
	for _, input := range []string{old + "/in", "in"} {
		if s.Pipeline = "inputs: [file: '" + input + "']"; s.once().Main() != calls(0, 5) {
			t.Errorf("after %s: got\n%s", input, s.once().Main())
		}
	}
}

func TestAFileWhoseNameIsNotUTF8IsReadOnce(t *testing.T) {
	s := newSite(t, "inputs: [file: in*]", nil)
	if err := os.WriteFile(s.Path("in-Z\xfcrich"), []byte(calls(0, 3)), 0o666); err != nil {
		t.Skip(err)
	}
	if s.once(); s.once().Main() != calls(0, 3) {
		t.Errorf("got\n%s", s.once().Main())
	}
}
