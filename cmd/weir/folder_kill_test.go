package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const mediation = `
inputs:
  - folder: {path: in, settle: 0s, poll: 10ms, sequence: '(\d+)', trailer: '^T,(?<count>\d+)'}
steps:
  - group: {by: region, groups: [north, south]}
  - dedup: id
  - filter: seconds > 0
outputs:
  - file: {path: "out/{group}/{seq}.csv", roll: {count: 5000}}
rejects:
  file: rejects.jsonl
statistics:
  file: statistics.jsonl
`

// A dropped file is what a switch sends, and what must come of it.
type droppedFile struct {
	name, text, place string
	// outcomes counts the accepted, rejected, duplicate and filtered.
	outcomes [4]int
	accepted []string
	// copied says that the next file repeats it.
	copied bool
}

func droppedFiles(count int) []droppedFile {
	files := make([]droppedFile, count)
	for n := range files {
		f, rows := &files[n], 10+n%7
		if n%250 == 5 {
			rows = 30_000 // enough to span commits
		}
		var text strings.Builder
		for i := range rows {
			f.accepted = append(f.accepted, fmt.Sprintf("call-%d-%d,%s,%d", n, i, [...]string{"north", "south"}[i%2], 1+i))
		}
		fmt.Fprintf(&text, "id,region,seconds\n%s\n%s\nx,west,1\nfree-%d,north,0\n", strings.Join(f.accepted, "\n"), f.accepted[0], n)
		f.name, f.place, f.outcomes = fmt.Sprintf("cdr-%04d.csv", n), "archive", [4]int{rows, 1, 1, 1}
		switch f.text = text.String() + fmt.Sprintf("T,%d\n", rows+3); n % 50 {
		case 20:
			*f = droppedFile{name: f.name, text: files[n-1].text, place: "duplicate"}
			files[n-1].copied = true
		case 40:
			*f = droppedFile{name: f.name, text: text.String(), place: "failed"}
		}
	}
	return files
}

// TestFolderThroughKills drops files while the process is killed again and again.
func TestFolderThroughKills(t *testing.T) {
	files, kills := droppedFiles(2000), 20
	if testing.Short() {
		files, kills = files[:200], 4
	}
	dir, random := t.TempDir(), rand.New(rand.NewPCG(6, 0))
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(os.WriteFile(filepath.Join(dir, "pipeline.yaml"), []byte(mediation), 0o666))
	must(os.Mkdir(filepath.Join(dir, "in"), 0o777))
	each, interrupted := len(files)/kills, 0
	for round := range kills {
		var log bytes.Buffer
		cmd := exec.Command("weir", "run", "pipeline.yaml")
		cmd.Dir, cmd.Stderr = dir, &log
		// A listing can miss a file that arrives during it and yet see a later one, so those that will be copied come first.
		drop := func(copied bool) {
			for _, f := range files[round*each:][:each] {
				if path := filepath.Join(dir, "in", f.name); f.copied == copied {
					must(os.WriteFile(path+".part", []byte(f.text), 0o666))
					must(os.Rename(path+".part", path))
				}
			}
		}
		drop(true)
		must(cmd.Start())
		drop(false)
		// The kill comes near the move of some file, so that it finds the process busy on any machine.
		awaited := filepath.Join(dir, "in", files[round*each+random.IntN(each)].name)
		for deadline := time.Now().Add(10 * time.Second); round%4 != 3 && time.Now().Before(deadline); time.Sleep(200 * time.Microsecond) {
			if _, err := os.Stat(awaited); err != nil {
				break
			}
		}
		time.Sleep(time.Duration(round%2*random.IntN(30)) * time.Millisecond)
		must(cmd.Process.Kill())
		_ = cmd.Wait()
		if cmd.ProcessState.Exited() && cmd.ProcessState.ExitCode() != 1 || strings.Contains(log.String(), "weir:") {
			t.Fatalf("run %d ended by itself: %s", round, &log)
		}
		if waiting, _ := filepath.Glob(filepath.Join(dir, "in", "*.csv")); len(waiting) > 0 {
			interrupted++
		}
	}
	t.Logf("%d of %d kills left files waiting", interrupted, kills)
	last := exec.Command("weir", "run", "pipeline.yaml", "--once")
	last.Dir = dir
	// Most of the failed files were set aside by runs that did not live to say so.
	if log, err := last.CombinedOutput(); last.ProcessState.ExitCode() != 3 || !strings.Contains(string(log), "an earlier run") {
		t.Fatalf("%v: %s", err, log)
	}
	checkMediated(t, os.DirFS(dir), files)
}

func checkMediated(t *testing.T, dir fs.FS, files []droppedFile) {
	places, written, outcomes, rows, rejects := map[string]string{}, map[string]int{}, map[string][4]int{}, map[string]int{}, 0
	err := fs.WalkDir(dir, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.Contains(path, ".weir-outputs") {
			return err
		}
		text, err := fs.ReadFile(dir, path)
		switch {
		case strings.HasPrefix(path, "in/"):
			places[entry.Name()] += path
		case strings.HasPrefix(path, "out/"):
			for _, line := range strings.Fields(string(text))[1:] {
				written[line]++
			}
		case path == "rejects.jsonl":
			rejects = bytes.Count(text, []byte{'\n'})
		case path == "statistics.jsonl":
			for line := range bytes.Lines(text) {
				var s struct {
					File                                          string
					Read, Accepted, Rejected, Duplicate, Filtered int
				}
				if err := json.Unmarshal(line, &s); err != nil || s.Read != s.Accepted+s.Rejected+s.Duplicate+s.Filtered {
					t.Errorf("%v: %s", err, line)
				}
				sum := outcomes[s.File]
				outcomes[s.File] = [4]int{sum[0] + s.Accepted, sum[1] + s.Rejected, sum[2] + s.Duplicate, sum[3] + s.Filtered}
				rows[s.File]++
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range files {
		wantRows := 1
		if f.place == "archive" {
			wantRows = 3 // north, south and no group
		}
		if places[f.name] != "in/"+f.place+"/"+f.name || outcomes[f.name] != f.outcomes || rows[f.name] != wantRows {
			t.Fatalf("%s is in %q with %v in %d rows, want %s with %v", f.name, places[f.name], outcomes[f.name], rows[f.name], f.place, f.outcomes)
		}
		for _, line := range f.accepted {
			if written[line] != 1 {
				t.Fatalf("%s was written %d times", line, written[line])
			}
			delete(written, line)
		}
		rejects -= f.outcomes[1]
	}
	if len(written) != 0 || rejects != 0 {
		t.Fatalf("%d records and %d rejects too many", len(written), rejects)
	}
}
