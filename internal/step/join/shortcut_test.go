package join_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/weirtest"
)

// A run that is allowed no memory has only cells after its first batch. The others leave the shortcut part of the way through, or never.
// Where each result lies among the input's records shows in the order of the rejects, and of the united streams.
func TestTheShortcutGivesWhatCellsDo(t *testing.T) {
	for seed := range 12 {
		random := rand.New(rand.NewPCG(uint64(seed), 5))
		tr := traffic{count: 600, keys: 1 + random.IntN(40), density: 1 + random.IntN(12), jitter: 6, padding: random.IntN(2) * 400}
		messy := func(side string) string {
			text := strings.ReplaceAll(lines(tr.stream(random, side)), `{"k":3,`, `{`)
			return strings.ReplaceAll(text, `{"k":4,`, `{"r":0,"k":4,`)
		}
		job := weirtest.Job{
			Pipeline: fmt.Sprintf(`
time: {field: t, unit: s, lateness: 4s}
inputs: [{name: l, file: l.jsonl}, {name: r, file: r.jsonl}]
steps:
  - join: {left: l, right: r, key: k, %s: %ds, unmatched: %s}
  - {name: counted, window: {tumbling: 2s, measures: {n: count}}}
outputs: [{from: [r, join, join.left_only, counted], file: out/main.jsonl}]`,
				[]string{"within", "asof"}[seed%2], random.IntN(8), []string{"reject", "keep", "drop"}[seed%3]),
			Files: map[string]string{"l.jsonl": messy("l"), "r.jsonl": messy("r")},
		}
		run := func(options engine.Options) weirtest.Result {
			return weirtest.NewProject(t, job).Run(context.Background(), options)
		}
		want := run(engine.Options{Workers: 1, ChunkSize: 2000, Allowance: func() int64 { return 0 }})
		if !strings.Contains(want.Rejects(), `"late"`) || !strings.Contains(want.Main(), `"r":{`) {
			t.Fatalf("seed %d has no late record or no pair: %v", seed, want.Err)
		}
		for _, spillEvery := range []int{0, 5 + random.IntN(20)} {
			got := run(engine.Options{Workers: 1 + random.IntN(3), ChunkSize: 1000 + random.IntN(2000), SpillEvery: spillEvery})
			weirtest.Compare(t, fmt.Sprintf("seed %d, spill every %d", seed, spillEvery), want, got)
			if !reflect.DeepEqual(got.Summary.Steps, want.Summary.Steps) {
				t.Errorf("seed %d, spill every %d: the counts are\n%+v, want\n%+v", seed, spillEvery, got.Summary.Steps, want.Summary.Steps)
			}
		}
	}
}

// Commits are so far apart that the shortcut outlasts them, and each replaces the cells of the last.
func TestARunGoesOnFromAShortcutsCommit(t *testing.T) {
	for seed := range 6 {
		random, kind := rand.New(rand.NewPCG(uint64(seed), 6)), []string{"within", "asof"}[seed%2]
		tr := traffic{count: 2000, keys: 2 + 6*seed, density: 8, jitter: 2}
		lefts, rights := tr.stream(random, "l"), tr.stream(random, "r")
		project := weirtest.NewProject(t, weirtest.Job{Pipeline: pipelineOf(kind, 3, ", lateness: 2s", false)})
		options := engine.Options{Workers: 2, ChunkSize: 1000, CommitEvery: 30, StateDir: project.Path("state")}
		const cut = 1800
		project.Write("l0.jsonl", lines(lefts[:cut]))
		project.Write("r0.jsonl", lines(rights[:cut]))
		project.Run(context.Background(), options)

		project.Write("l1.jsonl", lines(lefts[cut:]))
		project.Write("r1.jsonl", lines(rights[cut:]))
		options.Finish = true
		compare(t, fmt.Sprintf("seed %d, %s", seed, kind), bruteForce(kind, 3, lefts, rights), project.Run(context.Background(), options))
	}
}
