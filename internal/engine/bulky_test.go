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

// A commit of long keys is stored as tables and not through the log.
func TestBulkyCommitsSurviveAPowerCutOrAFullDisk(t *testing.T) {
	var text strings.Builder
	for i := range 100 {
		fmt.Fprintf(&text, `{"t":%d,"n":%[1]d,"id":"%01500d"}`+"\n", i, i-i%4/3*19)
	}
	job := weirtest.Job{
		Pipeline: "time: {field: t, unit: s, lateness: 0s}\nsteps: [dedup: {key: id, keep: 30s}, keep: n]",
		Files:    map[string]string{"in.jsonl": text.String()},
	}
	want, project := weirtest.Run(t, job), weirtest.NewProject(t, job)
	run := func(ctx context.Context, files *weirtest.CrashFS) weirtest.Result {
		return project.Run(ctx, engine.Options{StateDir: project.Path("state"), Finish: true, FS: files, Workers: 2, ChunkSize: 30_000, CommitEvery: 1, SpillEvery: 4, Memory: 1 << 20})
	}
	for write := 1; ; write += 4*writeStride() + 1 {
		files, full := weirtest.NewCrashFS(), weirtest.NewCrashFS()
		ctx, stop := context.WithCancel(context.Background())
		files.CrashAfter(write, rand.New(rand.NewPCG(uint64(write), 0)), stop)
		run(ctx, files)
		stop()
		if files.Survivor() == nil {
			return
		}
		weirtest.Compare(t, fmt.Sprint("cut at write ", write), want, run(context.Background(), files.Survivor()))

		full.FillAfter(write)
		if err := run(context.Background(), full).Err; err != nil && !strings.Contains(err.Error(), "no space left") {
			t.Fatalf("full at write %d: %v", write, err)
		}
		roomy, _ := full.WithSpace()
		weirtest.Compare(t, fmt.Sprint("full at write ", write), want, run(context.Background(), roomy))
	}
}
