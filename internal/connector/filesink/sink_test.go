package filesink_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weir-stream/weir/internal/connector/filetest"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/weirtest"
)

func treeJob(output string) weirtest.Job {
	return weirtest.Job{
		Pipeline: "time: {field: at, unit: s}\nsteps: [group: region]\noutputs: [file: " + output + "]",
		Files:    map[string]string{"in1.jsonl": filetest.Calls(0, 120), "in2.jsonl": filetest.Calls(120, 200)},
	}
}

func outputsOf(r weirtest.Result) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.Files)), func(name string) bool { return name == "rejects.jsonl" })
}

func TestTreesAreTheSameEverywhere(t *testing.T) {
	for name, c := range map[string]struct {
		output, someFile string
		files            int
	}{
		"by count":   {`{path: "out/{seq}.csv", roll: {count: 30}}`, "000007.csv", 7},
		"by size":    {`{path: "out/{group}/{date}-{seq}.csv.gz", roll: {size: 500}}`, "north/2023-11-15-000002.csv.gz", 0},
		"appended":   {`"out/{region}.csv"`, "east.csv", 3},
		"compressed": {`"out/{month}/{region}.csv.zst"`, "2023-11/east.csv.zst", 3},
		"by input":   {`{path: "out/{input}.jsonl", roll: {count: 100}}`, "in1-2.jsonl", 3},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for seed := range uint64(2) {
				got := weirtest.SameEverywhere(t, treeJob(c.output), seed)
				rows := 0
				for _, file := range outputsOf(got) {
					rows += strings.Count(got.Files[file], "\n")
					if strings.Contains(file, ".csv") {
						rows--
					}
				}
				if names := outputsOf(got); rows != 200 || !slices.Contains(names, c.someFile) || c.files != 0 && len(names) != c.files {
					t.Fatalf("%d rows in %q", rows, names)
				}
			}
		})
	}
}

func TestAFileEndsWithTheRecordThatFillsIt(t *testing.T) {
	got := weirtest.Run(t, treeJob(`{path: "out/{seq}.jsonl", roll: {size: 1000}}`))
	names, all := outputsOf(got), ""
	for i, name := range names {
		text := got.Files[name]
		withoutLast := strings.LastIndex(text[:len(text)-1], "\n") + 1
		all += text
		if withoutLast >= 1000 || len(text) < 1000 && i < len(names)-1 {
			t.Errorf("%s has %d bytes, and %d without its last record", name, len(text), withoutLast)
		}
	}
	if all != filetest.Calls(0, 200) {
		t.Error("the files together are not the input")
	}
}

func TestFieldsCannotLeadOutsideOrOntoOtherFiles(t *testing.T) {
	got := weirtest.Run(t, weirtest.Job{
		Pipeline: `outputs: [file: "out/{a}/{b}"]`,
		Files: map[string]string{"in.jsonl": `{"a":"..","b":".."}
{"a":"/etc","b":"..\\x\u0000"}
{"a":null,"b":""}
{"a":"50%","b":7.50}
{"a":"rejects.jsonl","b":"x"}
{"a":"long","b":"` + strings.Repeat("x", 300) + `"}`},
	})
	want := []string{"%2E%2E/%2E%2E", "%2Fetc/%2E.%5Cx%00", "50%25/7.50", "_/_"}
	if !slices.Equal(outputsOf(got), want) || strings.Count(got.Rejects(), "bad_value") != 2 {
		t.Fatalf("files %q, rejects %s", outputsOf(got), got.Rejects())
	}
}

func TestThousandsOfPathsHoldNoHandles(t *testing.T) {
	const paths = 3000
	p := weirtest.NewProject(t, weirtest.Job{Pipeline: `outputs: [file: "out/{id}.csv"]`, Files: map[string]string{"in.jsonl": strings.Repeat(filetest.Calls(0, paths), 2)}})
	files := &countingFS{FS: weirtest.NewCrashFS()}
	got := p.Run(context.Background(), engine.Options{FS: files, Workers: 2, ChunkSize: 10_000})
	if got.Err != nil || len(outputsOf(got)) != paths || strings.Count(got.Files["2999.csv"], "\n") != 3 || files.most.Load() > 20 {
		t.Fatalf("%v: %d files, %d open at once", got.Err, len(outputsOf(got)), files.most.Load())
	}
}

