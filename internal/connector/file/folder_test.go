package file_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/weirtest"
)

func watching(settings, rest string) string {
	return "inputs: [folder: {path: in, " + settings + "}]\nstatistics: {file: out/statistics.jsonl}\n" + rest
}

// statistics returns some fields of each record, with spaces between.
func statistics(t *testing.T, r weirtest.Result, fields ...string) (rows []string) {
	for line := range strings.Lines(r.Files["statistics.jsonl"]) {
		var row map[string]any
		if err := json.Unmarshal([]byte(line), &row); err != nil {
			t.Fatal(err)
		}
		var cells []any
		for _, field := range fields {
			cells = append(cells, row[field])
		}
		rows = append(rows, strings.TrimSpace(fmt.Sprintln(cells...)))
	}
	return rows
}

func expectRows(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("\n got %q\nwant %q", got, want)
	}
}

func TestTheFirstPassKeepsBadFilesOut(t *testing.T) {
	packed := gzipText(calls(0, 5000))
	s := newSite(t, watching("settle: 0s", ""), map[string]string{
		"in/a.jsonl.gz": packed[:len(packed)-20], "in/b.jsonl.gz": gzipText(calls(0, 2)), "in/c.jsonl": calls(0, 2),
		"in/d.csv": "k,v\n", "in/e.csv": "k,v\n", "in/f.csv": "", "in/.hidden": "x", "in/g.TMP": "x",
	})
	got := s.once()
	expectRows(t, statistics(t, got, "file", "status", "read"),
		"a.jsonl.gz failed 0", "b.jsonl.gz archived 2", "c.jsonl duplicate 0", "d.csv archived 0", "e.csv archived 0", "f.csv archived 0")
	if got.Main() != calls(0, 2) {
		t.Errorf("got %s", got.Main())
	}
}

func TestOrder(t *testing.T) {
	for settings, want := range map[string]string{"chains: 1": "a b c", "order: size, chains: 7": "b c a", "order: time, descending: true": "a c b"} {
		t.Run(settings, func(t *testing.T) {
			s := newSite(t, watching(settings, ""), map[string]string{"in/a": calls(0, 900), "in/b": calls(0, 1), "in/c": calls(0, 2)})
			for name, hours := range map[string]time.Duration{"in/a": 1, "in/b": 3, "in/c": 2} {
				s.must(os.Chtimes(s.Path(name), time.Time{}, time.Now().Add(-hours*time.Hour)))
			}
			expectRows(t, statistics(t, s.once(), "file"), strings.Fields(want)...)
		})
	}
}

func TestAFileIsLeftUntilItSettles(t *testing.T) {
	s := newSite(t, watching("settle: 1h, poll: 10ms", `outputs: [file: "out/{input}.csv"]`), map[string]string{"in/a.csv": "k,v\na,1\n", "in/b.csv": "k,v\nb,1"})
	age := func(name string) { s.must(os.Chtimes(s.Path(name), time.Time{}, time.Now().Add(-2*time.Hour))) }
	age("in/a.csv")
	stop := s.start()
	s.await("out/a.csv", "k,v\na,1\n")
	s.add("in/b.csv", "000")
	expectRows(t, statistics(t, stop(), "file"), "a.csv")
	age("in/b.csv")
	if got := s.once().Files["b.csv"]; got != "k,v\nb,1000\n" {
		t.Errorf("got %q", got)
	}
}

func TestOnceWaitsForFilesWhoseClockIsAhead(t *testing.T) {
	s := newSite(t, watching("settle: 300ms", ""), map[string]string{"in/a": calls(0, 1), "in/b": calls(1, 2)})
	s.must(os.Chtimes(s.Path("in/a"), time.Time{}, time.Now().Add(time.Hour)))
	s.must(os.Chtimes(s.Path("in/b"), time.Time{}, time.Now().Add(-time.Hour)))
	expectRows(t, statistics(t, s.once(), "file"), "a", "b")
}

func TestMarkers(t *testing.T) {
	s := newSite(t, watching("marker: .done, settle: 1h, dated: true", ""), map[string]string{"in/a": calls(0, 1), "in/a.done": "", "in/b": calls(1, 2)})
	expectRows(t, statistics(t, s.once(), "file"), "a")
	archived, _ := filepath.Glob(s.Path("in/archive/2*/a"))
	if left, _ := filepath.Glob(s.Path("in/?.done")); len(archived) != 1 || len(left) != 0 {
		t.Errorf("archived %q, markers %q", archived, left)
	}
}

func TestRepeatsAreForgotten(t *testing.T) {
	s := newSite(t, watching("settle: 0s, remember: 1h", ""), map[string]string{"in/a": calls(0, 1)})
	s.once()
	s.Write("in/a", calls(1, 2))
	s.once()
	s.Pipeline = watching("settle: 0s, duplicates: content", "")
	s.Write("in/a", calls(1, 2))
	s.once()
	s.Pipeline = watching("settle: 0s, remember: 1ms", "")
	s.Write("in/a", calls(1, 2))
	expectRows(t, statistics(t, s.once(), "status"), "archived", "duplicate", "archived", "archived")
	if later, _ := filepath.Glob(s.Path("in/archive/*/a")); len(later) != 2 {
		t.Errorf("an archived file was overwritten: %q", later)
	}
}

