package server_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/server/fleet"
)

const totals = watching + `
time: {field: t, unit: s, lateness: 0s}
steps:
  - window: {key: k, tumbling: 60s, measures: {total: {sum: v}}}
outputs: [{file: totals.jsonl}]`

func TestAPipelineOutlivesRestartsUntilItIsDeleted(t *testing.T) {
	s := newSite(t)
	s.create("a", totals)
	s.write("in/1.jsonl", `{"t":1,"k":"x","v":0.1}`)
	s.await("/api/pipelines/a/state/window?key=x", `"total":0.1`)

	s.restart()
	s.write("in/2.jsonl", `{"t":2,"k":"x","v":0.2}`)
	s.await("/api/pipelines/a/state/window?key=x", `"total":0.3`)
	s.expect(200, "GET /readyz", "")

	s.expect(200, "POST /api/pipelines/a/pause", "", `"status":"paused"`)
	s.write("in/3.jsonl", `{"t":3,"k":"x","v":1}`)
	s.restart()
	s.expect(200, "GET /api/pipelines/a", "", `"status":"paused"`, `"kind":"window"`)
	s.expect(200, "GET /api/pipelines/a/state/window", "", `"total":0.3`)
	s.expect(200, "POST /api/pipelines/a/resume", "")
	s.await("/api/pipelines/a/state/window", `"total":1.3`)

	s.expect(200, "POST /api/pipelines/a/finish", "")
	s.awaitStatus("a", fleet.Finished)
	const want = `{"window_start":0,"window_end":60,"k":"x","total":1.3}` + "\n"
	s.write("in/4.jsonl", `{"t":100,"k":"x","v":5}`)
	s.restart()
	s.expect(200, "GET /api/pipelines/a", "", `"status":"finished"`)
	s.expect(409, "POST /api/pipelines/a/resume", "")
	s.expect(409, "PUT /api/pipelines/a", totals, "reset=true")
	s.expect(200, "PUT /api/pipelines/a?reset=true", totals)
	s.await("/api/pipelines/a/state/window", `"total":5`)

	s.expect(204, "DELETE /api/pipelines/a", "")
	s.restart()
	s.expect(404, "GET /api/pipelines/a", "")
	if _, err := os.Stat(filepath.Join(s.root, ".weir/pipelines/a")); err == nil || s.read("totals.jsonl") != want {
		t.Errorf("its state is left (%v), or its output is not:\n%s", err, s.read("totals.jsonl"))
	}
}

func TestReplacingLeavesNoGapAndNoDuplicate(t *testing.T) {
	const versions, perVersion = 6, 4000
	source := func(version int) string {
		return watching + fmt.Sprintf("steps: [{diff: {counters: [c]}}, {set: {version: %d}}]", version)
	}
	s := newSite(t)
	for version := range versions {
		var lines []string
		for i := version * perVersion; i < (version+1)*perVersion; i++ {
			lines = append(lines, fmt.Sprintf(`{"i":%d,"c":%d}`+"\n", i, 3*i))
		}
		// Either version may read these, since they come during the replacement. The last few come after it.
		s.write(fmt.Sprintf("in/%da.jsonl", version), strings.Join(lines[:perVersion-2], ""))
		if status, body := s.send(http.MethodPut, "/api/pipelines/a", source(version)); status > http.StatusCreated {
			t.Fatal(body)
		}
		s.write(fmt.Sprintf("in/%db.jsonl", version), strings.Join(lines[perVersion-2:], ""))
		if version%2 == 0 {
			await(t, fmt.Sprintf(`"version":%d`, version), func() string { return s.read("output/a.jsonl") })
		}
	}
	s.expect(200, "POST /api/pipelines/a/finish", "")
	s.awaitStatus("a", fleet.Finished)
	lines := strings.Split(strings.TrimSpace(s.read("output/a.jsonl")), "\n")
	for i, line := range lines {
		if !strings.HasPrefix(line, fmt.Sprintf(`{"i":%d,"c":3,`, i+1)) {
			t.Fatalf("line %d is %s", i+1, line)
		}
	}
	if len(lines) != versions*perVersion-1 {
		t.Errorf("%d lines", len(lines))
	}
}

