package server_test

import (
	"bufio"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/server/fleet"
	"github.com/weir-stream/weir/internal/server/host"
	"github.com/weir-stream/weir/internal/server/monitor"
)

const everyKindOfState = watching + `
time: {field: t, unit: s, lateness: 0s}
steps:
  - dedup: {key: id}
  - {name: draw, from: dedup, sample: {key: k, value: v, size: 3}}
  - {name: session, from: dedup, script: {key: k, on_transform: "session.data.last = payload.v"}}
  - {name: meter, from: dedup, diff: {key: [k, part], counters: [v]}}
  - name: minute
    from: dedup
    window:
      key: k
      tumbling: 60s
      measures: {n: count, top: {max: v}}
      checks: {enough: n >= 2, low: {warn: top < 100}}`

func TestStateByKeyAndByThePage(t *testing.T) {
	const keys, each = 20, 5
	s := newSite(t)
	var text strings.Builder
	for i := range keys * each {
		fmt.Fprintf(&text, `{"t":1,"id":%d,"k":"k%d","part":"a,b","v":%d}`+"\n", i, i%keys, i)
	}
	s.write("in/1.jsonl", text.String()+`{"t":1,"id":"empty","k":"","part":"","v":9007199254740993}`+"\n"+`{"t":1,"id":"null"}`)
	s.create("a", everyKindOfState)
	const state = "/api/pipelines/a/state"
	s.await(state+"/minute?key=k1", `{"step":"minute","key":{"k":"k1"},"window_start":0,"window_end":60,"measures":{"n":5,"top":81}}]`)
	s.expect(200, "GET "+state+"/draw?key=k1", "", `"count":5`, `"index":2`)
	s.expect(200, "GET "+state+"/session?key=k1", "", `"data":{"last":81}`)
	s.expect(200, "GET "+state+"/meter?key=k1&key=a,b", "", `81`)
	s.expect(200, "GET "+state+"/dedup?key=7", "", `[{"step":"dedup","key":{"id":"7"},"seen":1}]`)
	s.expect(200, "GET "+state+"/minute?key=", "", `[{"step":"minute","key":{"k":""},"window_start":0,"window_end":60,"measures":{"n":1,"top":9007199254740993}}]`)
	s.expect(200, "GET "+state+"/minute?key=%5CN", "", `[{"step":"minute","key":{"k":null}`)
	s.expect(200, "GET "+state, "", `"step":"minute","kind":"window","windows":22`)
	s.expect(200, "GET /api/pipelines/a", "", `"key":["id"]`, `"key":["k","part"]`)
	s.expect(404, "GET "+state+"/minut", "", `did you mean \"minute\"`)
	s.expect(422, "GET "+state+"/minute?cursor=%21", "")

	for query, want := range map[string]int{"dedup?": keys*each + 2, "draw?prefix=k&": keys * 4, "minute?prefix=k1&": 11, "dedup?prefix=9&": 11} {
		whole := decode[engine.Page](t, s.expect(200, "GET "+state+"/"+query+"limit=1000", ""))
		var paged engine.Page
		for more := true; more; more = paged.Next != "" {
			page := decode[engine.Page](t, s.expect(200, "GET "+state+"/"+query+"limit=7&cursor="+paged.Next, ""))
			paged = engine.Page{Rows: append(paged.Rows, page.Rows...), Next: page.Next}
		}
		if len(whole.Rows) != want || fmt.Sprintf("%s", paged.Rows) != fmt.Sprintf("%s", whole.Rows) {
			t.Errorf("%s: %d rows at once, %d by the page, want %d alike", query, len(whole.Rows), len(paged.Rows), want)
		}
	}

	s.expect(409, "DELETE "+state+"/minute?key=k1", "", "pause")
	s.expect(200, "POST /api/pipelines/a/pause", "")
	s.expect(200, "DELETE "+state+"/minute?key=k1", "", `"deleted":1`)
	s.expect(200, "GET "+state+"/minute?key=k1", "", `"rows":[]`)
	s.expect(204, "POST "+state+"/draw/reset", "")
	s.expect(404, "GET "+state+"/draw", "")
}

// In its first minute each key has two readings. In the second, bad has one and hot a high one.
const twoMinutes = `{"t":1,"id":1,"k":"good","part":1,"v":1}
{"t":1,"id":2,"k":"good","part":1,"v":2}
{"t":1,"id":3,"k":"bad","part":1,"v":1}
{"t":1,"id":4,"k":"bad","part":1,"v":2}
{"t":1,"id":4,"k":"bad","part":1,"v":2}
{"t":61,"id":5,"k":"good","part":1,"v":3}
{"t":61,"id":6,"k":"good","part":1,"v":4}
{"t":61,"id":7,"k":"bad","part":1,"v":3}
{"t":61,"id":8,"k":"hot","part":1,"v":3}
{"t":61,"id":9,"k":"hot","part":1,"v":300}
{"t":"soon","id":10}
{"t":62}
{"t":121,"id":11,"k":"good","part":1,"v":5}
`