func TestAMoveIsRepeatedUntilItIsMade(t *testing.T) {
	s := newSite(t, watching("settle: 0s, archive: away", ""), map[string]string{"in/a": calls(0, 3), "away": "a file is in the way"})
	if got := s.Run(context.Background(), engine.Options{StateDir: s.Path("state"), Once: true}); got.Err == nil || got.Main() != calls(0, 3) {
		t.Fatalf("%v: %s", got.Err, got.Main())
	}
	s.must(os.Remove(s.Path("away")))
	got := s.once()
	expectRows(t, statistics(t, got, "status", "read"), "archived 3")
	if s.await("away/a", calls(0, 3)); got.Main() != calls(0, 3) {
		t.Errorf("got %s", got.Main())
	}
}

func TestFilesNamedLikeThePlaces(t *testing.T) {
	s := newSite(t, watching("settle: 0s", ""), map[string]string{"in/archive": calls(0, 1), "in/duplicate": calls(1, 2), "in/reprocess": calls(2, 3)})
	if got := s.once(); got.Main() != calls(0, 3) {
		t.Errorf("got %s", got.Main())
	}
	s.start()
	s.Write("next", calls(3, 4))
	s.move("next", "in/failed")
	s.await("in/archive/failed-renamed", calls(3, 4))
}

func TestAFileThatSpansRuns(t *testing.T) {
	for name, want := range map[string]string{"unchanged": "archived", "changed": "failed"} {
		t.Run(name, func(t *testing.T) {
			text := calls(0, 100) + `{"region":"west"}` + "\n"
			s := newSite(t, watching("settle: 0s", "steps: [group: {by: region, groups: [north, south, east], unknown: stop}]"), map[string]string{"in/a": text})
			if got := s.Run(context.Background(), engine.Options{StateDir: s.Path("state"), Once: true, Workers: 1, ChunkSize: 500, CommitEvery: 1}); got.Err == nil {
				t.Fatal("the run did not stop")
			}
			if s.Pipeline = strings.Replace(s.Pipeline, "stop", "default", 1); name == "changed" {
				s.Write("in/a", calls(200, 400))
			}
			got, read := s.once(), 0
			for _, row := range statistics(t, got, "status", "read") {
				var n int
				_, err := fmt.Sscanf(row, want+" %d", &n)
				s.must(err)
				read += n
			}
			if read == 0 || read != strings.Count(got.Main(), "\n") || !strings.HasPrefix(text, got.Main()) || name == "unchanged" && read != 101 {
				t.Errorf("read %d, wrote %s", read, got.Main())
			}
		})
	}
}

func TestSequences(t *testing.T) {
	s := newSite(t, watching(`settle: 0s, sequence: {regex: '^\d+_(\w)(\d+)', last: 99}`, ""), nil)
	for i, name := range strings.Fields("a97 b1 a98 a02 b2 a99 a03 b5") {
		s.Write(fmt.Sprintf("in/%d_%s", i, name), calls(i, i+1))
	}
	got := s.once()
	expectRows(t, statistics(t, got, "missing"), "<nil>", "<nil>", "<nil>", "99 to 1", "<nil>", "<nil>", "<nil>", "3 to 4")
	if counts := got.Summary.Inputs[0].Counts; counts["files missing"] != 4 || counts["files that filled a gap"] != 1 {
		t.Errorf("counts: %v", counts)
	}
}

func TestRollingByTime(t *testing.T) {
	s := newSite(t, watching("settle: 0s, poll: 10ms", `outputs: [file: {path: "out/{seq}.jsonl", roll: {every: 300ms}}]`), map[string]string{"in/a": calls(0, 2)})
	s.start()
	s.await("out/000001.jsonl", calls(0, 2))
	s.Write("b", calls(2, 3))
	s.move("b", "in/b")
	s.await("out/000002.jsonl", calls(2, 3))
}

func TestTheTEDATutorialFile(t *testing.T) {
	text, err := os.ReadFile("../../../../shared/data/teda-cdr/CDR_RGN1_20140205085500.csv")
	if err != nil {
		t.Skip(err)
	}
	s := newSite(t, watching("settle: 0s, columns: [type, id, code, imsi, a, b, c, d, e, f, g, h, i, j, k, l, m, n, start, o]", `steps:
  - group: {by: $meta.file, pattern: '^CDR_([^_]+)', groups: [default, RGN1]}
  - dedup: [id, imsi, start]`), map[string]string{"in/CDR_RGN1_20140205085500.csv": string(text)})
	expectRows(t, statistics(t, s.once(), "group", "read", "accepted", "duplicate"), "RGN1 10 8 2")
}

func TestTheCallRecordsExample(t *testing.T) {
	s := newSite(t, "", nil)
	s.must(os.CopyFS(s.Dir, os.DirFS("../../../examples/call-records")))
	pipeline, err := os.ReadFile(s.Path("pipeline.yaml"))
	s.must(err)
	s.Pipeline = strings.Replace(string(pipeline), "statistics.csv", "statistics.jsonl", 1)
	got := s.once()
	expectRows(t, statistics(t, got, "status", "missing", "group", "accepted", "rejected", "duplicate", "filtered"),
		"archived <nil> home 1 0 1 1", "archived <nil> roaming 2 0 0 0", "duplicate <nil> <nil> 0 0 0 0", "failed <nil> <nil> 0 0 0 0", "archived 3 home 1 1 0 0")
	if !strings.HasSuffix(got.Files["home/2026-03-02-000001.csv"], ",128,A-1003\n") {
		t.Errorf("files: %q", got.Files)
	}
}
