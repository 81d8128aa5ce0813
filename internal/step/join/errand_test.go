package join_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/weirtest"
)

type tapFunc func([]*record.Record)

func (tapFunc) Wanted() bool                    { return true }
func (f tapFunc) Take(records []*record.Record) { f(records) }

// The inputs have no watermark, but the join has gone far past the mended record's time.
func TestAResubmittedRecordGoesByTheJoinsWatermark(t *testing.T) {
	project := weirtest.NewProject(t, weirtest.Job{
		Pipeline: `
time: {field: t, unit: s}
inputs: [{name: l, file: l*.jsonl}, {name: r, file: r*.jsonl}]
steps:
  - {name: starts, from: l, time: {field: t, unit: s, lateness: 0s}}
  - {name: stops, from: r, time: {field: t, unit: s, lateness: 0s}}
  - join: {left: starts, right: stops, key: k, within: 50s, unmatched: drop}`,
		Files: map[string]string{"l0.jsonl": `{"t":1}` + "\n", "r0.jsonl": ""},
	})
	options := engine.Options{Workers: 1, StateDir: project.Path("state"), QueueRejects: true, ChunkSize: 100}
	mended := strings.Replace(project.Run(context.Background(), options).Rejects(), `{"t":1}`, `{"k":1,"t":1}`, 1)
	const count = 1000
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, `{"k":2,"t":%d}`+"\n", i)
	}
	project.Write("l1.jsonl", text.String())
	project.Write("r1.jsonl", strings.Replace(text.String(), `{"k":2,"t":900}`, `{"k":1,"t":900}`+"\n"+`{"k":2,"t":900}`, 1))

	plan, err := project.Build()
	if err != nil {
		t.Fatal(err)
	}
	read, err := codec.RejectsReader(nil, plan.Schema)
	if err != nil {
		t.Fatal(err)
	}
	var run *engine.Engine
	resubmit := sync.OnceFunc(func() {
		errand := engine.Errand{Rows: [][]byte{[]byte(strings.TrimSpace(mended))}}
		if _, err := run.Submit(errand, func(_ int, rows []byte, into *component.Decoded) error { return read(rows, into) }); err != nil {
			t.Error(err)
		}
	})
	options.Taps = map[string]engine.Tap{"stops": tapFunc(func(records []*record.Record) {
		if records[0].Time > record.Time(920*time.Second) {
			resubmit()
		}
	})}
	run = engine.New(plan, options)
	if err := run.Run(context.Background()); err != nil || run.Summary().Resubmitted() != 1 {
		t.Fatalf("%d were resubmitted: %v", run.Summary().Resubmitted(), err)
	}

	got := project.Run(context.Background(), engine.Options{StateDir: options.StateDir, Finish: true})
	if pairs := strings.Count(got.Main(), "\n"); pairs != count || strings.Contains(got.Main(), `"k":1`) {
		t.Errorf("%d pairs, want %d with none of key 1: %v", pairs, count, got.Err)
	}
	if !strings.Contains(got.Rejects(), `"reason":"late"`) {
		t.Errorf("the mended record was not late: %s", got.Rejects())
	}
}