func TestQualityRejectsAndMetrics(t *testing.T) {
	s := newSite(t)
	s.write("in/1.jsonl", twoMinutes)
	s.create("a", everyKindOfState+"\noutputs: [{file: a.jsonl}, {file: b.jsonl}]")
	s.await("/api/pipelines/a/state/minute?key=good", `"window_start":120`)

	grid := decode[monitor.Grid](t, s.await("/api/pipelines/a/quality/minute", `"windows":5`))
	var got []string
	for _, row := range grid.Rows {
		got = append(got, string(row.Key)+row.Cells)
	}
	if want := []string{`{"k":"bad"}pf`, `{"k":"hot"}-w`, `{"k":"good"}pp`}; !slices.Equal(got, want) || grid.Columns[1].Unix() != 120 {
		t.Errorf("the grid is %v over %v, want %v", got, grid.Columns, want)
	}
	s.expect(200, "GET /api/pipelines/a/quality/minute?columns=1&search=BA", "", `"cells":"f"`, `"matching":1`)
	s.expect(200, "GET /api/pipelines/a/quality/minute?failing=true&offset=1", "", `"rows":[{"key":{"k":"hot"}`, `"matching":2`)
	s.expect(200, "GET /api/pipelines/a/quality/minute/"+grid.Rows[0].ID+"?limit=1", "", `"level":"fail","row":{"window_start":60`, `"total":2`)

	s.expect(200, "GET /api/pipelines/a/rejects?reason=bad_time", "", `"line":11,"record":{"t":"soon","id":10},"id":"`)
	s.expect(200, "GET /api/pipelines/a/rejects?step=dedup", "", `[{"reason":"missing_key"`)
	await(t, "bad_time", func() string { return s.read(".weir/pipelines/a/rejects/rejects.jsonl") })

	holds(t, s.await("/metrics", `weir_state_open{kind="windows",node="minute",pipeline="a",role="step"} 3`),
		`weir_records_read_total{pipeline="a"} 13`,
		`weir_pipeline_status{pipeline="a",status="running"} 1`,
		`weir_records_rejected_total{node="dedup",pipeline="a",reason="missing_key",role="step"} 1`,
		`weir_records_dropped_total{node="dedup",pipeline="a",reason="duplicate",role="step"} 1`,
		`weir_checks_failed_total{check="enough",level="fail",node="minute",pipeline="a",role="step"} 1`,
		`weir_checks_failed_total{check="low",level="warn",node="minute",pipeline="a",role="step"} 1`,
		`weir_node_records_in_total{node="file#2",pipeline="a",role="output"} 5`,
		`weir_watermark_timestamp_seconds{pipeline="a"} 121`,
		"weir_lag_seconds{", "weir_state_bytes{", "weir_last_commit_duration_seconds{")
}

func TestATailFollowsAReplacementAndNeverHoldsUp(t *testing.T) {
	const source = watching + "steps: [{dedup: {key: id}}, {set: {version: 1}}]"
	s := newSite(t)
	s.create("a", source)
	s.expect(404, "GET /api/pipelines/a/tail/nothing", "")
	tail := func(stream string) *bufio.Scanner {
		response := s.open(http.MethodGet, "/api/pipelines/a/tail/"+stream, "")
		t.Cleanup(func() { _ = response.Body.Close() })
		return bufio.NewScanner(response.Body)
	}
	next := func(lines *bufio.Scanner) string {
		lines.Scan()
		return lines.Text()
	}
	input, step, side, rejects := tail("folder"), tail("set"), tail("dedup.duplicates"), tail("$rejects")
	s.write("in/1.jsonl", `{"id":1}`+"\n"+`{"id":1,"again":true}`+"\n{}\n")
	holds(t, next(input), `"file":"1.jsonl"`, `"payload":{"id":1}`)
	holds(t, next(step), `"payload":{"id":1,"version":1}`)
	holds(t, next(side), `"again":true`)
	holds(t, next(rejects), `missing_key`)

	s.expect(200, "PUT /api/pipelines/a", strings.Replace(source, "version: 1", "version: 2", 1))
	s.write("in/2.jsonl", `{"id":2}`+"\n"+strings.Repeat(`{"id":1}`+"\n", 5000))
	holds(t, next(step), `"payload":{"id":2,"version":2}`)
	await(t, `{"skipped":`, func() string { return next(side) })

	s.expect(200, "PUT /api/pipelines/a", watching+"steps: [{dedup: {key: id}}]")
	if step.Scan() {
		t.Errorf("the tail outlived its step: %s", step.Text())
	}
	s.expect(204, "DELETE /api/pipelines/a", "")
	if rejects.Scan() {
		t.Errorf("the tail outlived its pipeline: %s", rejects.Text())
	}
}

