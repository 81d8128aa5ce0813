package folder_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/connector/filetest"
	"github.com/weir-stream/weir/internal/engine"
)

func watching(settings, rest string) string {
	return "inputs: [folder: {path: in, " + settings + "}]\nstatistics: {file: out/statistics.jsonl}\n" + rest
}

func TestTheFirstPassKeepsBadFilesOut(t *testing.T) {
	packed := filetest.Gzip(filetest.Calls(0, 5000))
	s := filetest.NewSite(t, watching("settle: 0s", ""), map[string]string{
		"in/a.jsonl.gz": packed[:len(packed)-20], "in/b.jsonl.gz": filetest.Gzip(filetest.Calls(0, 2)), "in/c.jsonl": filetest.Calls(0, 2),
		"in/d.csv": "k,v\n", "in/e.csv": "k,v\n", "in/f.csv": "", "in/.hidden": "x", "in/g.TMP": "x",
	})
	got := s.Once()
	filetest.ExpectRows(t, filetest.Statistics(t, got, "file", "status", "read"),
		"a.jsonl.gz failed 0", "b.jsonl.gz archived 2", "c.jsonl duplicate 0", "d.csv archived 0", "e.csv archived 0", "f.csv archived 0")
	if got.Main() != filetest.Calls(0, 2) {
		t.Errorf("got %s", got.Main())
	}
}

func TestOrder(t *testing.T) {
	for settings, want := range map[string]string{"chains: 1": "a b c", "order: size, chains: 7": "b c a", "order: time, descending: true": "a c b"} {
		t.Run(settings, func(t *testing.T) {
			s := filetest.NewSite(t, watching(settings, ""), map[string]string{"in/a": filetest.Calls(0, 900), "in/b": filetest.Calls(0, 1), "in/c": filetest.Calls(0, 2)})
			for name, hours := range map[string]time.Duration{"in/a": 1, "in/b": 3, "in/c": 2} {
				s.Must(os.Chtimes(s.Path(name), time.Time{}, time.Now().Add(-hours*time.Hour)))
			}
			filetest.ExpectRows(t, filetest.Statistics(t, s.Once(), "file"), strings.Fields(want)...)
		})
	}
}

func TestAFileIsLeftUntilItSettles(t *testing.T) {
	s := filetest.NewSite(t, watching("settle: 1h, poll: 10ms", `outputs: [file: "out/{input}.csv"]`), map[string]string{"in/a.csv": "k,v\na,1\n", "in/b.csv": "k,v\nb,1"})
	age := func(name string) { s.Must(os.Chtimes(s.Path(name), time.Time{}, time.Now().Add(-2*time.Hour))) }
	age("in/a.csv")
	stop := s.Start()
	s.Await("out/a.csv", "k,v\na,1\n")
	s.Add("in/b.csv", "000")
	filetest.ExpectRows(t, filetest.Statistics(t, stop(), "file"), "a.csv")
	age("in/b.csv")
	if got := s.Once().Files["b.csv"]; got != "k,v\nb,1000\n" {
		t.Errorf("got %q", got)
	}
}

func TestOnceWaitsForFilesWhoseClockIsAhead(t *testing.T) {
	s := filetest.NewSite(t, watching("settle: 300ms", ""), map[string]string{"in/a": filetest.Calls(0, 1), "in/b": filetest.Calls(1, 2)})
	s.Must(os.Chtimes(s.Path("in/a"), time.Time{}, time.Now().Add(time.Hour)))
	s.Must(os.Chtimes(s.Path("in/b"), time.Time{}, time.Now().Add(-time.Hour)))
	filetest.ExpectRows(t, filetest.Statistics(t, s.Once(), "file"), "a", "b")
}

func TestMarkers(t *testing.T) {
	s := filetest.NewSite(t, watching("marker: .done, settle: 1h, dated: true", ""), map[string]string{"in/a": filetest.Calls(0, 1), "in/a.done": "", "in/b": filetest.Calls(1, 2)})
	filetest.ExpectRows(t, filetest.Statistics(t, s.Once(), "file"), "a")
	archived, _ := filepath.Glob(s.Path("in/archive/2*/a"))
	if left, _ := filepath.Glob(s.Path("in/?.done")); len(archived) != 1 || len(left) != 0 {
		t.Errorf("archived %q, markers %q", archived, left)
	}
}

func TestRepeatsAreForgotten(t *testing.T) {
	s := filetest.NewSite(t, watching("settle: 0s, remember: 1h", ""), map[string]string{"in/a": filetest.Calls(0, 1)})
	s.Once()
	s.Write("in/a", filetest.Calls(1, 2))
	s.Once()
	s.Pipeline = watching("settle: 0s, duplicates: content", "")
	s.Write("in/a", filetest.Calls(1, 2))
	s.Once()
	s.Pipeline = watching("settle: 0s, remember: 1ms", "")
	s.Write("in/a", filetest.Calls(1, 2))
	filetest.ExpectRows(t, filetest.Statistics(t, s.Once(), "status"), "archived", "duplicate", "archived", "archived")
	if later, _ := filepath.Glob(s.Path("in/archive/*/a")); len(later) != 2 {
		t.Errorf("an archived file was overwritten: %q", later)
	}
}

func TestAMoveIsRepeatedUntilItIsMade(t *testing.T) {
	s := filetest.NewSite(t, watching("settle: 0s, archive: away", ""), map[string]string{"in/a": filetest.Calls(0, 3), "away": "a file is in the way"})
	if got := s.Run(context.Background(), engine.Options{StateDir: s.Path("state"), Once: true}); got.Err == nil || got.Main() != filetest.Calls(0, 3) {
		t.Fatalf("%v: %s", got.Err, got.Main())
	}
	s.Must(os.Remove(s.Path("away")))
	got := s.Once()
	filetest.ExpectRows(t, filetest.Statistics(t, got, "status", "read"), "archived 3")
	s.Await("away/a", filetest.Calls(0, 3))
	if got.Main() != filetest.Calls(0, 3) {
		t.Errorf("got %s", got.Main())
	}
}