func TestABadReplacementLeavesTheOldOneRunning(t *testing.T) {
	s := newSite(t)
	s.create("a", totals)
	s.write("in/1.jsonl", `{"t":1,"k":"x","v":1}`)
	s.await("/api/pipelines/a/state/window", `"total":1`)
	s.write("taken.jsonl", "someone else's\n")

	s.expect(422, "PUT /api/pipelines/a", strings.Replace(totals, "tumbling", "tumbing", 1), "a:5:22", `did you mean \"tumbling\"`)
	s.expect(409, "PUT /api/pipelines/a", strings.Replace(totals, "60s", "30s", 1), "tumbling was 1m0s and is now 30s")
	s.expect(422, "PUT /api/pipelines/a", strings.Replace(totals, "totals.jsonl", "taken.jsonl", 1), "could not start", "already exists")
	s.expect(409, "PUT /api/pipelines/b", totals, "the pipeline a already writes totals.jsonl")
	s.expect(404, "GET /api/pipelines/b", "")

	s.write("in/2.jsonl", `{"t":2,"k":"x","v":1}`)
	s.await("/api/pipelines/a/state/window", `"total":2`)
	s.restart()
	s.expect(200, "GET /api/pipelines/a/source", "", "totals.jsonl")
	s.expect(200, "PUT /api/pipelines/a?reset=true", strings.Replace(totals, "60s", "30s", 1))
	s.expect(200, "GET /api/pipelines/a/state/window", "", `"rows":[]`)
}

func TestAResetIsUndoneIfTheReplacementCannotStart(t *testing.T) {
	s := newSite(t)
	s.create("a", totals)
	s.write("in/1.jsonl", `{"t":1,"k":"x","v":1}`)
	s.await("/api/pipelines/a/state/window", `"total":1`)
	s.write("taken.jsonl", "someone else's\n")
	unable := strings.NewReplacer("60s", "30s", "totals.jsonl", "taken.jsonl").Replace(totals)
	s.expect(422, "PUT /api/pipelines/a?reset=true", unable, "could not start")
	s.write("in/2.jsonl", `{"t":2,"k":"x","v":2}`)
	s.await("/api/pipelines/a", `"read":2`)
	s.expect(200, "POST /api/pipelines/a/finish", "")
	s.awaitStatus("a", fleet.Finished)
	holds(t, s.read("totals.jsonl"), `"total":3`)

	s.expect(422, "PUT /api/pipelines/a?reset=true", unable, "could not start")
	s.expect(200, "GET /api/pipelines/a", "", `"status":"finished"`)
	s.expect(200, "GET /api/pipelines/a/state", "", `"sealed":true`)
	if _, err := os.Stat(filepath.Join(s.root, ".weir/pipelines/a/undo")); err == nil {
		t.Error("the copy of the state is left")
	}
}

func TestAFinishThatFailsLosesNoWindow(t *testing.T) {
	const source = `
time: {field: t, unit: s}
inputs: [{file: FILE}]
steps:
  - window: {key: k, tumbling: 60s, measures: {total: {sum: v}}}
  - script: {on_transform: "CODE; push(payload)", time_limit: 100ms}`
	version := func(file, code string) string { return strings.NewReplacer("FILE", file, "CODE", code).Replace(source) }
	s := newSite(t)
	s.write("1.jsonl", `{"t":1,"k":"x","v":1}`+"\n")
	s.write("2.jsonl", `{"t":2,"k":"x","v":2}`+"\n")
	s.create("a", version("1.jsonl", "for (;;) {}"))
	s.awaitStatus("a", fleet.Suspended)

	// One that cannot start binds the pipeline to nothing.
	s.must(os.Remove(filepath.Join(s.root, "1.jsonl")))
	s.expect(422, "POST /api/pipelines/a/finish", "", "could not start")
	s.expect(200, "PUT /api/pipelines/a", version("2.jsonl", "for (;;) {}"))
	s.awaitStatus("a", fleet.Suspended)

	// One that fails part of the way is taken up by resume, or by a mended pipeline.
	for _, verb := range []string{"finish", "resume"} {
		s.expect(200, "POST /api/pipelines/a/"+verb, "")
		holds(t, s.awaitStatus("a", fleet.Failed), "ran for over")
	}
	s.expect(200, "PUT /api/pipelines/a", strings.Replace(version("2.jsonl", "1"), "100ms", "30s", 1))
	s.awaitStatus("a", fleet.Finished)
	holds(t, s.read("output/a.jsonl"), `"total":3`)
}

