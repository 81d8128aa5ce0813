package dedup_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/weirtest"
)

// With a budget this small the filters are halved until they pass nearly every
// key, so a new key is told from a duplicate only by what is on disk.
func TestSpilledKeysAreExact(t *testing.T) {
	random, seen := rand.New(rand.NewPCG(1, 1)), map[int]bool{}
	var input, want strings.Builder
	for range 30_000 {
		id := random.IntN(40_000)
		line := fmt.Sprintf(`{"id":%d}`+"\n", id)
		input.WriteString(line)
		if !seen[id] {
			want.WriteString(line)
		}
		seen[id] = true
	}
	project := weirtest.NewProject(t, weirtest.Job{Pipeline: "steps: [dedup: id]", Files: map[string]string{"in.jsonl": input.String()}})
	result := project.Run(context.Background(), engine.Options{Workers: 2, ChunkSize: 32 << 10, SpillEvery: 4, Memory: 1 << 10})
	if result.Err != nil || result.Summary.Spills == 0 || result.Main() != want.String() {
		t.Errorf("wrote %d of %d after %d spills: %v", result.Summary.Written, len(seen), result.Summary.Spills, result.Err)
	}
}

func TestWholeRecord(t *testing.T) {
	result := weirtest.Run(t, weirtest.Job{Pipeline: `steps: [dedup: "*"]`, Files: map[string]string{"in.jsonl": `{"a":7,"b":{"x":1,"y":"é"}}
{"b": {"y": "\u00e9", "x": 1}, "a": "7"}
{"a":7,"b":{"x":2,"y":"é"}}
`}})
	if got := strings.Count(result.Main(), "\n"); got != 2 || strings.Contains(result.Main(), `"7"`) {
		t.Errorf("got %s", result.Main())
	}
}

func TestLongerKeepDoesNotForgetWhatWasForgotten(t *testing.T) {
	const pipeline = "time: {field: t, unit: s, lateness: 0s}\nsteps: [dedup: {key: id, keep: %s}]"
	project := weirtest.NewProject(t, weirtest.Job{Pipeline: fmt.Sprintf(pipeline, "1m"), Files: map[string]string{"in1.csv": "id,t\na,0\nb,100\nc,200\n"}})
	options := engine.Options{StateDir: project.Path("state")}
	project.Run(context.Background(), options)
	project.Pipeline = fmt.Sprintf(pipeline, "1h")
	project.Write("in2.csv", "id,t\na,0\nc,200\n")
	result := project.Run(context.Background(), options)
	if result.Err != nil || result.Summary.Written != 0 || !strings.Contains(result.Rejects(), `"late"`) {
		t.Errorf("%v: wrote\n%s\nand rejected\n%s", result.Err, result.Main(), result.Rejects())
	}
}

func TestARejectedRecordThatIsSentAgainCountsOnceWhenItIsMended(t *testing.T) {
	const steps = "steps: [dedup: id, set: {cost: n * 2}]\n"
	project := weirtest.NewProject(t, weirtest.Job{Pipeline: steps, Files: map[string]string{"in.csv": "id,n\na,lots\na,5\n"}})
	options := engine.Options{StateDir: project.Path("state")}
	first := project.Run(t.Context(), options)
	if first.Main() != "" || !strings.Contains(first.Rejects(), "dedup has seen this record and would drop a corrected copy, so mend this one") {
		t.Fatalf("wrote %q and rejected %q (%v)", first.Main(), first.Rejects(), first.Err)
	}
	project.Write("mended.jsonl", strings.Repeat(strings.Replace(first.Rejects(), `"n":"lots"`, `"n":5`, 1), 2))
	project.Pipeline = steps + "inputs: [file: {path: mended.jsonl, format: rejects}]"
	if got := project.Run(t.Context(), options); got.Main() != `{"id":"a","n":5,"cost":10}`+"\n" {
		t.Errorf("got %q (%v)", got.Main(), got.Err)
	}
}
