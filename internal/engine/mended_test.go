package engine_test

import (
	"context"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/weirtest"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

// The inputs have no watermark here, and the `time` step has.
func TestAMendedRejectReopensNoWindow(t *testing.T) {
	const steps = `
time: {field: t, unit: s}
steps:
  - time: {field: t, unit: s, lateness: 0s}
  - set: {double: v * 2}
  - window: {tumbling: 10s, measures: {n: count}}`
	project := weirtest.NewProject(t, weirtest.Job{
		Pipeline: "inputs: [file: in.csv]" + steps,
		Files:    map[string]string{"in.csv": "t,v\n1,1\n2,1\n4,bad\n30,1\n31,bad\n32,1\n3,1\n"},
	})
	options := engine.Options{StateDir: project.Path("state")}
	first := project.Run(context.Background(), options)
	must.Succeed(t, first.Err)

	project.Write("mended", strings.ReplaceAll(first.Rejects(), `"v":"bad"`, `"v":1`))
	project.Pipeline = "inputs: [file: {path: mended, format: rejects}]" + steps
	options.Finish = true
	got := project.Run(context.Background(), options)
	const want = `{"window_start":0,"window_end":10,"n":2}` + "\n" + `{"window_start":30,"window_end":40,"n":3}` + "\n"
	if got.Err != nil || got.Main() != want || strings.Count(got.Rejects(), `"reason":"late"`) != 3 {
		t.Errorf("got %s and %s, %v", got.Main(), got.Rejects(), got.Err)
	}
}
