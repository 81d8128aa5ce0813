package window_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/weirtest"
)

const tight, ample = 256_000_000, 4_000_000_000

// numbered returns a CSV file of t and v, with one line for each number and then some more.
func numbered(count int, more ...string) []string {
	lines := make([]string, 1, 1+count+len(more))
	lines[0] = "t,v"
	for i := range count {
		lines = append(lines, fmt.Sprint("1,", i))
	}
	return append(lines, more...)
}

func skipLarge(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs a lot of data")
	}
}

func TestValuesThatDoNotFitInMemory(t *testing.T) {
	skipLarge(t)
	lines := numbered(800_000, "1,7", "1,7", "1,8")
	j := job("", "tumbling: 10s, measures: {all: {distinct_count: v}, once: {unique_count: v}, most: {constancy: v}}", lines...)
	expectRows(t, weirtest.NewProject(t, j).Run(context.Background(), engine.Options{Memory: tight}).Main(), "0-10,all:800000,once:799998,most:3")

	p := weirtest.NewProject(t, job("", "tumbling: 10s, measures: {top: {most_frequent: v}}", lines...))
	if err := p.Run(context.Background(), engine.Options{Memory: tight}).Err; err == nil || !strings.Contains(err.Error(), "larger --memory, or from now on use most_frequent_approx") {
		t.Errorf("got %v", err)
	}
	expectRows(t, p.Run(context.Background(), engine.Options{Memory: ample}).Main(), "0-10,top:[7]")
}

// The windows are read back from disk and let go again in the middle of a batch, which has records for some of them.
func TestACrowdThatHasSpilled(t *testing.T) {
	skipLarge(t)
	j := job(promptly, "key: v, tumbling: 10s, corrections: 15s, measures: {n: count}", numbered(70_000, "11,5", "2,69999", "12,5", "30,6", "31,6")...)
	got := weirtest.NewProject(t, j).Run(context.Background(), engine.Options{Workers: 1, SpillEvery: 2, ChunkSize: 100 << 10})
	weirtest.Compare(t, "spilled", weirtest.Run(t, j), got)
	expectRows(t, got.Files["corrections.jsonl"], "0-10,v:69999,n:2,previous:{n:1}")
}

func TestACrowdThatCannotSpillStopsTheRun(t *testing.T) {
	skipLarge(t)
	durable := weirtest.NewProject(t, job(promptly, "key: v, tumbling: 10s, measures: {n: count}", numbered(400_000)...))
	options := engine.Options{Memory: tight, StateDir: durable.Path("state")}
	if err := durable.Run(context.Background(), options).Err; err != nil {
		t.Fatal(err)
	}
	durable.Write("in2", "t,v\n11,0\n")
	if err := durable.Run(context.Background(), options).Err; err == nil || !strings.Contains(err.Error(), "closes more windows") {
		t.Errorf("got %v", err)
	}
	options.Memory = ample
	if got := durable.Run(context.Background(), options); got.Err != nil || strings.Count(got.Main(), "\n") != 400_000 {
		t.Errorf("with more memory: %v, and %d rows", got.Err, strings.Count(got.Main(), "\n"))
	}

	j := job(promptly, "key: v, tumbling: 1s, empty: 3000, measures: {n: count}, checks: {ok: n < 5}", numbered(200, "3500,0")...)
	j.Pipeline += "  - {from: [window, window.failed], file: out/both.jsonl}"
	if err := weirtest.NewProject(t, j).Run(context.Background(), engine.Options{Memory: tight}).Err; err == nil || !strings.Contains(err.Error(), "several streams") {
		t.Errorf("got %v", err)
	}
}
