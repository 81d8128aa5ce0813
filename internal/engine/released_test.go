package engine_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/weirtest"
)

// placedAtReadings is the changelog's upgrade step that keeps differences where format 1 placed them.
var placedAtReadings = strings.NewReplacer(
	"  - name: tumbling\n", "  - {name: placed, time: {field: t, unit: s, lateness: 0s}}\n  - name: tumbling\n",
	"from: diff", "from: placed")

// Each folder under testdata is a project that a release suspended after
// in1.jsonl, having spilled part of its state. Never write one again: a change
// that fails here needs a new format version and a migration.
func TestEveryReleasedFormatIsContinued(t *testing.T) {
	folders, _ := filepath.Glob(filepath.Join("testdata", "format-*"))
	if len(folders) == 0 {
		t.Fatal("there are no stored folders")
	}
	for _, folder := range folders {
		read := func(name string) string {
			text, err := os.ReadFile(filepath.Join(folder, name))
			if err != nil {
				t.Fatal(err)
			}
			return string(text)
		}
		job := weirtest.Job{Pipeline: placedAtReadings.Replace(read("pipeline.yaml")), Files: map[string]string{"in1.jsonl": read("in1.jsonl"), "in2.jsonl": read("in2.jsonl")}}
		project := weirtest.NewProject(t, job)
		err := errors.Join(os.CopyFS(project.Path("state"), os.DirFS(filepath.Join(folder, "state"))), os.CopyFS(project.Path("out"), os.DirFS(filepath.Join(folder, "out"))))
		if err != nil {
			t.Fatal(err)
		}
		got := project.Run(context.Background(), engine.Options{StateDir: project.Path("state"), Finish: true, Workers: 3})
		if skipped := got.Summary.Inputs[0].Counts["files already read"]; got.Err == nil && skipped != 1 {
			t.Errorf("%s: %d files were skipped", folder, skipped)
		}
		weirtest.Compare(t, folder, weirtest.Run(t, job), got)
	}
}