func TestCountsAndRejectsOutlastARun(t *testing.T) {
	s := newSite(t)
	s.create("a", totals)
	s.write("in/1.jsonl", `{"t":1,"k":"x","v":1}`+"\n"+`{"t":"soon"}`)
	s.await("/api/pipelines/a", `"read":2`)
	s.expect(200, "PUT /api/pipelines/a", totals)
	s.write("in/2.jsonl", `{"t":2,"k":"x","v":2}`)
	s.await("/api/pipelines/a/state/window", `"total":3`)
	s.expect(200, "POST /api/pipelines/a/finish", "")
	holds(t, s.awaitStatus("a", fleet.Finished), `"read":3,"written":1,"rejected":1`, `"kind":"window","in":2,"out":1`, `"bad_time":1`)
	s.restart()
	s.expect(200, "GET /api/pipelines/a", "", `"read":3,"written":1,"rejected":1,"open_rejects":1`, `"kind":"window","in":2,"out":1`)
	s.expect(200, "GET /api/pipelines/a/quality/window", "", `"cells":"p"`)
	s.expect(200, "GET /api/pipelines/a/rejects?reason=bad_time", "", `"record":{"t":"soon"}`)
}

func TestANameCanBeUsedAgain(t *testing.T) {
	s := newSite(t)
	for _, text := range []string{`{"n":1}` + "\n", `{"n":2}` + "\n"} {
		s.write("in.jsonl", text)
		s.create("a", "inputs: [{file: in.jsonl}]")
		s.awaitStatus("a", fleet.Suspended)
		s.expect(204, "DELETE /api/pipelines/a", "")
	}
	if got := s.read("output/a.jsonl.1") + s.read("output/a.jsonl"); got != `{"n":1}`+"\n"+`{"n":2}`+"\n" {
		t.Errorf("the outputs hold:\n%s", got)
	}
}

type crashing struct{}

func (crashing) Settings() []component.Setting { return nil }

func (crashing) Build(*component.Build) (component.Step, error) {
	crash := component.TransformFunc(func(*component.Emitter, *record.Record) error { panic("a bug in a step") })
	return component.Step{NewTransform: func() component.Transform { return crash }}, nil
}

func TestAFailureStopsOnlyItsOwnPipeline(t *testing.T) {
	s := newSite(t)
	s.write("one.jsonl", `{}`)
	s.write("table.csv", "k,name\nx,X\n")
	s.create("good", totals)
	s.create("bad", "{inputs: [{file: one.jsonl}], steps: [crash]}")
	s.create("needy", "{inputs: [{file: one.jsonl}], steps: [{lookup: {table: table.csv, key: k}}]}")
	holds(t, s.awaitStatus("bad", fleet.Failed), "a bug in a step")

	s.must(os.Remove(filepath.Join(s.root, "table.csv")))
	s.write(".weir/pipelines/bad/definition.json", "{")
	s.restart()
	holds(t, s.awaitStatus("bad", fleet.Failed), "damaged")
	holds(t, s.awaitStatus("needy", fleet.Failed), "table.csv")
	s.write("in/1.jsonl", `{"t":1,"k":"x","v":7}`)
	s.await("/api/pipelines/good/state/window", `"total":7`)

	s.write("table.csv", "k,name\nx,X\n")
	s.expect(200, "POST /api/pipelines/needy/resume", "")
	s.awaitStatus("needy", fleet.Suspended)
	s.expect(200, "PUT /api/pipelines/bad", "inputs: [{file: one.jsonl}]")
}

func TestARootHasOneServer(t *testing.T) {
	s := newSite(t)
	second, err := fleet.Open(s.options)
	if err == nil {
		t.Fatalf("a second fleet opened; closing it: %v", second.Close())
	}
}

func TestNamesCannotLeaveTheirFolder(t *testing.T) {
	s := newSite(t)
	for _, name := range []string{"..%2Fx", "%2E%2E", "a%2Fb", ".hidden", "a%00", strings.Repeat("a", 101)} {
		s.expect(422, "PUT /api/pipelines/"+name, totals, "name")
	}
}
