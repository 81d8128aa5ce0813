package engine_test

import (
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/weirtest"
)

const (
	// Each call's session times out two minutes after it, and shows the call's own time.
	delayingScript = "script: {key: id, on_transform: 'session.data = {t: payload.t, n: payload.n}; session.setTimeout(new Date(Date.now() + 120e3))'}"
	minutes        = "window: {tumbling: 1m, measures: {n: {sum: n}}}, drop: window_end"
	calls          = "id,t,began,n\n1,50,5,1\n2,70,10,2\n3,400,390,4\n"
)

func TestARecordIsPlacedByTheTimeThatItShows(t *testing.T) {
	const byCall, byBeginning = `{"window_start":0,"n":1} {"window_start":60,"n":2} {"window_start":360,"n":4}`, `{"window_start":0,"n":3} {"window_start":360,"n":4}`
	for steps, want := range map[string]string{
		delayingScript:                    byCall,
		"set: {t: began}":                 byBeginning,
		"rename: {began: t}":              byBeginning,
		"jq: '{t: .began, n}'":            byBeginning,
		"jq: '{n}'":                       byCall,
		`set: {t: '"not a time at all"'}`: byCall,
	} {
		got := weirtest.SameEverywhere(t, weirtest.Job{
			Pipeline: "time: {field: t, unit: s}\nsteps: [" + steps + ", " + minutes + "]",
			Files:    map[string]string{"in.csv": calls},
		}, 1)
		if rows := strings.Join(strings.Fields(got.Main()), " "); rows != want {
			t.Errorf("after %s: got %s%s, want %s", steps, rows, got.Rejects(), want)
		}
	}
}

func TestATimeStepIsAdvisedAndNeedsNoReset(t *testing.T) {
	const start = "time: {field: t, unit: s, lateness: 0s}\nsteps: [" + delayingScript + ", "
	project := weirtest.NewProject(t, weirtest.Job{Pipeline: start + minutes + "]", Files: map[string]string{"in1.csv": "id,t,n\n1,50,1\n2,200,2\n"}})
	first := project.Run(t.Context(), engine.Options{StateDir: project.Path("state")})
	if !strings.Contains(first.Rejects(), "add a `time` step after script") {
		t.Fatalf("the rejects are %q (%v)", first.Rejects(), first.Err)
	}
	project.Pipeline = start + "time: {field: t, unit: s, lateness: 0s}, " + minutes + "]"
	project.Write("in2.csv", "id,t,n\n3,400,4\n")
	second := project.Run(t.Context(), engine.Options{StateDir: project.Path("state"), Finish: true})
	if want := "{\"window_start\":180,\"n\":2}\n{\"window_start\":360,\"n\":4}\n"; second.Main() != want || second.Rejects() != first.Rejects() {
		t.Errorf("got %s%s (%v)", second.Main(), second.Rejects(), second.Err)
	}
}
