package engine_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/weirtest"
)

// crowd has a record for each of many keys, and then one that passes all their timers.
func crowd(keys int) (files map[string]string) {
	var text strings.Builder
	text.WriteString("t,k\n")
	for i := range keys {
		fmt.Fprintf(&text, "%d,k%06d\n", i%5, i*7%keys)
	}
	return map[string]string{"in.csv": text.String() + "20,last\n"}
}

func TestShardsCloseACrowdOfWindowsInOrder(t *testing.T) {
	const keys = 80_001 // more than two pieces for each of two shards
	var want strings.Builder
	for i := range keys {
		fmt.Fprintf(&want, `{"k":"k%06d"}`+"\n", i)
	}
	job := weirtest.Job{Files: crowd(keys), Pipeline: `
time: {field: t, unit: s, lateness: 5s}
steps: [window: {key: k, tumbling: 10s, measures: {n: count}}, keep: k]`}
	for _, workers := range []int{2, 3} {
		if got := weirtest.NewProject(t, job).Run(context.Background(), engine.Options{Workers: workers}); got.Main() != want.String()+`{"k":"last"}`+"\n" {
			t.Errorf("%d workers wrote other rows, %d in all: %v", workers, got.Summary.Written, got.Err)
		}
	}
}

func TestAFailureAmongACrowdOfTimersStopsTheRun(t *testing.T) {
	job := weirtest.Job{Files: crowd(80_001), Pipeline: `
time: {field: t, unit: s, lateness: 5s}
steps:
  - window: {key: k, tumbling: 10s, measures: {n: count}}
  - group: {by: 'k == "k000100" ? "other" : "listed"', groups: [listed], unknown: stop}`}
	if got := weirtest.NewProject(t, job).Run(context.Background(), engine.Options{Workers: 2}); got.Err == nil || !strings.Contains(got.Err.Error(), "is not a group") {
		t.Errorf("got %v", got.Err)
	}
}