func TestLaterRunsAddToTrees(t *testing.T) {
	p := weirtest.NewProject(t, weirtest.Job{Pipeline: `outputs: [file: "out/{k}.csv", file: "out/n/{seq}.csv"]`})
	run := func(name, text string) weirtest.Result {
		p.Write(name, text)
		return p.Run(context.Background(), engine.Options{StateDir: p.Path("state")})
	}
	run("in1.jsonl", `{"k":"a","v":1}`+"\n"+`{"k":"b","v":2}`)
	for _, taken := range []string{"out/b.csv", "out/n/000001.csv"} {
		if err := os.Remove(p.Path(taken)); err != nil {
			t.Fatal(err)
		}
	}
	p.Write("out/n/000002.csv", "someone else's\n")
	weirtest.Compare(t, "the second run", weirtest.Result{Files: map[string]string{
		"a.csv": "k,v,w\na,1,\na,3,4\n", "b.csv": "k,v\nb,5\n", "rejects.jsonl": "",
		"n/000002.csv": "someone else's\n", "n/000003.csv": "k,v,w\na,3,4\nb,5,\n",
	}}, run("in2.jsonl", `{"k":"a","v":3,"w":4}`+"\n"+`{"k":"b","v":5}`))

	p.Write("out/c.csv", "someone else's\n")
	if got := run("in3.jsonl", `{"k":"c"}`); got.Err == nil || !strings.Contains(got.Err.Error(), "not written with this state") {
		t.Fatalf("adding to another's file: %v", got.Err)
	}
}

func TestAChangedPathDoesNotStrandCommittedRecords(t *testing.T) {
	p := weirtest.NewProject(t, weirtest.Job{
		Pipeline: `{steps: [group: {by: region, groups: [north, south, east], unknown: stop}], outputs: [file: "out/{seq}.jsonl"]}`,
		Files:    map[string]string{"in.jsonl": filetest.Calls(0, 100) + `{"region":"west"}`},
	})
	options := engine.Options{StateDir: p.Path("state"), Workers: 1, ChunkSize: 500, CommitEvery: 1}
	if got := p.Run(context.Background(), options); got.Err == nil || got.Files["000001.jsonl"] != "" {
		t.Fatalf("the run should stop with nothing visible: %v, %q", got.Err, outputsOf(got))
	}
	p.Pipeline = `outputs: [file: out/all.jsonl]`
	if got := p.Run(context.Background(), options); got.Err == nil || !strings.Contains(got.Err.Error(), "unfinished files") {
		t.Fatalf("with another path: %v", got.Err)
	}
	p.Pipeline = `outputs: [file: "out/{seq}.jsonl"]`
	if got := p.Run(context.Background(), options); got.Files["000001.jsonl"] != filetest.Calls(0, 100)+`{"region":"west"}`+"\n" {
		t.Fatalf("with the same path: %v, %q", got.Err, outputsOf(got))
	}
}

func TestAPathCannotNameWhatAStepHasDropped(t *testing.T) {
	const window, session = "window: {key: k, tumbling: 1m, measures: {n: count}}", "script: {key: k, on_transform: session.data.n = 1}"
	for _, c := range []struct{ steps, path, want string }{
		{window + ", filter: n > 0", "{group}", "because window makes"},
		{session, "{group}", "put a `group` step after it"},
		{"sample: {size: 1}, group: k", "{input}", "because sample makes"},
		{"script: {key: k, on_transform: session.meta.group = meta.group; session.data.n = 1}", "{$meta.group}", ""},
		{window + ", group: k", "{group}", ""},
		{window + ", set: {$meta.group: k}", "{group}", ""},
		{"order: {}, script: {on_transform: push(payload)}", "{group}", ""},
	} {
		got := weirtest.NewProject(t, weirtest.Job{
			Pipeline: "time: {field: t, unit: s}\nsteps: [{name: first, group: k}, " + c.steps + "]\noutputs: [file: 'out/" + c.path + ".jsonl']",
			Files:    map[string]string{"in.jsonl": `{"t":1700000000,"k":"a"}`},
		}).Run(context.Background(), engine.Options{})
		if c.want == "" && got.Files["a.jsonl"] == "" || c.want != "" && !strings.Contains(fmt.Sprint(got.Err), c.want) {
			t.Errorf("%s: got %v, %q", c.steps, got.Err, got.Files)
		}
	}
}

// A countingFS knows the most files that were open for writing at once.
type countingFS struct {
	disk.FS
	open, most atomic.Int32
}

func (c *countingFS) OpenAppend(name string, create bool) (vfs.File, error) {
	file, err := c.FS.OpenAppend(name, create)
	if err != nil {
		return nil, err
	}
	if open := c.open.Add(1); open > c.most.Load() {
		c.most.Store(open)
	}
	return countedFile{file, c}, nil
}

type countedFile struct {
	vfs.File
	counter *countingFS
}

func (f countedFile) Close() error {
	f.counter.open.Add(-1)
	return f.File.Close()
}