func TestFilesNamedLikeThePlaces(t *testing.T) {
	s := filetest.NewSite(t, watching("settle: 0s", ""), map[string]string{"in/archive": filetest.Calls(0, 1), "in/duplicate": filetest.Calls(1, 2), "in/reprocess": filetest.Calls(2, 3)})
	if got := s.Once(); got.Main() != filetest.Calls(0, 3) {
		t.Errorf("got %s", got.Main())
	}
	s.Start()
	s.Write("next", filetest.Calls(3, 4))
	s.Move("next", "in/failed")
	s.Await("in/archive/failed-renamed", filetest.Calls(3, 4))
}

func TestAFileThatSpansRuns(t *testing.T) {
	for name, want := range map[string]string{"unchanged": "archived", "changed": "failed"} {
		t.Run(name, func(t *testing.T) {
			text := filetest.Calls(0, 100) + `{"region":"west"}` + "\n"
			s := filetest.NewSite(t, watching("settle: 0s", "steps: [group: {by: region, groups: [north, south, east], unknown: stop}]"), map[string]string{"in/a": text})
			if got := s.Run(context.Background(), engine.Options{StateDir: s.Path("state"), Once: true, Workers: 1, ChunkSize: 500, CommitEvery: 1}); got.Err == nil {
				t.Fatal("the run did not stop")
			}
			s.Pipeline = strings.Replace(s.Pipeline, "stop", "default", 1)
			if name == "changed" {
				s.Write("in/a", filetest.Calls(200, 400))
			}
			got, read := s.Once(), 0
			for _, row := range filetest.Statistics(t, got, "status", "read") {
				var n int
				_, err := fmt.Sscanf(row, want+" %d", &n)
				s.Must(err)
				read += n
			}
			if read == 0 || read != strings.Count(got.Main(), "\n") || !strings.HasPrefix(text, got.Main()) || name == "unchanged" && read != 101 {
				t.Errorf("read %d, wrote %s", read, got.Main())
			}
		})
	}
}

func TestSequences(t *testing.T) {
	s := filetest.NewSite(t, watching(`settle: 0s, sequence: {regex: '^\d+_(\w)(\d+)', last: 99}`, ""), nil)
	for i, name := range strings.Fields("a97 b1 a98 a02 b2 a99 a03 b5") {
		s.Write(fmt.Sprintf("in/%d_%s", i, name), filetest.Calls(i, i+1))
	}
	got := s.Once()
	filetest.ExpectRows(t, filetest.Statistics(t, got, "missing"), "<nil>", "<nil>", "<nil>", "99 to 1", "<nil>", "<nil>", "<nil>", "3 to 4")
	if counts := got.Summary.Inputs[0].Counts; counts["files missing"] != 4 || counts["files that filled a gap"] != 1 {
		t.Errorf("counts: %v", counts)
	}
}

func TestRollingByTime(t *testing.T) {
	s := filetest.NewSite(t, watching("settle: 0s, poll: 10ms", `outputs: [file: {path: "out/{seq}.jsonl", roll: {every: 300ms}}]`), map[string]string{"in/a": filetest.Calls(0, 2)})
	s.Start()
	s.Await("out/000001.jsonl", filetest.Calls(0, 2))
	s.Write("b", filetest.Calls(2, 3))
	s.Move("b", "in/b")
	s.Await("out/000002.jsonl", filetest.Calls(2, 3))
}

func TestTheTEDATutorialFile(t *testing.T) {
	text, err := os.ReadFile("../../../../shared/data/teda-cdr/CDR_RGN1_20140205085500.csv")
	if err != nil {
		t.Skip(err)
	}
	s := filetest.NewSite(t, watching("settle: 0s, columns: [type, id, code, imsi, a, b, c, d, e, f, g, h, i, j, k, l, m, n, start, o]", `steps:
  - group: {by: $meta.file, pattern: '^CDR_([^_]+)', groups: [default, RGN1]}
  - dedup: [id, imsi, start]`), map[string]string{"in/CDR_RGN1_20140205085500.csv": string(text)})
	filetest.ExpectRows(t, filetest.Statistics(t, s.Once(), "group", "read", "accepted", "duplicate"), "RGN1 10 8 2")
}

func TestTheCallRecordsExample(t *testing.T) {
	s := filetest.NewSite(t, "", nil)
	s.Must(os.CopyFS(s.Dir, os.DirFS("../../../examples/call-records")))
	pipeline, err := os.ReadFile(s.Path("pipeline.yaml"))
	s.Must(err)
	s.Pipeline = strings.Replace(string(pipeline), "statistics.csv", "statistics.jsonl", 1)
	got := s.Once()
	filetest.ExpectRows(t, filetest.Statistics(t, got, "status", "missing", "group", "accepted", "rejected", "duplicate", "filtered"),
		"archived <nil> home 1 0 1 1", "archived <nil> roaming 2 0 0 0", "duplicate <nil> <nil> 0 0 0 0", "failed <nil> <nil> 0 0 0 0", "archived 3 home 1 1 0 0")
	if !strings.HasSuffix(got.Files["home/2026-03-02-000001.dat"], "A-1003          128\nTRAILER 0000010000000128\n") {
		t.Errorf("files: %q", got.Files)
	}
}
