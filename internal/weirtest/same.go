package weirtest

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/engine"
)

// SameEverywhere runs a job on one worker, then with other worker counts and
// chunk sizes, with spills, and through power cuts, and fails the test unless
// every output is the same each time. It returns the first result.
func SameEverywhere(t T, job Job, seed uint64) Result {
	t.Helper()
	want, random := Run(t, job), rand.New(rand.NewPCG(seed, 0))
	size := 0
	for _, text := range job.Files {
		size += len(text)
	}
	vary := func(workers int) engine.Options {
		return engine.Options{Workers: workers, ChunkSize: 1 + size/64 + random.IntN(size/4+1), Memory: 1 << 30}
	}
	spilling := vary(3)
	spilling.SpillEvery = 2 + random.IntN(3)
	for _, options := range []engine.Options{{Workers: 1, ChunkSize: 1 + size/4096}, vary(2), vary(7), spilling} {
		got := NewProject(t, job).Run(context.Background(), options)
		Compare(t, fmt.Sprintf("seed %d, %d workers, chunks of %d, spill every %d", seed, options.Workers, options.ChunkSize, options.SpillEvery), want, got)
	}

	project, files := NewProject(t, job), NewCrashFS()
	for attempt := 1; ; attempt++ {
		options := vary(1 + random.IntN(4))
		options.StateDir, options.Finish, options.FS = project.Path("state"), true, files
		options.CommitEvery, options.SpillEvery = 1+random.IntN(3), random.IntN(2)*(2+random.IntN(6))
		ctx, stop := context.WithCancel(context.Background())
		files.CrashAfter(1+random.IntN(40*attempt), random, stop)
		got := project.Run(ctx, options)
		stop()
		if got.Err != nil || files.Survivor() == nil {
			Compare(t, fmt.Sprintf("seed %d, after %d power cuts", seed, attempt-1), want, got)
			return want
		}
		files = files.Survivor()
	}
}

// Compare fails the test at the first difference between two runs' files.
func Compare(t T, how string, want, got Result) {
	t.Helper()
	if got.Err != nil {
		t.Fatalf("%s: the run failed: %v", how, got.Err)
	}
	names := slices.Sorted(maps.Keys(want.Files))
	if others := slices.Sorted(maps.Keys(got.Files)); !slices.Equal(names, others) {
		t.Fatalf("%s: the files are %q, want %q", how, others, names)
	}
	for _, name := range names {
		wanted, lines := strings.Split(want.Files[name]+"(end)", "\n"), strings.Split(got.Files[name]+"(end)", "\n")
		for i := range min(len(wanted), len(lines)) {
			if lines[i] != wanted[i] {
				t.Fatalf("%s: %s line %d\n got %s\nwant %s", how, name, i+1, lines[i], wanted[i])
			}
		}
	}
}