func TestARequestWithNoRouteGetsAnErrorLikeAnyOther(t *testing.T) {
	s := newSite(t)
	s.expect(404, "GET /api/nothing", "", `"status":404`, "openapi.json")
	s.expect(405, "POST /api/pipelines", "", `"status":405`, "GET")
}

func TestThePlaygroundShowsTimeoutsAndTouchesNothing(t *testing.T) {
	s := newSite(t)
	s.write("in/real.jsonl", `{"t":1,"k":"real"}`)
	trial := host.Trial{Advance: "1h", Finish: true, Records: "t,k,v\n1,x,2\n2,x,-1\n3,x,3", Pipeline: watching + `
time: {field: t, unit: s, lateness: 0s}
steps:
  - script:
      key: k
      on_transform: |
        if (payload.v < 0) throw new Error("negative");
        log.info("seen " + payload.v);
        session.data.v = (session.data.v ?? 0) + payload.v;
        session.setTimeout(new Date(Date.now() + 60000));
outputs: [{file: out.jsonl}]
rejects: {file: rejects.jsonl}
statistics: {file: statistics.jsonl}`}
	result := s.try(trial)
	if result.Problem != nil || len(result.Stages) != 3 || len(result.Stages[0].Streams) != 0 || len(result.Stages[1].State) != 0 {
		t.Fatalf("%+v, %+v", result, result.Problem)
	}
	holds(t, fmt.Sprintf("%s", result.Stages[0].State), `"data":{"v":5}`, `"deadline":63`)
	holds(t, fmt.Sprintf("%s", result.Stages[0].Rejects), "script_error", "negative")
	holds(t, fmt.Sprintf("%s", result.Stages[1].Streams[0].Envelopes), `"flushType":"TIMEOUT"`, `"payload":{"v":5}`)
	holds(t, result.Log, "seen 3")
	if files, err := fs.Glob(os.DirFS(s.root), "*"); err != nil || !slices.Equal(files, []string{".weir", "in"}) || s.read("in/real.jsonl") == "" {
		t.Errorf("it took a real input, or made a real output: %v, %v", files, err)
	}

	for source, want := range map[string]string{
		"steps:\n  - filtr: x": `2: unknown step "filtr"`,
		"steps: [{script: {on_transform: 'for (;;) {}', key: k, time_limit: 20ms}}]": "ran for over 20ms",
		"steps: [{script: {on_transform: 'push(payload)', time_limit: 1h}}]":         "at most 30s",
		`steps: [{jq: 'range(200) | {a: ("x" * 100000)}'}]`:                          "try fewer records",
	} {
		problem := s.try(host.Trial{Pipeline: source, Records: `{"k":1}`}).Problem
		if problem == nil {
			t.Fatalf("%s: no problem", source)
		}
		holds(t, fmt.Sprintf("%d: %s", problem.Line, problem.Message), want)
	}
}

func TestFilesThatEndLeaveAPipelineSuspended(t *testing.T) {
	s := newSite(t)
	s.write("1.jsonl", `{"t":1,"k":"x","v":1}`+"\n")
	s.create("a", strings.Replace(totals, watching, "inputs: [{file: '?.jsonl'}]", 1))
	s.awaitStatus("a", fleet.Suspended)
	s.write("2.jsonl", `{"t":2,"k":"x","v":2}`+"\n")
	s.expect(200, "POST /api/pipelines/a/finish", "")
	s.awaitStatus("a", fleet.Finished)
	holds(t, s.read("totals.jsonl"), `"total":3`)
}

func TestAuditFiguresAreMetrics(t *testing.T) {
	s := newSite(t)
	s.write("in/1.jsonl", `{"due":0.1}`+"\n"+`{"due":0.2}`+"\n")
	s.create("a", watching+`
steps: [{script: "audit.count('seen'); audit.sum('due', payload.due); audit.set('plan', 'gold'); push(payload)"}]
outputs: [{file: a.jsonl}]`)
	metrics := s.await("/metrics", `weir_audit{name="seen",node="script",pipeline="a",role="step"} 2`)
	holds(t, metrics, "# TYPE weir_audit gauge", `weir_audit{name="due",node="script",pipeline="a",role="step"} 0.3`+"\n")
	if strings.Contains(metrics, `name="plan"`) {
		t.Error("a figure that is text became a metric")
	}
}
