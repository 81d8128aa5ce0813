package engine_test

import (
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/weirtest"
)

const billing = `
time: {field: t, unit: s, lateness: 3s}
steps:
  - dedup: {key: id, keep: 30s}
  - diff: {key: meter, counters: n}
  - window: {key: site, tumbling: 10s, measures: {used: {sum: n}}}
outputs:
  - file: out/usage.jsonl.gz
  - {from: diff, file: out/differences.csv}
`

func meterReadings(from, to int) string {
	var text strings.Builder
	for i := from; i < to; i++ {
		value := fmt.Sprint(i % 70) // it falls part way, which gives the CSV new columns
		if i%23 == 0 {
			value = `"bad"`
		}
		fmt.Fprintf(&text, `{"t":%d,"id":%d,"meter":%d,"site":%d,"n":%s}`+"\n", i, i-i%9/8, i%5, i%2, value)
	}
	return text.String()
}

func billingJob() weirtest.Job {
	return weirtest.Job{Pipeline: billing, Files: map[string]string{"in1.jsonl": meterReadings(0, 60), "in2.jsonl": meterReadings(60, 120)}}
}

func durably(project *weirtest.Project, files *weirtest.CrashFS) engine.Options {
	return engine.Options{StateDir: project.Path("state"), Finish: true, FS: files, Workers: 2, ChunkSize: 1500, CommitEvery: 1, SpillEvery: 4, Memory: 1 << 20}
}

// Trying each write in turn reaches every stage of every commit.
func TestPowerCutAtEveryWrite(t *testing.T) {
	want, project := weirtest.Run(t, billingJob()), weirtest.NewProject(t, billingJob())
	for write := 1; ; write += writeStride() {
		files := weirtest.NewCrashFS()
		ctx, stop := context.WithCancel(context.Background())
		files.CrashAfter(write, rand.New(rand.NewPCG(uint64(write), 0)), stop)
		project.Run(ctx, durably(project, files))
		stop()
		if files.Survivor() == nil {
			if write < 50 {
				t.Fatalf("the run made only %d writes", write)
			}
			return
		}
		weirtest.Compare(t, fmt.Sprint("cut at write ", write), want, project.Run(context.Background(), durably(project, files.Survivor())))
	}
}

func writeStride() int {
	if testing.Short() {
		return 7
	}
	return 1
}

func TestDiskFullAtEveryWrite(t *testing.T) {
	want, project := weirtest.Run(t, billingJob()), weirtest.NewProject(t, billingJob())
	failures := 0
	for write := 1; ; write += writeStride() {
		files := weirtest.NewCrashFS()
		files.FillAfter(write)
		result := project.Run(context.Background(), durably(project, files))
		roomy, wasFull := files.WithSpace()
		if !wasFull {
			break
		}
		if result.Err != nil {
			failures++
			if !strings.Contains(result.Err.Error(), "no space left") || strings.Contains(result.Err.Error(), "damaged") {
				t.Fatalf("full at write %d: %v", write, result.Err)
			}
		}
		weirtest.Compare(t, fmt.Sprint("full at write ", write), want, project.Run(context.Background(), durably(project, roomy)))
	}
	if failures < 5 {
		t.Fatalf("only %d runs failed", failures)
	}
}

func TestOneFileAfterAnotherEqualsBoth(t *testing.T) {
	job := billingJob()
	want := weirtest.Run(t, job)
	second := job.Files["in2.jsonl"]
	delete(job.Files, "in2.jsonl")
	project := weirtest.NewProject(t, job)
	first := project.Run(context.Background(), engine.Options{StateDir: project.Path("state"), Workers: 3})
	if open := first.Summary.Steps[2].Open["windows"]; !first.Summary.Suspended || open != 2 {
		t.Errorf("suspended is %v with %d windows open: %v", first.Summary.Suspended, open, first.Err)
	}
	project.Write("in2.jsonl", second)
	weirtest.Compare(t, "two runs", want, project.Run(context.Background(), engine.Options{StateDir: project.Path("state"), Workers: 2, Finish: true}))
}

func TestExpiredStateLeavesTheDisk(t *testing.T) {
	var many strings.Builder
	for i := range 40_000 {
		fmt.Fprintf(&many, "%d,a-rather-long-identifier-%d,1\n", i/1000, i)
	}
	project := weirtest.NewProject(t, weirtest.Job{
		Pipeline: "time: {field: t, unit: s, lateness: 0s}\nsteps: [dedup: {key: id, keep: 1m}, diff: {key: id, counters: n, expire: 1m}]",
		Files:    map[string]string{"in1.csv": "t,id,n\n" + many.String()},
	})
	size := func() (total int64) {
		if result := project.Run(context.Background(), engine.Options{StateDir: project.Path("state"), SpillEvery: 4}); result.Err != nil {
			t.Fatal(result.Err)
		}
		_ = filepath.WalkDir(project.Path("state"), func(path string, entry fs.DirEntry, _ error) error {
			if info, err := entry.Info(); err == nil && filepath.Ext(path) == ".sst" {
				total += info.Size()
			}
			return nil
		})
		return total
	}
	before := size()
	project.Write("in2.csv", "t,id,n\n500,x,1\n501,y,1\n")
	if after := size(); before < 1e6 || after > before/20 {
		t.Errorf("the tables went from %d bytes to %d", before, after)
	}
}

// Opening a folder makes files too, and a cut may keep any of their names and lose the others.
func TestPowerCutWhileReopening(t *testing.T) {
	project := weirtest.NewProject(t, weirtest.Job{Pipeline: "steps: [dedup: id]", Files: map[string]string{"in.jsonl": `{"id":1}`}})
	stored := weirtest.NewCrashFS()
	want := project.Run(context.Background(), durably(project, stored))
	for attempt := 0; attempt < 600; attempt += writeStride() {
		files, _ := stored.WithSpace()
		files.CrashAfter(1+attempt%30, rand.New(rand.NewPCG(uint64(attempt), 1)), func() {})
		project.Run(context.Background(), durably(project, files))
		if files.Survivor() != nil {
			weirtest.Compare(t, fmt.Sprint("attempt ", attempt), want, project.Run(context.Background(), durably(project, files.Survivor())))
		}
	}
}
