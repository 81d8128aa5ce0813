package engine_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/weirtest"
)

// Pebble alone would take this for a crash, and go back to an earlier commit.
func TestLostLogIsNoticed(t *testing.T) {
	project := weirtest.NewProject(t, weirtest.Job{Pipeline: billing, Files: map[string]string{"in1.jsonl": meterReadings(0, 60), "in2.jsonl.gz": "\x1f\x8bbroken"}})
	options := engine.Options{StateDir: project.Path("state"), CommitEvery: 1, ChunkSize: 500}
	if project.Run(context.Background(), options).Err == nil {
		t.Fatal("the run should fail, leaving its commits in the log")
	}
	logs, _ := filepath.Glob(project.Path("state/db/*.log"))
	for _, log := range logs {
		if err := os.Truncate(log, 0); err != nil {
			t.Fatal(err)
		}
	}
	if err := project.Run(context.Background(), options).Err; err == nil || !strings.Contains(err.Error(), "last commits are missing") {
		t.Errorf("got %v", err)
	}
}

// Whatever is done to one file of a state folder, a run gives the right output or refuses.
func TestDamageIsNeverBelieved(t *testing.T) {
	want := weirtest.Run(t, billingJob())
	damages := map[string]func(path string, content []byte) error{
		"removed": func(path string, _ []byte) error { return os.Remove(path) },
		"halved":  func(path string, content []byte) error { return os.WriteFile(path, content[:len(content)/2], 0o600) },
		"flipped": func(path string, content []byte) error {
			content[len(content)/3] ^= 0x55
			return os.WriteFile(path, content, 0o600)
		},
	}
	for how, damage := range damages {
		refusals := 0
		for index := 0; ; index++ {
			project := weirtest.NewProject(t, weirtest.Job{Pipeline: billing, Files: map[string]string{"in1.jsonl": meterReadings(0, 60)}})
			options := engine.Options{StateDir: project.Path("state")}
			before := project.Run(context.Background(), options)
			files, _ := filepath.Glob(project.Path("state/db/*"))
			if index == len(files) {
				break
			}
			content, _ := os.ReadFile(files[index])
			if len(content) == 0 && how != "removed" {
				continue
			}
			if err := damage(files[index], content); err != nil {
				t.Fatal(err)
			}
			project.Write("in2.jsonl", meterReadings(60, 120))
			options.Finish = true
			what, got := filepath.Base(files[index])+" "+how, project.Run(context.Background(), options)
			if got.Err == nil {
				weirtest.Compare(t, what, want, got)
				continue
			}
			refusals++
			if !strings.Contains(got.Err.Error(), "is damaged") {
				t.Errorf("%s: %v", what, got.Err)
			}
			got.Err = nil
			weirtest.Compare(t, what, before, got)
		}
		if refusals == 0 {
			t.Errorf("no file that was %s was noticed", how)
		}
	}
}
