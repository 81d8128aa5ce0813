package engine_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/weirtest"
)

// Spills of this many keys are stored as files of sorted runs, which are merged in the background.
func TestPackedCellsSurviveAPowerCutOrAFullDisk(t *testing.T) {
	var text strings.Builder
	for i := range 1500 {
		fmt.Fprintf(&text, `{"t":%d,"n":%[1]d,"meter":"%040d"}`+"\n", i, i*i%397)
	}
	job := weirtest.Job{
		Pipeline: "time: {field: t, unit: s, lateness: 0s}\nsteps: [diff: {key: meter, counters: n, expire: 200s}]",
		Files:    map[string]string{"in.jsonl": text.String()},
	}
	want, project := weirtest.Run(t, job), weirtest.NewProject(t, job)
	run := func(ctx context.Context, files *weirtest.CrashFS) weirtest.Result {
		return project.Run(ctx, engine.Options{StateDir: project.Path("state"), Finish: true, FS: files, Workers: 2, ChunkSize: 12_000, CommitEvery: 1, SpillEvery: 2, Memory: 1 << 20})
	}
	runFiles := 0
	for write := 1; ; write += 4*writeStride() + 1 {
		files, full := weirtest.NewCrashFS(), weirtest.NewCrashFS()
		ctx, stop := context.WithCancel(context.Background())
		files.CrashAfter(write, rand.New(rand.NewPCG(uint64(write), 0)), stop)
		run(ctx, files)
		stop()
		if files.Survivor() == nil {
			break
		}
		names, _ := files.Survivor().List(project.Path("state/runs")) // there is no such folder at first
		runFiles += len(names)
		weirtest.Compare(t, fmt.Sprint("cut at write ", write), want, run(context.Background(), files.Survivor()))

		full.FillAfter(write)
		if err := run(context.Background(), full).Err; err != nil && (!strings.Contains(err.Error(), "no space left") || strings.Contains(err.Error(), "damaged")) {
			t.Fatalf("full at write %d: %v", write, err)
		}
		roomy, _ := full.WithSpace()
		weirtest.Compare(t, fmt.Sprint("full at write ", write), want, run(context.Background(), roomy))
	}
	if runFiles == 0 {
		t.Error("no crash left a run's file")
	}
}
