package engine_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/builtin"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/weirtest"
)

func inspect(t *testing.T, project *weirtest.Project, look func(*engine.Inspector) error) {
	t.Helper()
	inspector, err := engine.Inspect(project.Path("state"), builtin.Registry())
	if err != nil {
		t.Fatal(err)
	}
	defer inspector.Close()
	if err := look(inspector); err != nil {
		t.Fatal(err)
	}
}

func TestTotalsAreOfWhatWasCommitted(t *testing.T) {
	var text strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&text, `{"id":%d,"v":%d}`+"\n", i/2, i/2%10)
	}
	const steps = "steps: [dedup: id, set: {v: 10 / v}, script: {on_transform: 'while (payload.id == %d) {}; push(payload)', time_limit: %s}]"
	project := weirtest.NewProject(t, weirtest.Job{Files: map[string]string{"in.jsonl": text.String()}})
	options := engine.Options{StateDir: project.Path("state"), ChunkSize: 200, CommitEvery: 7, Workers: 4}

	// Two runs fail part of the way, with other batches in hand.
	for _, stuckAt := range []int{401, 902, -1} {
		project.Pipeline = fmt.Sprintf(steps, stuckAt, map[bool]string{true: "200ms", false: "30s"}[stuckAt > 0])
		got := project.Run(context.Background(), options)
		if (got.Err != nil) != (stuckAt > 0) {
			t.Fatalf("stuck at %d: %v", stuckAt, got.Err)
		}
		inspect(t, project, func(in *engine.Inspector) error {
			totals, err := in.Totals()
			duplicates := totals.Steps[0].Dropped["duplicate"]
			if totals.Written == 0 || totals.Read != totals.Written+totals.Rejected+duplicates || stuckAt > 0 && totals.Read > int64(2*stuckAt) {
				t.Errorf("stuck at %d, the totals are %+v", stuckAt, totals)
			}
			// The files appear only once a run has come to its end.
			written, rejected := int64(strings.Count(got.Main(), "\n")), int64(strings.Count(got.Rejects(), "\n"))
			if stuckAt < 0 && (totals.Read != 3000 || totals.Written != written || totals.Rejected != rejected || duplicates != 1500 || rejected != 150) {
				t.Errorf("%d lines and %d rejects, but the totals are %+v", written, rejected, totals)
			}
			return err
		})
	}
}
